"""Deadlines by key. The time is always passed in."""

import heapq
import math
from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class Timers(Generic[K]):
    def __init__(self) -> None:
        self._at: dict[K, float] = {}
        self._heap: list[tuple[float, int, K]] = []  # may hold entries that were moved or cancelled since
        self._order = count()

    def __contains__(self, key: K) -> bool:
        return key in self._at

    def set(self, key: K, at: float) -> None:
        if self._at.get(key) != at:
            self._at[key] = at
            heapq.heappush(self._heap, (at, next(self._order), key))

    def cancel(self, key: K) -> None:
        self._at.pop(key, None)

    def next(self) -> float:
        if not self._heap:
            return math.inf
        while self._heap and self._at.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def expired(self, now: float) -> Iterable[K]:
        return self._due(now) if self._heap and self._heap[0][0] <= now else ()  # every step asks, of twenty of these

    def _due(self, now: float) -> Iterator[K]:
        while self.next() <= now:
            key = heapq.heappop(self._heap)[2]
            del self._at[key]
            yield key
