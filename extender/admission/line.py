"""The groups that are due for a search, in order."""

import heapq
from collections.abc import Iterator
from itertools import count

from extender.admission.group import Group, Rank


class Line:
    """A group keeps the place that it joined with, so one whose rank has changed must leave and join again."""

    def __init__(self) -> None:
        self._tickets: dict[Group, int] = {}
        self._heap: list[tuple[bool, Rank, int, Group]] = []  # may hold groups that have left since
        self._numbers = count()

    def __iter__(self) -> Iterator[Group]:
        return iter(self._tickets)

    def add(self, group: Group) -> None:
        """A group that is being planned again holds room meanwhile, so it does not wait its turn."""
        if group not in self._tickets:
            self._tickets[group] = next(self._numbers)
            heapq.heappush(self._heap, (group.plan is None, group.rank, self._tickets[group], group))

    def discard(self, group: Group) -> None:
        self._tickets.pop(group, None)

    def first(self) -> Group | None:
        while self._heap:
            _, _, ticket, group = self._heap[0]
            if self._tickets.get(group) == ticket:
                return group
            heapq.heappop(self._heap)
        return None
