"""Claims on the real control plane: nothing is granted twice, across bursts and restarts."""

import json

from extender.sandbox.samples import a100_pool, mig_claim
from tests.e2e.harness.cluster import POOLS
from tests.e2e.harness.waiting import until
from tests.makers import claim_class, device, group, node, nvidia_labels, pod, pool


def claims(fields="class: gpu"):
    return {"claims": f"[{{name: gpu, {fields}}}]"}


def memory(amount):
    return claims(f"class: gpu, each: {{memory: {amount}}}")


def mig(name, profile, start=None):
    """With `start`, it already runs at that slice."""
    marks = {"claims": mig_claim(profile)}
    if start is None:
        return pod(name, marks=marks)
    held = {"claim": "gpu", "driver": "gpu.nvidia.com", "pool": "n0-gpus", "device": f"mig-{profile}-{start}"}
    return pod(name, on="n0", marks=marks | {"allocation": json.dumps({"version": 1, "devices": [held]})})


async def add_cards(cluster, *sizes):
    await cluster.add_nodes(1)
    cards = [
        device(f"gpu-{i}", capacity={"memory": size}, attributes={"uuid": f"GPU-{i}"}) for i, size in enumerate(sizes)
    ]
    await cluster.add_pools(pool("cards", *cards, on="n0"))
    return cards


async def test_two_members_that_accept_a_whole_or_a_half_get_a_half_each(cluster):
    halves = [device(f"half-{side}", consumes={side: 1}) for side in "ab"]
    await cluster.add_nodes(1)
    await cluster.add_pools(
        pool("card", device("whole", consumes={"a": 1, "b": 1}), *halves, on="n0", counters={"a": 1, "b": 1})
    )
    await cluster.submit(*group("g", size=2, marks=claims("driver: gpu.nvidia.com")))
    await cluster.settles({"g": 2})
    assert sorted((await cluster.devices()).values()) == [["half-a"], ["half-b"]]


async def test_a_share_comes_from_one_card_and_is_written_with_the_binding(cluster):
    await add_cards(cluster, "10G", "20G")
    await cluster.submit(pod("large", marks=memory("25G")), pod("small", marks=memory("12G")))
    await cluster.settles({"small": 1, "large": 0})
    marks = (await cluster.pods())["small"]["metadata"]["annotations"]
    entry = {"claim": "gpu", "driver": "gpu.nvidia.com", "pool": "cards", "device": "gpu-1"}
    assert json.loads(marks["muster.sched/allocation"]) == {
        "version": 1,
        "devices": [entry | {"amounts": {"memory": "12G"}}],
    }
    assert marks["muster.sched/visible-devices"] == "GPU-1"
    assert cluster.api_calls.seen("POST .*/small/binding", "muster.sched/allocation")


async def test_of_three_halves_at_once_exactly_two_are_bound_also_after_a_restart(cluster):
    await add_cards(cluster, "24Gi")
    await cluster.create_many([pod(name, marks=memory("12Gi")) for name in "abc"])
    first, second = await until(cluster.devices, lambda bound: len(bound) >= 2)
    await cluster.settles({first: 1, second: 1})

    await cluster.restart(cluster.muster)
    await until(lambda: cluster.metric("muster_searches_total", verdict="waiting"))
    await cluster.settles({first: 1, second: 1})
    await cluster.remove(first)
    await cluster.settles({name: 1 for name in "abc" if name != first})


async def test_a_replacement_gets_the_freed_pair(cluster):
    await add_cards(cluster, *8 * ["24Gi"])
    pair = claims("class: gpu, count: 2")
    await cluster.create_many([pod(name, marks=pair) for name in "abcd"])
    await cluster.settles(dict.fromkeys("abcd", 1))
    before = await cluster.devices()
    assert len({card for cards in before.values() for card in cards}) == 8

    await cluster.remove("b")
    await cluster.submit(pod("e", marks=pair))
    await cluster.settles(dict.fromkeys("acde", 1))
    assert (await cluster.devices())["e"] == before["b"]


async def test_a_partition_is_refused_for_its_slices_and_small_ones_leave_it_room(cluster):
    await cluster.add_nodes(1)
    await cluster.add_pools(a100_pool("n0"))
    await cluster.submit(*(mig(f"at-{start}", "1g.5gb", start) for start in (0, 1, 5)), mig("large", "3g.20gb"))
    await cluster.says("large", "slice-0", "slice-1", "slice-5")

    await cluster.remove("large")
    await cluster.remove("at-0", "at-1", "at-5")
    await cluster.submit(*(mig(name, "1g.5gb") for name in "abc"))
    await cluster.settles(dict.fromkeys("abc", 1))
    await cluster.submit(mig("large", "3g.20gb"))
    await cluster.settles(dict.fromkeys([*"abc", "large"], 1))


async def test_after_a_crash_the_next_card_is_granted(cluster):
    await add_cards(cluster, "24Gi", "24Gi")
    await cluster.submit(pod("first", marks=claims()))
    await cluster.settles({"first": 1})
    cluster.muster.kill()
    await cluster.submit(pod("second", marks=claims()))
    await cluster.muster.start()
    await cluster.settles({"first": 1, "second": 1})
    assert await cluster.devices() == {"first": ["gpu-0"], "second": ["gpu-1"]}


async def test_a_cordoned_device_keeps_its_holder_and_gets_no_new_one(cluster):
    [card] = await add_cards(cluster, "24Gi")
    await cluster.submit(pod("old", marks=memory("1Gi")))
    await cluster.settles({"old": 1})
    await cluster.patch_pool("cards", devices=[card | {"unschedulable": True}])
    await cluster.submit(pod("new", marks=memory("1Gi")))
    await cluster.settles({"old": 1, "new": 0})
    [shown] = (await cluster.pool_shows("cards", available=0))["devices"]
    assert [condition["type"] for condition in shown["conditions"]] == ["InUse", "Cordoned"]

    await cluster.patch_pool("cards", devices=[card])
    await cluster.settles({"old": 1, "new": 1})


async def test_use_outlasts_a_pool_that_is_deleted_and_made_again(cluster):
    cards = await add_cards(cluster, "24Gi")
    await cluster.submit(pod("first", marks=claims()))
    await cluster.settles({"first": 1})
    await cluster.api.delete(f"{POOLS}/cards")
    await cluster.restart(cluster.muster)
    await cluster.add_pools(pool("cards", *cards, on="n0"))
    await cluster.submit(pod("second", marks=claims()))
    await cluster.settles({"first": 1, "second": 0})


async def test_a_pod_waits_by_name_for_its_class(cluster):
    await add_cards(cluster, "10Gi", "80Gi")
    await cluster.submit(pod("p", marks=claims("class: large")))
    await cluster.says("p", "ClaimClass large")
    await cluster.create(claim_class("large", selector='device.memory > quantity("40Gi")'))
    await cluster.settles({"p": 1})
    assert await cluster.devices() == {"p": ["gpu-1"]}


async def test_cards_held_in_two_ways_get_one_event_and_a_metric(cluster):
    await cluster.create(node("n0", gpus=2, labels=nvidia_labels("Tesla-T4", 2, 15360)))
    await cluster.submit(pod("claiming", marks=claims()))
    await cluster.settles({"claiming": 1})
    await cluster.submit(pod("ours", gpus=1), pod("foreign", gpus=1, schedulerName="default-scheduler"))
    await cluster.settles({"claiming": 1, "foreign": 1, "ours": 0})

    query = {"fieldSelector": "reason=CardCollision"}
    [event] = await until(lambda: cluster.api.items("/api/v1/events", query))
    assert event["involvedObject"]["name"] == "n0"
    assert f"{cluster.namespace}/foreign" in event["message"]
    assert await cluster.metric("muster_card_collisions") == 1

    await cluster.remove("foreign")
    await until(lambda: cluster.metric("muster_card_collisions"), lambda nodes: nodes == 0)
    assert len(cluster.api_calls.seen("/namespaces/default/events")) == 1
