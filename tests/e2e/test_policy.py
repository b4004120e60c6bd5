"""Topology, starvation and preemption."""

import asyncio
import itertools

from tests.e2e.harness.objects import priority
from tests.e2e.harness.waiting import until
from tests.makers import group, node, pod

RACK = {"topology-required": "rack"}


async def terminating(cluster):
    return {name for name, one in (await cluster.pods()).items() if one["metadata"].get("deletionTimestamp")}


async def test_a_mixed_group_waits_for_its_key_gets_the_rack_that_fits_and_its_replacement_joins_it(cluster):
    shared = {"group": "g", "size": 3, "marks": RACK}
    await cluster.create(
        node("bare"), pod("leader", cpu="2500m", **shared), *group("g", size=3, members=2, cpu="1250m", marks=RACK)
    )
    await cluster.says("leader", "waits for a node with the label rack")
    await cluster.create(*(node(name, cpu="2800m", labels={"rack": name[0]}) for name in ("a1", "b1", "b2")))
    assert set((await cluster.settles({"g": 3})).values()) == {"b1", "b2"}
    await cluster.remove("leader")
    await cluster.create(pod("again", cpu="2500m", **shared))
    assert (await cluster.settles({"g": 3}))["again"].startswith("b")


async def test_a_large_group_starts_despite_a_steady_stream_of_small_pods(cluster):
    await cluster.redeploy("--reserve-after=3s")
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(*(pod(f"s{index}", gpus=1) for index in range(20)))
    await until(cluster.nodes_of_pods, lambda nodes: sum(map(bool, nodes.values())) == 16)
    await cluster.create(*group("g", size=2, gpus=8))

    async def churn():
        """One pod ends and one comes, so without kept room the cluster would stay full."""
        for index in itertools.count(20):
            running = [name for name, on in (await cluster.nodes_of_pods()).items() if on and name.startswith("s")]
            await cluster.create(pod(f"s{index}", gpus=1))
            await cluster.remove(*running[:1])
            await asyncio.sleep(0.1)

    stream = asyncio.create_task(churn())
    try:
        await until(cluster.nodes_of_pods, lambda nodes: nodes["g-0"] and nodes["g-1"])
    finally:
        stream.cancel()


async def test_only_the_job_in_the_way_is_evicted_once_across_a_restart_and_told_by_whom(cluster):
    await cluster.add_nodes(3, gpus=8)
    await cluster.create(priority("urgent", 10), pod("low", gpus=8, on="n1"), *group("pair", size=2, gpus=4, on="n2"))
    with cluster.kubelet.paused():
        await cluster.create(*group("g", size=2, gpus=8, priorityClassName="urgent"))
        [event] = await until(lambda: cluster.events("Preempted"), bool)
        assert (event["involvedObject"]["name"], "Preempted by group g" in event["message"]) == ("low", True)
        await cluster.restart(cluster.muster)
        await cluster.create(pod("small", gpus=1))
        await cluster.comes_to_rest()
        assert (await terminating(cluster), (await cluster.nodes_of_pods())["small"]) == ({"low"}, None)
    await cluster.settles({"g": 2, "pair": 2})


async def test_nothing_is_evicted_for_a_group_that_still_would_not_fit(cluster):
    await cluster.add_nodes(2, gpus=8)
    await cluster.create(
        priority("urgent", 10), pod("low", gpus=8, on="n0"), pod("peer", gpus=1, on="n1", priorityClassName="urgent")
    )
    await cluster.create(*group("g", size=2, gpus=8, priorityClassName="urgent"))
    await cluster.says("g-0", "there is room for none")
    await cluster.settles({"low": 1, "peer": 1})
    assert not cluster.api_calls.seen("POST .*/eviction")


async def test_a_lone_pod_preempts_once_the_disruption_budget_is_gone(cluster):
    spec = {"maxUnavailable": 0, "selector": {"matchLabels": {"app": "low"}}}
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "pdb"}, "spec": spec}
    await cluster.create(priority("urgent", 10), budget)
    await cluster.add_nodes(1, gpus=8)
    await cluster.create(pod("low", gpus=8, on="n0", labels={"app": "low"}))
    await until(cluster.pods, lambda pods: pods["low"]["status"]["phase"] == "Running")
    await cluster.create(pod("lone", gpus=1, priorityClassName="urgent"))
    await until(lambda: cluster.events("GroupWaiting"), bool)
    await cluster.settles({"low": 1})
    await cluster.api.delete(f"/apis/policy/v1/namespaces/{cluster.namespace}/poddisruptionbudgets/pdb")
    await cluster.settles({"lone": 1})


async def test_default_preemption_is_kept_from_breaking_a_group(cluster):
    await cluster.redeploy("--no-preempt", configure=lambda config: config["profiles"][0]["plugins"].pop("postFilter"))
    await cluster.add_nodes(3, gpus=8)
    members = [pod(f"v-{index}", gpus=8, group="v", size=2, on=f"n{index}") for index in range(2)]
    await cluster.create(
        priority("mid", 5), priority("urgent", 10), *members, pod("dearer", gpus=8, on="n2", priorityClassName="mid")
    )
    await cluster.create(pod("lone", gpus=8, priorityClassName="urgent"))
    await cluster.settles({"v": 2, "lone": 1})
    assert cluster.verb_calls.seen("POST /preempt")
