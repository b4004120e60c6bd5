"""The nodes that `filter` names as failed, chosen so that kube-scheduler's message stays the same.

kube-scheduler counts the failures in its sample into the pod's condition. The next sample differs, so the condition
changes, which wakes the pod, without end. Naming a fixed number of nodes, with all that it might fail among them, keeps
the counts still. Each name costs it time on every turn, so all nodes are named only if the message moves even so.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson
from cachetools import LRUCache

from extender.admission.status.wording import LEAD_IN
from extender.admission.verbs import Offer
from extender.cache.cluster import Cache
from extender.cache.nodes import Mask, NodeTable
from extender.model.pod import Demand, Pod
from extender.placement.passing import open_nodes

SAMPLE_SIZE = 100  # kube-scheduler never offers a sample smaller than this
STEP = 64  # the number of names is a multiple of this, with some to spare for nodes that fill later
MOST_CHANGES = 5  # for one reason: the first message, and a few from the two caches' lag
PODS_REMEMBERED = 50_000
HELD_BACK = "node(s) held back by Muster"


@dataclass(slots=True)
class _Told:
    reason: str
    message: str  # of the pod's condition, at its last turn
    changes: int = 0
    names: int = 0


@dataclass(slots=True)
class _Closed:
    """The nodes that kube-scheduler is likely to fail for some demand. The first node carries the reason instead."""

    revision: int
    nodes: NodeTable
    mask: Mask
    count: int
    encoded: dict[int, bytes]  # by the number of names


class Refusals:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._told: LRUCache[str, _Told] = LRUCache(PODS_REMEMBERED)
        self._closed: LRUCache[Demand, _Closed] = LRUCache(64)

    def of(self, pod: Pod, offer: Offer, offered: Sequence[str]) -> dict[str, str] | orjson.Fragment:
        reason, names = offer.reason.rstrip("."), self._cache.table.names
        reason = LEAD_IN + reason if reason.startswith(("group ", "pod ")) else reason
        if offer.passed or len(offered) < SAMPLE_SIZE or len(names) < 2:
            self._told.pop(pod.uid, None)
            if len(offer.passed) == len(offered):
                return {}
            passed = set(offer.passed)
            return {name: reason for name in offered if name not in passed}
        closed = self._closed_for(pod)
        wanted = self._names_for(pod, reason, closed)
        if wanted not in closed.encoded:
            closed_first = 1 + np.argsort(~closed.mask, kind="stable")[:wanted]
            closed.encoded[wanted] = orjson.dumps({names[index]: HELD_BACK for index in closed_first.tolist()})
        return orjson.Fragment(b"%b,%b" % (orjson.dumps({names[0]: reason})[:-1], closed.encoded[wanted][1:]))

    def _closed_for(self, pod: Pod) -> _Closed:
        closed = self._closed.get(pod.demand)
        if closed is None or closed.revision != self._cache.revision:
            snapshot = self._cache.snapshot([pod], fleeting=True)
            mask = ~open_nodes(snapshot, pod, np.arange(1, len(snapshot.nodes)), own_rules=True)
            same = closed and closed.nodes is snapshot.nodes and np.array_equal(closed.mask, mask)
            encoded = closed.encoded if closed and same else {}
            closed = _Closed(self._cache.revision, snapshot.nodes, mask, int(mask.sum()), encoded)
            self._closed[pod.demand] = closed
        return closed

    def _names_for(self, pod: Pod, reason: str, closed: _Closed) -> int:
        told = self._told.get(pod.uid)
        if told is None or told.reason != reason:
            told = self._told[pod.uid] = _Told(reason, pod.refusal)
        told.changes += pod.refusal != told.message
        told.message = pod.refusal
        if told.changes > MOST_CHANGES:
            return len(closed.mask)
        if closed.count >= told.names:
            told.names = STEP * math.ceil((1.25 * closed.count + STEP / 2) / STEP)
        return told.names
