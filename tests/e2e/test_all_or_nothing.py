"""A group is bound whole, or holds nothing."""

import pytest

from tests.e2e.harness.cluster import ALL_PODS
from tests.e2e.harness.waiting import until
from tests.makers import container, group, node, pod


async def test_interleaved_groups_do_not_deadlock(cluster):
    await cluster.add_nodes(2, gpus=1)
    a, b = group("a", size=2, gpus=1), group("b", size=2, gpus=1)
    await cluster.submit(a[0], b[0], a[1], b[1])
    await cluster.settles({"a": 2, "b": 0})
    await cluster.holds_nothing()

    await cluster.delete("a-0", "a-1")
    await cluster.settles({"b": 2})


@pytest.mark.parametrize("cpus", [(30, 50), (50, 30)])
async def test_unequal_members_find_the_only_fit(cluster, cpus):
    await cluster.create(node("large", cpu=53), node("small", cpu=31))
    await cluster.submit(*(pod(f"needs-{cpu}", cpu=cpu, group="g", size=2) for cpu in cpus))
    assert await cluster.settles({"g": 2}) == {"needs-50": "large", "needs-30": "small"}


async def test_a_group_that_fits_only_in_total_holds_nothing_and_does_not_spin(cluster):
    await cluster.create(*(node(f"n{index}", gpus=gpus) for index, gpus in enumerate([6, 2, 2, 2])))
    await cluster.submit(*group("wide", size=3, gpus=4))
    await cluster.says("wide-0", "group wide", "nvidia.com/gpu")
    await cluster.holds_nothing()
    await cluster.comes_to_rest()

    await cluster.submit(pod("small", gpus=2), pod("large", gpus=6))
    await cluster.settles({"wide": 0, "small": 1, "large": 1})


@pytest.mark.parametrize(("init_fields", "bound"), [({"restartPolicy": "Always"}, 0), ({}, 2)], ids=["sidecar", "init"])
async def test_a_sidecars_gpu_adds_to_the_apps_and_an_init_containers_does_not(cluster, init_fields, bound):
    await cluster.add_nodes(1, gpus=3)
    await cluster.submit(*group("g", size=2, gpus=1, initContainers=[container("first", gpus=1, **init_fields)]))
    await cluster.settles({"g": bound})
    await cluster.holds_nothing()


async def test_a_terminating_group_keeps_its_room_and_the_next_starts_when_it_is_gone(cluster):
    await cluster.add_nodes(2, gpus=1)
    await cluster.submit(*group("a", size=2, gpus=1))
    await cluster.settles({"a": 2})
    with cluster.kubelet.paused():
        await cluster.delete("a-0", "a-1")
        await cluster.submit(*group("b", size=2, gpus=1))
        await cluster.settles({"a": 2, "b": 0})
    await cluster.settles({"b": 2})


async def test_a_waiting_group_starts_when_a_node_joins_or_is_uncordoned(cluster):
    await cluster.create(node("open", gpus=1), node("cordoned", gpus=1, unschedulable=True))
    await cluster.submit(*group("g", size=3, gpus=1))
    await cluster.settles({"g": 0})
    await cluster.create(node("new", gpus=1))
    await cluster.settles({"g": 0})
    await cluster.patch_node("cordoned", {"spec": {"unschedulable": False}})
    await cluster.settles({"g": 3})


async def test_pods_of_any_scheduler_still_count_after_a_restart(cluster):
    await cluster.add_nodes(1, gpus=4)
    await cluster.submit(pod("foreign", gpus=2, schedulerName="default-scheduler"), *group("a", size=2, gpus=1))
    await cluster.settles({"foreign": 1, "a": 2})
    await cluster.restart(cluster.muster)

    await cluster.submit(*group("three", size=3, gpus=1), *group("two", size=2, gpus=1))
    await cluster.settles({"foreign": 1, "a": 2, "three": 0, "two": 0})
    await cluster.finish("a-0", "a-1")
    await cluster.settles({"foreign": 1, "three": 0, "two": 2})
    assert await cluster.metric("muster_vetoes_total") == 0, "kube-scheduler had to correct Muster's count"


async def test_the_next_list_frees_the_room_of_a_missed_delete(cluster):
    await cluster.add_nodes(1, gpus=2)
    await cluster.submit(pod("holder", gpus=1, on="n0"), *group("g", size=2, gpus=1))
    await cluster.says("g-0", "group g", "nvidia.com/gpu")
    with cluster.api_calls.missing_events(ALL_PODS):
        await cluster.remove("holder")
        await cluster.settles({"g": 0})
    await cluster.settles({"g": 2})
    assert cluster.api_calls.seen(f"GET {ALL_PODS}$")


async def test_a_cut_watch_goes_on_where_it_was_without_a_new_list(cluster):
    await cluster.add_nodes(1, gpus=2)
    cluster.api_calls.reset()
    cluster.api_calls.cut_watches(ALL_PODS)
    await cluster.submit(*group("g", size=2, gpus=1))
    await cluster.settles({"g": 2})
    assert not cluster.api_calls.seen(f"GET {ALL_PODS}$")


async def test_a_burst_of_groups_fills_the_nodes_with_whole_groups(cluster):
    await cluster.add_nodes(10, gpus=8)
    await cluster.create_many([member for index in range(8) for member in group(f"g{index}", size=8, gpus=2)])

    async def bound_groups():
        return sorted(name.partition("-")[0] for name, on in (await cluster.nodes_of_pods()).items() if on)

    first = set(await until(bound_groups, lambda groups: len(groups) == 40))
    await cluster.settles(dict.fromkeys(first, 8))
    await cluster.finish(*(f"{name}-{index}" for name in first for index in range(8)))
    await cluster.settles({f"g{index}": 8 for index in range(8) if f"g{index}" not in first})
