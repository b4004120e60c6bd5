"""Which searches run now. Hard ones take turns in the background, so that they never hold up easy ones.

Nobody can tell beforehand how hard a search is. So it starts in the quick lane, where the queue's order holds, and
starts again in a slower one if it outlasts its time slice. Each lane runs one search at a time.
"""

import math
from collections import OrderedDict

from cachetools import LRUCache

from extender.admission.groups.group import Group, Lane
from extender.admission.queue.active import ActiveQueue

# In seconds of processor time. A namespace that has used up its credit gets the shortest slice.
SHORTEST_SLICE, LONGEST_SLICE, MEDIUM_SLICE = 0.025, 0.5, 1.0
CREDIT_A_SECOND = 0.2


class Lanes:
    def __init__(self, search_budget: float) -> None:
        self._search_budget = search_budget
        self._waiting: dict[Lane, OrderedDict[str, ActiveQueue]] = {
            Lane.MEDIUM: OrderedDict(),
            Lane.LONG: OrderedDict(),
        }
        self._repaid_at: LRUCache[str, float] = LRUCache(10_000)  # by namespace: when its credit is whole again

    def __bool__(self) -> bool:
        return any(self._waiting.values())

    def add(self, group: Group) -> None:
        self._waiting[group.lane].setdefault(group.key.namespace, ActiveQueue()).add(group)

    def discard(self, group: Group) -> None:
        for queues in self._waiting.values():
            if queue := queues.get(group.key.namespace):
                queue.discard(group)
                if not queue:
                    del queues[group.key.namespace]

    def take_turn(self, lane: Lane) -> Group | None:
        """Namespaces take turns, so that one with many hard groups delays another's by one search."""
        for namespace, queue in self._waiting[lane].items():
            self._waiting[lane].move_to_end(namespace)
            group = queue.first()
            queue.took_turn()
            return group
        return None

    def time_slice(self, group: Group, lane: Lane, now: float) -> float:
        if lane is not Lane.QUICK:
            return MEDIUM_SLICE if lane is Lane.MEDIUM else math.inf
        return max(LONGEST_SLICE - self._debt(group, now), SHORTEST_SLICE)

    def charge(self, group: Group, seconds: float, now: float) -> None:
        """For a search in the quick lane."""
        if seconds > SHORTEST_SLICE:
            debt = min(self._debt(group, now) + seconds - SHORTEST_SLICE, 2 * LONGEST_SLICE)
            self._repaid_at[group.key.namespace] = now + debt / CREDIT_A_SECOND

    def after(self, lane: Lane) -> Lane:
        """For a search that was interrupted there."""
        return Lane.MEDIUM if lane is Lane.QUICK and self._search_budget > MEDIUM_SLICE else Lane.LONG

    def next_time(self, seconds: float, decided: bool) -> Lane:
        """For a group whose search has ended after this long."""
        return Lane.LONG if seconds > MEDIUM_SLICE or (not decided and seconds > SHORTEST_SLICE) else Lane.QUICK

    def _debt(self, group: Group, now: float) -> float:
        return max(self._repaid_at.get(group.key.namespace, now) - now, 0.0) * CREDIT_A_SECOND
