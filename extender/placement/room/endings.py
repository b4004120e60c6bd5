"""The expected end of every tenant. Each search for room to reserve needs them all, and few nodes change in between."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from extender.cache.ends import SLACK, end_of, expected_end
from extender.cache.nodes import Floats, NodeTable
from extender.cache.quota.tree import QueueTree
from extender.cache.snapshot import Snapshot
from extender.model.placement import Tenant

_ByNode = dict[str, tuple[Sequence[Tenant], list[float | None]]]
# Threads share it, so what it remembers is replaced whole and never changed.
_latest: WeakKeyDictionary[NodeTable, tuple[QueueTree | None, float, _ByNode]] = WeakKeyDictionary()


def expected_ends(snapshot: Snapshot) -> tuple[list[Tenant], Floats]:
    """All tenants, and `expected_end` of each, with NaN for None."""
    now, tree = snapshot.now, snapshot.tree
    known_tree, known_at, known = _latest.get(snapshot.nodes, (None, math.inf, {}))
    known, kept = known if known_tree is tree and known_at <= now else {}, _ByNode()
    everyone, ends, moving = list[Tenant](), list[float | None](), list[int]()
    for node, tenants in snapshot.tenants.items():
        own = known.get(node)
        if own and own[0] is tenants:
            kept[node] = own
        else:
            own = tenants, [end_of(tenant.pod, tree, now) for tenant in tenants]
            if all(_has_fixed_end(tenant, now) for tenant in tenants):
                kept[node] = own
            else:
                moving += range(len(ends), len(ends) + len(tenants))
        everyone += tenants
        ends += own[1]
    _latest[snapshot.nodes] = tree, now, kept
    expected = np.array(ends, dtype=np.float64)
    expected[expected + SLACK <= now] = np.nan
    expected[moving] = np.array([expected_end(everyone[place].pod, tree, now) for place in moving], dtype=np.float64)
    return everyone, expected


def _has_fixed_end(tenant: Tenant, now: float) -> bool:
    """One that stays as time passes, and is unknown once it has passed."""
    pod = tenant.pod
    started = pod.node and (pod.bound_at or pod.created) <= now
    return bool(started) and not (pod.deleting or pod.deadline or pod.marking.terms.job_deadline)
