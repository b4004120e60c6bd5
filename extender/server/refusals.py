"""The nodes that `filter` names as failed, chosen so that kube-scheduler's message stays the same.

kube-scheduler counts the failures in its sample into the pod's condition. The next sample differs, so the condition
changes, which wakes the pod, without end. Answering for every node keeps the counts still.
"""

from collections.abc import Sequence

import orjson
from cachetools import LRUCache

from extender.admission.core import Offer
from extender.cache.cluster import Cache
from extender.cache.nodes import NodeTable

SAMPLE_SIZE = 100  # kube-scheduler never offers a sample smaller than this
BRIEF_WAIT = 2  # most members are turned away no more often than this, and the long answer costs milliseconds
PODS_REMEMBERED = 50_000
HELD_BACK = "held back by Muster"


class Refusals:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._turned_away: LRUCache[str, int] = LRUCache(PODS_REMEMBERED)
        self._encoded: tuple[NodeTable, bytes] | None = None

    def of(self, uid: str, offer: Offer, offered: Sequence[str]) -> dict[str, str] | orjson.Fragment:
        reason = offer.reason.rstrip(".")
        if offer.passed or len(offered) < SAMPLE_SIZE:
            passed = set(offer.passed)
            return {name: reason for name in offered if name not in passed}
        self._turned_away[uid] = times = self._turned_away.get(uid, 0) + 1
        table = self._cache.table
        if len(table) < 2 or (times <= BRIEF_WAIT and not offer.lasting):
            return dict.fromkeys(offered, reason)
        if not self._encoded or self._encoded[0] is not table:
            self._encoded = table, orjson.dumps(dict.fromkeys(table.names[1:], HELD_BACK))[1:]
        head = {name: HELD_BACK for name in offered if name not in table.index} | {table.names[0]: reason}
        return orjson.Fragment(b"%b,%b" % (orjson.dumps(head)[:-1], self._encoded[1]))
