"""Evictions on the real control plane, with the real Job and Deployment controllers."""

import asyncio
from collections import Counter

import pytest

from extender.kube.evictions import TRIES
from tests.e2e.harness.objects import deployment, job, priority
from tests.e2e.harness.waiting import until
from tests.e2e.test_steering import allow_only_approved_nodes
from tests.makers import HOST, ZONE, group, near, node, pod
from tests.storage import bound, csi_node, mounts
from tests.workloads import VOLCANO, VOLCANO_GROUP, crd, marked, pod_group

RECORD = "state.muster.sched/eviction"
URGENT = priority("urgent", 10)


def urgent(size=1, **fields):
    return group("g", size=size, priorityClassName="urgent", **fields)


def fragile(name, size, **fields):
    """A Job that fails with its first failed pod."""
    made = job(name, size=size, **fields)
    made["spec"]["backoffLimit"] = 0
    return made


def job_path(cluster, name="v"):
    return f"/apis/batch/v1/namespaces/{cluster.namespace}/jobs/{name}"


async def running(cluster, prefix="v-"):
    pods = (await cluster.pods()).items()
    live = (
        name for name, one in pods if one["status"]["phase"] == "Running" and "deletionTimestamp" not in one["metadata"]
    )
    return sorted(name for name in live if name.startswith(prefix))


async def runs(cluster, count, prefix="v-"):
    return await until(lambda: running(cluster, prefix), lambda names: len(names) == count)


async def job_is_unharmed(cluster):
    stored = await until(lambda: cluster.api.get(job_path(cluster)), lambda one: not one["spec"]["suspend"])
    assert (stored["status"].get("failed", 0), stored["status"].get("succeeded", 0)) == (0, 0)


@pytest.mark.parametrize("how", ["suspended", "kueue", "forbidden"])
async def test_a_preempted_job_waits_and_runs_again_with_no_failure_counted(cluster, how):
    victim = fragile("v", 8, gpus=8)
    if how == "kueue":
        victim["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
    elif how == "forbidden":
        cluster.api_calls.fail("^(GET|PATCH) .*/jobs/v$", status=403, times=99)
    await cluster.add_nodes(8, gpus=8)
    await cluster.create(URGENT, victim)
    await runs(cluster, 8)
    await asyncio.sleep(1)  # so that some work is lost
    before = await cluster.metric("muster_evicted_gpu_seconds_total")
    await cluster.create(*urgent(gpus=8))
    await cluster.settles({"g": 1})
    await job_is_unharmed(cluster)
    assert bool(cluster.api_calls.seen("PATCH .*/jobs/v", '"suspend":true')) == (how == "suspended")
    assert await cluster.metric("muster_evicted_gpu_seconds_total") >= before + 64

    async def told():
        return [one["message"] for one in await cluster.events("Preempted") if one["involvedObject"]["kind"] == "Job"]

    [message] = await until(told)
    assert ("Preempted by group g" in message, "activeDeadlineSeconds" in message) == (True, how == "suspended")
    await cluster.remove("g-0")
    await cluster.settles({"v": 8})
    await job_is_unharmed(cluster)


async def test_the_next_leader_finishes_an_eviction(cluster):
    await cluster.add_nodes(16, gpus=8)
    await cluster.create(URGENT)
    await cluster.create_many([pod(f"v-{i}", group="v", size=128, gpus=1, on=f"n{i // 8}") for i in range(128)])
    await runs(cluster, 128)
    late = cluster.api_calls.hold(r"POST .*/v-\d\d+/eviction", '"}}}')  # not the dry runs
    await cluster.create(*urgent(gpus=8))
    await late.hit()
    cluster.muster.kill()
    cluster.api_calls.reset()
    await cluster.remove("g-0")
    assert len(await running(cluster)) > 100
    await cluster.muster.start()
    await cluster.settles({"v": 0})


@pytest.mark.parametrize("by_its_owner", [False, True])
async def test_the_next_leader_resumes_a_job_unless_its_owner_has_suspended_it_since(cluster, by_its_owner):
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(URGENT, fragile("v", 2, gpus=8))
    await runs(cluster, 2)
    resuming = cluster.api_calls.hold("PATCH .*/jobs/v", '"suspend":false')
    await cluster.create(*urgent(gpus=8))
    await resuming.hit()
    cluster.muster.kill()
    cluster.api_calls.reset()
    for suspend in (False, True) if by_its_owner else ():
        await cluster.api.patch(job_path(cluster), {"spec": {"suspend": suspend}}, query={"fieldManager": "kubectl"})
    await cluster.muster.start()
    stored = await until(
        lambda: cluster.api.get(job_path(cluster)),
        lambda one: '"suspended":false' in one["metadata"]["annotations"][RECORD],
    )
    assert stored["spec"]["suspend"] == by_its_owner


async def test_a_deployments_replacements_need_a_quorum(cluster):
    await cluster.create(URGENT, *(node(f"n{index}", gpus=8) for index in range(8)), node("spare", gpus=4))
    await cluster.create(deployment("v", replicas=64, size=64, gpus=1))
    await runs(cluster, 64)
    await cluster.create(*urgent(gpus=8))
    await cluster.settles({"g": 1, "v": 0})
    await cluster.remove("g-0")
    await cluster.settles({"v": 64})


async def test_a_member_that_exits_0_as_it_is_evicted_runs_again(cluster):
    await cluster.add_nodes(4, gpus=1)
    await cluster.create(URGENT, fragile("v", 4, gpus=1))
    first, *_ = await runs(cluster, 4)
    with cluster.kubelet.paused():
        await cluster.create(*urgent(gpus=1))
        await runs(cluster, 0)
        await cluster.finish(first)
    await cluster.settles({"g": 1, "v": 0})
    await cluster.remove("g-0")
    await cluster.settles({"v": 4})
    await job_is_unharmed(cluster)


async def test_an_elastic_job_loses_its_highest_ranks_and_runs_on(cluster):
    victim = fragile("v", 6, gpus=1)
    victim["spec"]["template"]["metadata"]["annotations"]["muster.sched/group-size"] = "2"
    await cluster.add_nodes(6, gpus=1)
    await cluster.create(URGENT, victim)
    before = await runs(cluster, 6)
    await cluster.create(*urgent(2, gpus=1))
    await cluster.settles({"g": 2, "v": 4})
    assert await running(cluster) == before[:4]
    await job_is_unharmed(cluster)


async def test_a_job_that_has_grown_loses_a_member_that_it_gained_after_a_restart_too(cluster):
    victim = fragile("v", 2, gpus=1)
    del victim["spec"]["template"]["metadata"]["annotations"]["muster.sched/group-size"]
    victim["spec"] |= {"completions": 50, "completionMode": "NonIndexed"}
    await cluster.add_nodes(4, gpus=1)
    await cluster.create(URGENT, victim)
    first = await runs(cluster, 2)
    await cluster.api.patch(job_path(cluster), {"spec": {"parallelism": 5}})
    before = await runs(cluster, 4)
    await cluster.restart(cluster.muster)
    await cluster.create(*urgent(gpus=1))
    await cluster.settles({"g": 1, "v": 3})
    assert set(first) < set(await running(cluster)) < set(before)


async def test_a_job_whose_rack_has_lost_a_node_is_restarted_in_another(cluster):
    racks = [node(f"{rack}{index}", gpus=8, labels={"rack": rack}) for rack in "ab" for index in range(2)]
    await cluster.create(
        *racks[:2], job("v", size=2, gpus=8, marks={"topology-required": "rack", "restart-after": "1s"})
    )
    lost, _ = await runs(cluster, 2)
    await cluster.create(*racks[2:])
    await cluster.patch_node((await cluster.nodes_of_pods())[lost], {"spec": {"unschedulable": True}})
    await cluster.remove(lost)
    await until(lambda: cluster.events("Restarted"))
    assert set((await cluster.settles({"v": 2})).values()) == {"b0", "b1"}


async def test_a_group_whose_evictions_all_fail_is_left_as_it_was(cluster):
    victim = fragile("v", 2, gpus=8)
    victim["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "q"}
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(URGENT, victim)
    before = await runs(cluster, 2)
    cluster.api_calls.fail("POST .*/eviction", '"}}}', status=403, times=99, message="denied")
    await cluster.create(*urgent(gpus=8))
    await cluster.says("g-0", "would preempt, but", "denied")
    await cluster.remove("g-0")

    async def marks():
        return Counter(
            (RECORD in one["metadata"]["annotations"], len(one["metadata"].get("finalizers", ())))
            for one in (await cluster.pods()).values()
        )

    await until(marks, lambda seen: seen == {(False, 1): 2}, hold=2)
    assert await running(cluster) == before


@pytest.mark.parametrize("then", [503, 403])  # an API server that has just started forbids everything
async def test_an_eviction_that_may_have_landed_is_seen_through_and_nobody_else_pays(cluster, then):
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(URGENT, *group("v", size=2, gpus=4, on="n0"), *group("w", size=4, gpus=2, on="n1"))
    await runs(cluster, 6, prefix="")
    recording = cluster.api_calls.hold("PATCH .*/pods/v-", RECORD)
    cluster.api_calls.drop_reply("POST .*/v-0/eviction", '"}}}')
    outage = cluster.api_calls.fail("POST .*/eviction", '"}}}', status=then, times=99)
    await cluster.create(*urgent(gpus=8))
    await recording.hit()
    with cluster.api_calls.missing_events("/api/v1/pods"):
        recording.release()
        await outage.hit(2 * TRIES - 1 if then == 503 else 2)
        outage.release()
        await asyncio.sleep(0.5)  # for Muster to act on the answers alone
    await cluster.settles({"g": 1, "v": 0, "w": 4})


async def test_nobody_is_evicted_for_room_that_a_waiting_pod_of_higher_priority_would_take(cluster):
    await cluster.add_nodes(1, gpus=8)
    await cluster.create(URGENT, priority("patient", 50, preemptionPolicy="Never"), pod("low", gpus=8, on="n0"))
    await cluster.create(pod("first", gpus=8, priorityClassName="patient"))
    await cluster.settles({"low": 1})
    await cluster.create(*urgent(gpus=8))
    await cluster.says("g-0", "It evicts nobody, since pod first")
    assert not cluster.api_calls.seen("/eviction")


async def test_the_pod_that_the_preemptor_must_be_near_stays(cluster):
    await cluster.create(URGENT, node("cpu", zone="a"), node("gpu", gpus=8, zone="a"))
    await cluster.create(pod("cache", on="cpu", labels={"app": "cache"}), pod("low", gpus=8, on="gpu"))
    await cluster.create(*urgent(gpus=8, affinity=near(ZONE, app="cache")))
    await cluster.settles({"g": 1, "cache": 1})


@pytest.mark.parametrize(("holders_class", "left"), [(None, {"g": 1}), ("urgent", {"holder": 1, "low": 1})])
async def test_a_nodes_only_disk_decides_whether_anybody_is_evicted(cluster, holders_class, left):
    held, wanted = (f"{cluster.namespace}-{name}" for name in ("held", "wanted"))
    await cluster.create(URGENT, node("n0", gpus=8), csi_node("n0", 1), *bound(held), *bound(wanted))
    await cluster.create(pod("holder", volumes=mounts(held), priorityClassName=holders_class), pod("low", gpus=8))
    await cluster.settles({"holder": 1, "low": 1})
    await cluster.create(*urgent(gpus=8, volumes=mounts(wanted)))
    await cluster.settles(left)


@pytest.mark.parametrize(("policy", "least", "goes"), [("AlwaysAllow", 3, True), (None, 2, True), (None, 3, False)])
async def test_muster_and_the_eviction_api_agree_on_a_pod_that_is_not_ready(cluster, policy, least, goes):
    spec = {"minAvailable": least, "selector": {"matchLabels": {"app": "v"}}, "unhealthyPodEvictionPolicy": policy}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "pdb"}, "spec": spec}
    await cluster.add_nodes(3, gpus=8)
    await cluster.create(URGENT, budget, *(pod(f"v-{i}", gpus=8, on=f"n{i}", labels={"app": "v"}) for i in range(3)))
    await runs(cluster, 3)
    await cluster.patch_status("v-1", {"conditions": [{"type": "Ready", "status": "False"}]})
    path = f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets/pdb"
    await until(lambda: cluster.api.get(path), lambda one: one["status"]["currentHealthy"] == 2)
    await cluster.create(*urgent(gpus=8))
    await cluster.settles({"v-0": 1, "v-2": 1, "g" if goes else "v-1": 1})


async def test_a_preemptor_that_is_vetoed_evicts_nobody_further(cluster):
    await cluster.redeploy(configure=allow_only_approved_nodes)
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(URGENT, *(pod(f"v-{index}", gpus=8, on=f"n{index}") for index in range(2)))
    await cluster.create(*urgent(gpus=8, nodeSelector={HOST: "n0"}))
    await until(lambda: cluster.metric("muster_vetoes_total"))
    await cluster.create(pod("v-2", gpus=8, on="n0"))
    await cluster.says("g-0", "It evicts nobody further")
    assert await running(cluster) == ["v-1", "v-2"]


async def test_a_pod_groups_priority_protects_its_pods(cluster):
    await cluster.create(crd(VOLCANO, "PodGroup"))
    await cluster.restart(cluster.muster)
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(URGENT, priority("production", 100), priority("some", 5))
    await cluster.create(pod_group(VOLCANO, "v", minMember=1, priorityClassName="production"))
    await cluster.create(marked("v-0", {VOLCANO_GROUP: "v"}, gpus=8), pod("other", gpus=8, priorityClassName="some"))
    await cluster.settles({"v-0": 1, "other": 1})
    await cluster.create(*urgent(gpus=8))
    await cluster.settles({"v-0": 1, "g": 1})
