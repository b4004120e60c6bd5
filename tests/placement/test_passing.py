"""A pod that passes through is judged by a short cut where it has no neighbours. That must agree with the search."""

import random

import numpy as np
import pytest

from extender.model.placement import Member, Request, Verdict
from extender.placement.budget import Budget
from extender.placement.passing import open_nodes, scores
from extender.placement.search import search
from extender.readers.pods import read_pod
from tests.makers import node, pod
from tests.planning import cache_of

EFFECTS = "NoSchedule", "PreferNoSchedule", "NoExecute"


@pytest.mark.parametrize("seed", range(60))
def test_a_node_is_open_exactly_if_the_search_would_use_it(seed):
    rng = random.Random(seed)

    def some(*values):
        return [value for value in values if rng.random() < 0.3]

    def taints():
        return some(*({"key": "k", "effect": effect} for effect in EFFECTS))

    names = [f"n{index}" for index in range(8)]
    nodes = [node(n, cpu=4, labels=dict(some(("a", "b"))), taints=taints(), unschedulable=bool(some(1))) for n in names]
    cache = cache_of(nodes, [pod(f"on-{n}", cpu=rng.randint(0, 5), ports=some(80), on=n) for n in names])
    tolerations = [taint | {"operator": "Exists"} for taint in taints()]
    one = read_pod(pod("p", cpu=2, ports=some(80), nodeSelector=dict(some(("a", "b"))), tolerations=tolerations))
    snapshot, offered = cache.snapshot([one]), rng.sample(names, 6)
    requests = (Request((Member(one, banned=frozenset(names) - {name}),), 1) for name in offered)
    usable = [search(snapshot, request, Budget(5)).verdict is Verdict.PLACED for request in requests]
    assert open_nodes(snapshot, one, snapshot.nodes.indexes(offered), own_rules=True).tolist() == usable


@pytest.mark.parametrize(
    ("offered", "expected"),
    [([], []), ([2], [10]), ([0, 3], [10, 10]), ([2, 0, 1, 3], [10, 0, 5, 0])],
)
def test_scores_go_by_the_rank_of_the_hole(offered, expected):
    tenants = pod("a", cpu=1, on="n1"), pod("b", cpu=2, on="n2")
    cache, one = cache_of([node(f"n{index}", cpu=4) for index in range(4)], tenants), read_pod(pod("p", cpu=1))
    assert scores(cache.snapshot([one]), one, np.array(offered, dtype=np.int64)).tolist() == expected
