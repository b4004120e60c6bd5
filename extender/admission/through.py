"""Lone pods that need no plan, and pods of other profiles: kube-scheduler picks their node, and Muster guards room."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from extender.admission.group import Rank
from extender.admission.queue import Queue
from extender.cache.cluster import Cache
from extender.cache.nodes import ABSENT
from extender.model.pod import Pod
from extender.placement.passing import open_nodes, scores


def needs_plan(pod: Pod) -> bool:
    """kube-scheduler checks neither devices nor, here, affinity and spread. A lone pod with any is a group of one."""
    if pod.group_gate or pod.marking.terms.awaits:
        return True
    return bool(
        pod.marking.group
        or pod.marking.fault
        or pod.marking.has_aims
        or pod.demand.selectors
        or pod.demand.wants_devices
    )


def rank_of(pod: Pod) -> Rank:
    return True, -pod.priority, pod.created, 2**63


class Through:
    def __init__(self, cache: Cache, queue: Queue) -> None:
        self._cache = cache
        self._queue = queue

    def own(self, pod: Pod, offered: Sequence[str]) -> list[str]:
        """kube-scheduler may know of a new or uncordoned node first. Groups in the queue have the first call on it."""
        nobody_waits = all(group.key == pod.group_key for group in self._queue.parked)
        return self._open(pod, offered, unknown=nobody_waits, own_rules=True)

    def foreign(self, pod: Pod, offered: Sequence[str]) -> list[str]:
        """Only reserved room turns it away. Nothing would wake it after a refusal that came of Muster's lag."""
        spoken_for = {tenant.node for tenant in self._cache.reservations.values()} | self._queue.kept.nodes()
        return self._open(pod, offered, unknown=True) or [name for name in offered if name not in spoken_for]

    def admits(self, pod: Pod, node: str) -> bool:
        return bool(self._open(pod, [node], unknown=False))

    def scores(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        snapshot = self._cache.snapshot([pod], fleeting=True)
        nodes = snapshot.nodes.indexes(offered)
        known, ranked = nodes != ABSENT, np.zeros(len(nodes), dtype=np.int64)
        ranked[known] = scores(snapshot, pod, nodes[known])
        listed: list[int] = ranked.tolist()
        return listed

    def _open(self, pod: Pod, offered: Sequence[str], unknown: bool, own_rules: bool = False) -> list[str]:
        snapshot = self._queue.kept.view([pod], rank_of(pod), fleeting=True)
        nodes = snapshot.nodes.indexes(offered)
        known, passed = nodes != ABSENT, np.full(len(nodes), unknown)
        passed[known] = open_nodes(snapshot, pod, nodes[known], own_rules)
        return list(compress(offered, passed.tolist()))
