"""Offers freed room to a long line of like groups one at a time, and only to those that could use it.

Otherwise each pod that ends would cost a search for every waiting group. The first that could use the room goes ahead
as a scout. If it starts, the next follows. If it is refused, they may differ in some other way, and all are called.
"""

import heapq
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from extender.admission.groups.group import Group, State
from extender.admission.queue.order import Rank, rank_of
from extender.admission.queue.unschedulable import Needs
from extender.admission.reservations.reservations import Reservations
from extender.cache.cluster import Cache
from extender.cache.ends import end_if_started, yields
from extender.cache.filing import unfile
from extender.cache.nodes import Ints
from extender.cache.snapshot import Snapshot
from extender.model.frozen import FrozenMap

FIRST_FEW, MOST_TOLD = 4, 32  # of one line and of all: so many have their reason kept true
CLOCK_SLACK = 0.001


class Likeness(NamedTuple):
    needs: Needs
    quorum: int
    queue: str


class _Entry(NamedTuple):
    rank: Rank
    length: float  # at least; 0 if it may use any reserved room
    group: Group


@dataclass(slots=True)
class _Line:
    entries: list[_Entry] = field(default_factory=list)  # by rank
    nodes: frozenset[str] = frozenset()  # where room has come free, while it is being offered
    scout: Group | None = None


class Waves:
    def __init__(self, cache: Cache, reservations: Reservations, binds: Callable[[Group, Rank, str], bool]) -> None:
        self.filed: dict[Group, tuple[Likeness, _Entry]] = {}
        self._cache = cache
        self._reservations = reservations
        self._binds = binds
        self._lines: dict[Likeness, _Line] = {}
        self._by_needs: dict[Needs, set[Likeness]] = {}
        self._rolling: dict[Likeness, _Line] = {}
        self._version: object = None  # for which the next two hold
        self._spare: Snapshot | None = None
        self._rooms: dict[object, tuple[bool, bool]] = {}

    def add(self, group: Group) -> None:
        """It was refused for room, and nothing else."""
        self.discard(group)
        pods, cache = group.standing.pending, self._cache
        key = Likeness(FrozenMap(Counter(p.demand.requests for p in pods)), group.standing.quorum, group.standing.queue)
        floating = all(map(yields, pods)) or any(pod.marking.terms.job_deadline for pod in pods)
        length = 0.0 if floating else end_if_started(pods, cache.queue_tree, cache.now) - cache.now
        self.filed[group] = key, _Entry(rank_of(group), length, group)
        line = self._lines[key] = self._lines.get(key) or self._rolling.get(key) or _Line()
        insort(line.entries, self.filed[group][1])
        self._by_needs.setdefault(key.needs, set()).add(key)

    def discard(self, group: Group) -> None:
        if filed := self.filed.pop(group, None):
            key, entries = filed[0], self._lines[filed[0]].entries
            del entries[bisect_left(entries, filed[1][:1])]
            if not entries:
                del self._lines[key]
                unfile(self._by_needs, [key.needs], key)

    def count(self, needs: Needs) -> int:
        return sum(len(self._lines[key].entries) for key in self._by_needs.get(needs, ()))

    def offer(self, needs: Needs, nodes: frozenset[str]) -> list[Group]:
        """Returns the first few of the lines that it goes to."""
        heads: list[tuple[int, Rank, Group]] = []
        for key in self._by_needs.get(needs, ()):
            line = self._rolling[key] = self._lines[key]
            line.nodes, line.scout = line.nodes | nodes, None
            heads += [(place, one.rank, one.group) for place, one in enumerate(line.entries[:FIRST_FEW])]
        return [group for _, _, group in heapq.nsmallest(MOST_TOLD, heads)]

    def due(self, is_active: Callable[[Group], bool]) -> Iterator[tuple[Group, frozenset[str]]]:
        """The groups to make active now, each with the nodes that it is woken for."""
        for key, line in list(self._rolling.items()):
            scout = line.scout
            if scout and (is_active(scout) or scout.state is State.SEARCHING):
                continue
            able = (group for group in self._able(key, line.entries, line.nodes) if group is not scout)
            if scout and scout.standing.pending and scout.state not in (State.GATHERING, State.COMMITTING):
                yield from ((group, line.nodes) for group in list(able))
            elif (following := next(able, None)) is not None:
                line.scout = following
                yield following, line.nodes
                continue
            line.nodes, line.scout = frozenset(), None
            del self._rolling[key]

    def passed_over(self, group: Group) -> None:
        """It was made active, but left without a search."""
        if group in self.filed and (line := self._rolling.get(self.filed[group][0])) and line.scout is group:
            line.scout = None

    def could_use(self, group: Group, nodes: frozenset[str]) -> bool:
        key, entry = self.filed[group]
        return any(self._able(key, [entry], nodes))

    def _able(self, key: Likeness, entries: Iterable[_Entry], nodes: frozenset[str]) -> Iterator[Group]:
        """It never leaves out one that would fit."""
        cache, waiting = self._cache, self._reservations.waiting
        fits, fits_beside_reserved = self._room_for(key, nodes)
        if not fits:
            return
        if fits_beside_reserved:
            yield from (entry.group for entry in entries)
            return
        longest, rest = (
            max(max(room.needed_at for room in waiting.values()) - cache.now + CLOCK_SLACK, 0.0),
            iter(entries),
        )
        for rank, length, group in rest:
            ahead = not all(keeper is not group and self._binds(keeper, rank, key.queue) for keeper in waiting)
            if ahead or length <= longest:
                yield group
            if not ahead:
                break
        yield from (entry.group for entry in rest if entry.length <= longest)

    def _room_for(self, key: Likeness, nodes: frozenset[str]) -> tuple[bool, bool]:
        """By count: in all, and outside reserved room. Lines of many queues ask the same."""
        cache, asked = self._cache, (key.needs, key.quorum, nodes)
        if (version := (cache.generation, self._reservations.revision)) != self._version:
            self._version, self._spare, self._rooms = version, None, {}
        if asked not in self._rooms:
            fits = any(cache.room(node, each) for node in nodes for each in key.needs) and _adds_up(cache.free, key)
            if fits and self._reservations.waiting:
                self._spare = self._spare or self._reservations.spare()
            self._rooms[asked] = fits, fits and (not self._spare or _adds_up(self._spare.free, key))
        return self._rooms[asked]


def _adds_up(free: Mapping[str, Ints], key: Likeness) -> bool:
    total = 0
    for requests, count in key.needs.items():
        if requests.keys() <= free.keys():
            room = np.minimum.reduce([free[resource] // amount for resource, amount in requests.items()])
            total += min(int(room.clip(0, count).sum()), count)
    return total >= key.quorum
