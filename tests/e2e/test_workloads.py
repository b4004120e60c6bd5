"""Existing workloads, with the real Job, Deployment and StatefulSet controllers. No operator runs here."""

from collections import Counter
from contextlib import suppress
from functools import partial

from extender.kube.client import ApiError
from extender.model.workload import VOLCANO_GROUP
from extender.runtime.watches import DISPENSABLE_WAIT
from tests.e2e.harness.waiting import HOLD, until
from tests.makers import group, pod
from tests.workloads import (
    COSCHEDULING,
    JOB_SET,
    KAI,
    KOORDINATOR,
    VOLCANO,
    crd,
    expecting,
    gangs,
    job,
    job_set,
    job_set_labels,
    marked,
    pod_group,
    replicated,
    spark_pod,
)


async def install(cluster, *definitions):
    """While Muster runs."""
    await cluster.create(*definitions)
    for spec in (definition["spec"] for definition in definitions):
        await until(partial(_served, cluster, f"/apis/{spec['group']}/{spec['versions'][0]['name']}", spec["names"]))


async def _served(cluster, root, names):
    with suppress(ApiError):
        await cluster.api.get(f"{root}/{names['plural']}")
        return any(each["kind"] == names["kind"] for each in (await cluster.api.get(root))["resources"])
    return False


async def apps(cluster, expected):
    """Each app comes to have these numbers of live pods: on a node, and in all."""

    async def counts():
        pods = (await cluster.pods()).values()
        live = [p for p in pods if p["status"]["phase"] in ("Pending", "Running")]
        every = Counter(p["metadata"]["labels"]["app"] for p in live)
        bound = Counter(p["metadata"]["labels"]["app"] for p in live if p["spec"].get("nodeName"))
        return {app: (bound[app], count) for app, count in every.items()}

    await until(counts, lambda seen: seen == expected, hold=HOLD)


async def running(cluster):
    return [name for name, each in (await cluster.pods()).items() if each["status"]["phase"] == "Running"]


async def announced(cluster, reason, *phrases):
    async def messages():
        return "\n".join(event["message"] for event in await cluster.events(reason))

    await until(messages, lambda text: all(phrase in text for phrase in phrases))


async def status_shows(cluster, api_version, name, **expected):
    path = f"/apis/{api_version}/namespaces/{cluster.namespace}/podgroups/{name}"
    await until(lambda: cluster.api.get(path), lambda seen: expected.items() <= seen.get("status", {}).items())


async def test_each_convention_is_held_back_and_then_released(cluster):
    conventions = gangs(2)
    names = [*conventions, "unmarked"]
    await cluster.add_nodes(1, resources={f"example.com/{name}": 1 for name in names})
    # Each has a resource of its own, with room for one of its two members. Only the marking makes a Deployment a gang.
    await cluster.create(job("unmarked", 2, resources={"example.com/unmarked": 1}))
    for name, (fields, _) in conventions.items():
        await cluster.create(replicated("Deployment", name, 2, resources={f"example.com/{name}": 1}, **fields))
    await announced(cluster, "GroupWaiting", "group volcano waits for PodGroup volcano (scheduling.volcano.sh)")

    with_status = [crd(api, "PodGroup") for api in (COSCHEDULING, KOORDINATOR, KAI)]
    await install(cluster, *with_status, crd(VOLCANO, "PodGroup", status_subresource=False))
    await cluster.create(*(each for _, objects in conventions.values() for each in objects))
    await announced(cluster, "GroupWaiting", *(f"group {name} needs 2 x" for name in names))
    await apps(cluster, dict.fromkeys(names, (0, 2)))
    await status_shows(cluster, COSCHEDULING, "coscheduling", phase="Scheduling")
    await status_shows(cluster, VOLCANO, "volcano", phase="Inqueue")

    room = {f"example.com/{name}": "2" for name in names}
    await cluster.api.patch("/api/v1/nodes/n0/status", {"status": {"capacity": room, "allocatable": room}})
    await apps(cluster, dict.fromkeys(names, (2, 2)))
    await status_shows(cluster, COSCHEDULING, "coscheduling", phase="Running", running=2)
    await status_shows(cluster, VOLCANO, "volcano", phase="Running", running=2)


async def test_under_volcanos_name_a_pod_group_is_enqueued_before_it_has_pods(cluster):
    await install(cluster, crd(VOLCANO, "PodGroup"), crd(JOB_SET, "JobSet"))
    await cluster.redeploy("--scheduler-name=muster", "--scheduler-name=volcano")
    await cluster.add_nodes(1)
    await cluster.create(pod_group(VOLCANO, "g", minMember=1))
    await status_shows(cluster, VOLCANO, "g", phase="Inqueue")
    await cluster.submit(marked("p", {"scheduling.k8s.io/group-name": "g"}))
    await cluster.settles({"p": 1})
    await cluster.finish("p")
    await status_shows(cluster, VOLCANO, "g", phase="Completed", succeeded=1)


async def test_pod_groups_that_cannot_be_listed_stop_only_their_own_pods(cluster):
    await install(cluster, crd(VOLCANO, "PodGroup"))
    await cluster.create(pod_group(VOLCANO, "g", minMember=1))
    broken = cluster.api_calls.fail(f"GET /apis/{VOLCANO}/podgroups", status=500, times=10**6)
    await cluster.restart(cluster.muster)
    await cluster.add_nodes(1)
    await cluster.submit(marked("p", {"scheduling.k8s.io/group-name": "g"}), pod("plain"))
    await cluster.settles({"plain": 1, "p": 0})
    assert await cluster.metric("muster_watch_staleness_seconds", kind=VOLCANO_GROUP) >= DISPENSABLE_WAIT
    broken.release()
    await cluster.settles({"plain": 1, "p": 1})


async def test_a_job_set_is_one_group_across_its_jobs(cluster):
    await install(cluster, crd(JOB_SET, "JobSet"))
    await cluster.add_nodes(1)
    parts = [job(name, size, labels=job_set_labels("s", name, jobs=2)) for name, size in (("a", 1), ("b", 2))]
    await cluster.create(job_set("s", *((part, 1) for part in parts)), parts[0])
    await announced(cluster, "GroupWaiting", "group s is incomplete: it has 1 of 3 members")
    await cluster.create(parts[1])
    await apps(cluster, {"a": (1, 1), "b": (2, 2)})


async def test_an_unmarked_job_runs_to_its_end_through_a_change_of_parallelism_and_a_suspension(cluster):
    path = f"/apis/batch/v1/namespaces/{cluster.namespace}/jobs/j"
    await cluster.add_nodes(1, cpu=2)
    await cluster.create(job("j", 9, 3, cpu=1))
    await announced(cluster, "GroupWaiting", "group j needs 3 x (1 cpu)")
    await cluster.api.patch(path, {"spec": {"parallelism": 2}})
    await apps(cluster, {"j": (2, 2)})
    await cluster.finish(*await until(lambda: running(cluster), lambda names: len(names) == 2))
    await apps(cluster, {"j": (1, 1)})
    await cluster.api.patch(path, {"spec": {"suspend": True}})
    await apps(cluster, {})
    await cluster.remove(*await cluster.pods())  # so that only the Job remembers its first wave
    await cluster.api.patch(path, {"spec": {"suspend": False}})
    await apps(cluster, {"j": (1, 1)})


async def test_a_deployment_takes_its_size_from_its_replicas_and_survives_a_change_of_group(cluster):
    path = f"/apis/apps/v1/namespaces/{cluster.namespace}/deployments/d"
    await cluster.add_nodes(1, cpu=2)
    await cluster.create(replicated("Deployment", "d", 3, group="old", cpu=1))
    await announced(cluster, "GroupWaiting", "group old needs 3 x (1 cpu)")
    await cluster.api.patch(
        "/api/v1/nodes/n0/status", {"status": {"capacity": {"cpu": "4"}, "allocatable": {"cpu": "4"}}}
    )
    await cluster.settles({"old": 3})
    await cluster.api.patch(path, {"spec": {"template": {"metadata": {"annotations": {"muster.sched/group": "new"}}}}})
    await cluster.settles({"new": 3})


async def test_what_cannot_work_or_is_not_honoured_gets_an_event(cluster):
    await cluster.add_nodes(1)
    await cluster.create(replicated("StatefulSet", "s", 2, group="s"), marked("half", {"gpu-fraction": "0.5"}))
    await announced(cluster, "GroupWaiting", "StatefulSet s creates each pod only once the one before is ready")
    await announced(cluster, "MarkingNotHonoured", "gpu-fraction is not honoured")
    await cluster.settles({"s": 0, "half": 1})


async def test_one_driver_starts_and_its_executors_room_is_held_across_a_restart(cluster):
    await cluster.add_nodes(1, cpu=4)
    await cluster.submit(spark_pod("a", "a", "driver"), expecting("b", "b", 2))
    await cluster.settles({"a": 1, "b": 0})
    await cluster.submit(spark_pod("a-0", "a", "executor"))
    await cluster.settles({"a": 1, "a-0": 1})
    await cluster.restart(cluster.muster)
    await cluster.submit(pod("two", cpu=2), pod("one", cpu=1))
    await cluster.settles({"a": 1, "a-0": 1, "one": 1})
    await cluster.submit(spark_pod("a-1", "a", "executor"))
    await cluster.settles({"a": 1, "a-0": 1, "one": 1, "a-1": 1})


async def test_a_larger_member_is_told_of_the_mismatch(cluster):
    await cluster.add_nodes(1, cpu=3)
    await cluster.submit(expecting("leader", "g", 2))
    await cluster.settles({"g": 1})
    await cluster.submit(pod("large", group="g", cpu="1500m"))
    await announced(cluster, "GroupWaiting", "large asks for 1500m cpu, but was expected with 1")


async def test_a_hold_ends_at_its_timeout(cluster):
    await cluster.add_nodes(1, cpu=3)
    await cluster.submit(expecting("leader", "g", 2, timeout="3s"))
    await until(cluster.nodes_of_pods, lambda nodes: nodes["leader"])
    await cluster.submit(pod("other", cpu=2))
    await until(cluster.nodes_of_pods, lambda nodes: nodes["other"])


async def test_gated_members_reach_kube_scheduler_only_once_their_group_is_planned(cluster):
    await cluster.add_nodes(1, cpu=2)
    await cluster.submit(pod("tenant", cpu=1))
    await cluster.settles({"tenant": 1})
    await cluster.submit(*group("g", size=2, cpu=1, schedulingGates=[{"name": "muster.sched/group"}]))
    await announced(cluster, "GroupWaiting", "group g needs 2 x (1 cpu)")
    assert all(each["spec"].get("schedulingGates") for name, each in (await cluster.pods()).items() if name != "tenant")
    await cluster.remove("tenant")
    await cluster.settles({"g": 2})
    assert {call.path[-3:] for call in cluster.api_calls.seen(r"^PATCH .*/pods/[^/]*$")} == {"g-0", "g-1"}
