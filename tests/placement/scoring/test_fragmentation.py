"""Each situation twice: with no history the smallest hole wins, and with one the hole that strands least."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from extender.cache.mix import FEWEST_PODS
from extender.placement.passing import scores
from extender.placement.scoring.fragmentation.packer import Packer
from extender.readers.pods import read_pod
from tests.makers import group, node, nvidia_labels, pod, pool, prefer
from tests.planning import cache_of, decision, load


def history(**fields):
    """Pods that run on a node which is gone, so that they take no room."""
    return [pod(f"old-{index}", on="elsewhere", **fields) for index in range(FEWEST_PODS)]


def without_and_with(past, *objects):
    return [dict(load(decision(objects, known))) for known in ([], past)]


def share(gibibytes):
    return {"claims": json.dumps([{"name": "gpu", "class": "gpu", "each": {"memory": f"{gibibytes}Gi"}}])}


def host(name, *left):
    """Cards of 20Gi with so much left."""
    cards = [{"name": f"left-{free}", "capacity": {"memory": "20Gi"}} for free in left]
    entry = {"claim": "gpu", "driver": "gpu.nvidia.com", "pool": name}
    held = [entry | {"device": f"left-{free}", "amounts": {"memory": f"{20 - free}Gi"}} for free in left if free < 20]
    allocation = {"allocation": json.dumps({"version": 1, "devices": held})}
    return [node(name), pool(name, *cards, on=name), pod(f"on-{name}", on=name, marks=allocation)]


def test_a_pair_of_cards_is_left_for_pods_that_need_pairs():
    cluster = [node("two", gpus=2), node("three", gpus=3)]
    assert without_and_with(history(gpus=2), cluster, pod("p", gpus=1)) == [{"two": 1}, {"three": 1}]


def test_a_pod_without_cards_leaves_the_cpu_that_free_cards_need():
    cluster = [node("lean", gpus=2, cpu=16), node("rich", gpus=2, cpu=64)]
    assert without_and_with(history(gpus=1, cpu=8), cluster, pod("p", cpu=8)) == [{"lean": 1}, {"rich": 1}]


def test_a_pod_leaves_the_memory_that_free_cards_need():
    cluster = [node("lean", gpus=2, memory="64Gi"), node("rich", gpus=2)]
    past, hungry = history(gpus=1, memory="32Gi"), pod("p", gpus=1, memory="48Gi")
    assert without_and_with(past, cluster, hungry) == [{"lean": 1}, {"rich": 1}]


def test_a_pod_that_takes_any_model_leaves_the_one_in_demand():
    cluster = [
        node("a100", gpus=1, labels=nvidia_labels("A100", 1, 40960)),
        node("t4", gpus=2, labels=nvidia_labels("Tesla-T4", 2, 15360)),
    ]
    by_label = history(gpus=1, nodeSelector={"nvidia.com/gpu.product": "A100"})
    by_selector = history(gpus=1, marks={"gpu-selector": 'device.model == "nvidia-a100"'})
    for past in by_label, by_selector:
        assert without_and_with(past, cluster, pod("p", gpus=1)) == [{"a100": 1}, {"t4": 1}]


def test_a_share_goes_to_the_card_whose_rest_stays_usable():
    objects = [host("n", 10, 15), pod("p", marks=share(5))]
    cards = [decision(objects, past).tenants[0].grants[0].device for past in ([], history(marks=share(10)))]
    assert cards == ["left-10", "left-15"]


def test_members_with_shares_are_scored_one_after_another():
    objects = [host("a", 10), host("b", 15), host("c", 16), group("g", size=2, marks=share(5))]
    assert without_and_with(history(marks=share(10)), objects) == [{"a": 2}, {"b": 1, "c": 1}]


def test_a_claim_keeps_off_a_node_that_it_would_close_to_the_device_plugin():
    plugin = node("plugin", gpus=2, labels=nvidia_labels("A", 2, 20480))
    objects = [
        plugin,
        node("pooled", cpu=128),
        pool("p", *({"name": c, "capacity": {"memory": "20Gi"}} for c in "ab"), on="pooled"),
    ]
    assert without_and_with(history(gpus=1), objects, pod("p", marks=share(5)))[1] == {"pooled": 1}


def test_a_group_still_fills_the_fullest_node_where_nothing_is_stranded():
    cluster = [node("eight", gpus=8), node("four", gpus=4), node("six", gpus=6)]
    assert without_and_with(history(gpus=1, cpu=2), cluster, group("g", size=4, gpus=1, cpu=2)) == [{"four": 4}] * 2


def test_a_preference_outranks_fragmentation():
    cluster = [node("two", gpus=2, labels={"liked": "yes"}), node("three", gpus=3)]
    assert load(decision(cluster, history(gpus=2), pod("p", gpus=1, affinity=prefer(liked="yes")))) == {"two": 1}


def test_a_group_is_placed_even_if_it_strands_everything():
    cluster = [node("a", gpus=8, cpu=8), node("b", gpus=8, cpu=8)]
    assert load(decision(cluster, history(gpus=1, cpu=1), group("g", size=2, cpu=8))) == {"a": 1, "b": 1}


def test_prioritize_scores_by_fragmentation():
    cluster, lone = [node("a", gpus=2), node("b", gpus=3)], read_pod(pod("p", gpus=1))
    snapshots = [cache_of(cluster, past).snapshot([lone]) for past in ([], history(gpus=2))]
    assert [scores(snapshot, lone, np.arange(2)).tolist() for snapshot in snapshots] == [[10, 0], [0, 10]]


def test_remembered_scores_follow_snapshots_in_any_order():
    cache = cache_of(host("a", 10, 15), host("b", 12, 20), history(marks=share(10)))
    lone = read_pod(pod("p", marks=share(5)))
    full = cache.snapshot([lone])
    lighter = full.without(cache.tenants("a"))

    def losses(snapshot):
        packer = Packer(snapshot)
        need = packer.need(lone.demand)
        return [column.tolist() for column in packer.losses(need, packer.holes(need, snapshot.free))]

    remembered = [losses(snapshot) for snapshot in (full, lighter, full)]
    afresh = [losses(replace(snapshot, mix=replace(full.mix))) for snapshot in (full, lighter, full)]
    assert remembered == afresh
    assert remembered[0] == remembered[2] != remembered[1]


@pytest.mark.parametrize("seed", range(5))
def test_remembered_scores_of_samples_and_of_groups_follow_the_cache(seed):
    rng, lone = random.Random(seed), read_pod(pod("p", gpus=1, cpu=2))
    cache = cache_of([node(f"n{index}", gpus=8, cpu=24) for index in range(6)], history(gpus=2, cpu=6))

    def scored(snapshot, sample, members):
        packer = Packer(snapshot)
        need = packer.need(lone.demand)
        together = packer.losses(need, packer.holes(need, snapshot.free), members)
        return scores(snapshot, lone, sample).tolist(), together.loss.tolist()

    mix, asked = cache.census.mix, []
    for _ in range(40):
        made = read_pod(
            pod(f"t{rng.randrange(6)}", gpus=rng.randrange(3), cpu=rng.randrange(9), on=f"n{rng.randrange(6)}")
        )
        cache.set_pod(made.uid, made)
        members = np.array([rng.randint(1, 3) for _ in range(6)])
        asked.append((replace(cache.snapshot([lone]), mix=mix), np.array(rng.sample(range(6), 3)), members))
    remembered = [scored(*one) for one in asked]
    assert remembered == [scored(replace(snapshot, mix=replace(mix)), *rest) for snapshot, *rest in asked]


def test_the_mix_forgets_pods_that_have_left():
    cache = cache_of(node("n"), history(gpus=2), pod("web", cpu=1, on="n"))
    assert [pods for _, pods in cache.snapshot([]).mix.appetites] == [FEWEST_PODS]
    for uid in list(cache.pods):
        cache.set_pod(uid, None)
    assert not cache.snapshot([]).mix.appetites and not cache.census.counts
