"""Lone pods that need no plan, and pods of other profiles: kube-scheduler picks their node, and Muster guards room."""

from collections.abc import Sequence

import numpy as np

from extender.admission.group import Rank
from extender.admission.queue import Queue
from extender.cache.cluster import Cache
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
        snapshot = self._queue.view([pod], rank_of(pod))
        mask, index = open_nodes(snapshot, pod, own_rules=True).tolist(), snapshot.nodes.index
        nobody_waits = all(group.key == pod.group_key for group in self._queue.parked)
        return [name for name in offered if (mask[index[name]] if name in index else nobody_waits)]

    def foreign(self, pod: Pod, offered: Sequence[str]) -> list[str]:
        """Only reserved room turns it away. Nothing would wake it after a refusal that came of Muster's lag."""
        spoken_for = {tenant.node for tenant in self._cache.reservations.values()} | self._queue.kept_nodes()
        return self._open(pod, offered, unknown=True) or [name for name in offered if name not in spoken_for]

    def admits(self, pod: Pod, node: str) -> bool:
        return bool(self._open(pod, [node], unknown=False))

    def scores(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        snapshot = self._cache.snapshot([pod])
        nodes = np.array([snapshot.nodes.index.get(name, -1) for name in offered], dtype=np.int64)
        ranked = np.zeros(len(nodes), dtype=np.int64)
        ranked[nodes >= 0] = scores(snapshot, pod, nodes[nodes >= 0])
        return list(map(int, ranked.tolist()))

    def _open(self, pod: Pod, offered: Sequence[str], unknown: bool) -> list[str]:
        snapshot = self._queue.view([pod], rank_of(pod))
        mask, index = open_nodes(snapshot, pod).tolist(), snapshot.nodes.index
        return [name for name in offered if (mask[index[name]] if name in index else unknown)]
