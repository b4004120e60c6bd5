"""A waiting pod says why, once."""

import pytest

from tests.e2e.harness.cluster import reason_of
from tests.e2e.harness.waiting import until
from tests.makers import group, node, pod


async def events_by_pod(cluster):
    events = await cluster.events("GroupWaiting")
    return sorted((event["involvedObject"]["name"], event["message"]) for event in events)


async def reasons(cluster):
    return {name: reason_of(each) for name, each in (await cluster.pods()).items() if not each["spec"].get("nodeName")}


async def test_the_condition_and_one_event_give_the_reason_and_keep_it(cluster):
    await cluster.add_nodes(3, gpus=8)
    await cluster.submit(pod("busy", gpus=1, on="n0"), *group("train", size=3, gpus=8))
    for name in ("train-0", "train-1", "train-2"):
        await cluster.says(name, "group train", "3", "8 nvidia.com/gpu")
    await cluster.comes_to_rest()
    conditions, events = await reasons(cluster), await events_by_pod(cluster)
    assert [name for name, _ in events] == ["train-0", "train-1", "train-2"]
    assert all(
        message.startswith("group train") and message.rstrip(".") in conditions[name] for name, message in events
    )

    # Each of these makes kube-scheduler try the members again, and none changes the cause.
    await cluster.submit(pod("passer-by", cpu=1))
    await cluster.settles({"busy": 1, "passer-by": 1, "train": 0})
    await cluster.remove("passer-by")
    await cluster.comes_to_rest()
    assert await reasons(cluster) == conditions
    assert await events_by_pod(cluster) == events


async def test_the_reason_follows_the_cause(cluster):
    await cluster.add_nodes(2, gpus=1)
    *early, late = group("g", size=3, gpus=1)
    await cluster.submit(*early)
    assert "nvidia.com/gpu" not in await cluster.says("g-0", "group g", "2 of")
    await cluster.submit(late)
    assert "2 of" not in await cluster.says("g-0", "group g", "nvidia.com/gpu")
    events = await until(
        lambda: events_by_pod(cluster), lambda events: sum("nvidia.com/gpu" in text for _, text in events) == 3
    )
    assert [name for name, _ in events] == ["g-0", "g-1", "g-2"]


async def test_a_group_that_never_reaches_muster_still_gets_its_event(cluster):
    await cluster.add_nodes(1, gpus=1)
    await cluster.submit(*group("g", size=2, gpus=4))
    await until(lambda: events_by_pod(cluster), lambda events: sum("nvidia.com/gpu" in t for _, t in events) == 2)
    await cluster.comes_to_rest()


async def test_a_waiting_group_comes_to_rest_where_kube_scheduler_samples_uneven_nodes(cluster):
    # A third of the nodes, in runs of uneven length, fail kube-scheduler's own filters. So each sample differs.
    full = [index for index in range(300) if index % 7 == 0 or 40 <= index < 110]
    await cluster.create_many([node(f"n{index:03}", gpus=8) for index in range(300)])
    await cluster.create_many([pod(f"busy-{index}", gpus=8, on=f"n{index:03}") for index in full])
    await cluster.submit(*group("g", size=4, members=3, gpus=8), pod("huge", gpus=16, group="g", size=4))
    await cluster.submit(*group("partial", size=3, members=2, gpus=1))
    await cluster.says("g-0", "group g", "nvidia.com/gpu")
    await cluster.says("partial-0", "group partial")
    await cluster.comes_to_rest()

    conditions = await reasons(cluster)
    await cluster.submit(pod("passer-by", cpu=1))
    await until(cluster.nodes_of_pods, lambda nodes: nodes["passer-by"])
    await cluster.comes_to_rest()
    assert await reasons(cluster) == conditions


@pytest.mark.parametrize("sizes", [("two", "two"), ("0", "0"), ("2", "3"), (None, None)], ids=str)
async def test_a_bad_size_stops_only_that_group_and_names_the_key(cluster, sizes):
    await cluster.add_nodes(1, gpus=4)
    await cluster.submit(*(pod(f"bad-{index}", gpus=1, group="bad", size=size) for index, size in enumerate(sizes)))
    await cluster.submit(*group("good", size=2, gpus=1))
    await cluster.says("bad-0", "group bad", "muster.sched/group-size")
    await cluster.settles({"bad": 0, "good": 2})

    for name in ("bad-0", "bad-1"):
        await cluster.patch_pod(name, {"metadata": {"annotations": {"muster.sched/group-size": "2"}}})
    await cluster.settles({"bad": 2, "good": 2})
