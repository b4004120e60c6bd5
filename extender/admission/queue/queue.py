"""Where each waiting group stands: due for a search, backing off, or refused until something changes."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from extender.admission.groups.group import Group, Lane, State
from extender.admission.queue.fair import FairQueue, fair_first, fair_key
from extender.admission.queue.lanes import Lanes
from extender.admission.queue.node_changes import NodeWatchers, StaleReasons
from extender.admission.queue.order import Rank, handicap, rank_of
from extender.admission.queue.rests import Rests
from extender.admission.queue.starvation import Starvation
from extender.admission.queue.unschedulable import Unschedulable, refused_as
from extender.admission.queue.waves import Waves
from extender.admission.quota.limited import Limited
from extender.admission.quota.shares import Shares
from extender.admission.quota.usage import UsageMeter
from extender.admission.reservations.reservations import Kind, Reservations, frees_room
from extender.admission.settings import Settings
from extender.admission.timers import Timers
from extender.cache.changes import Changes
from extender.cache.cluster import Cache
from extender.cache.ends import end_of
from extender.cache.snapshot import Snapshot
from extender.model.placement import Request, Verdict
from extender.model.pod import GroupKey, Pod
from extender.model.queue import Order
from extender.placement.room.reserving import Reservation

REVIEW_EVERY = 10.0


class Queue:
    def __init__(self, cache: Cache, settings: Settings) -> None:
        self._cache = cache
        self.settings = settings
        self.revision = 0  # rises when a group is refused, or leaves
        cache.set_queue_per_namespace(settings.queue_per_namespace)
        self.meter = UsageMeter(cache, settings.usage_half_life)
        self.shares = Shares(cache, self.meter, settings.share_step)
        self.limited = Limited(cache)
        self.active = FairQueue(cache, self.shares)  # for the quick lane
        self.lanes = Lanes(settings.search_budget)
        self.backoff: Timers[Group] = Timers()  # also for a refused group whose vetoes will expire
        self.unschedulable = Unschedulable(cache)
        self.stale = StaleReasons()
        self.starvation = Starvation(settings.reserve_after, partial(fair_first, cache, self.shares), settings.keep_for)
        self.reservations = Reservations(cache)
        self.rests = Rests()
        self.reopenings: Timers[str] = Timers()  # of nodes under maintenance
        self._waves = Waves(cache, self.reservations, self._binds)
        self._node_watchers = NodeWatchers(cache)
        self._note_windows(cache.nodes, 0.0)
        self._freed_for: dict[Group, frozenset[str]] = {}  # refused, and active only for the room freed on these nodes
        self._given: set[Group] = set()  # or for quota that has come free
        self._told: set[Group] = set()  # or only so that their reason stays true
        self._reviewed = -1  # the cache's generation
        self._next_review, self._passing = 0.0, set[tuple[str, str]]()

    def order(self, groups: Iterable[Group]) -> Callable[[Group], tuple[Any, ...]]:
        """A key that sorts these groups."""
        return fair_key(groups, self._cache, self.shares)

    def queue_of(self, pod: Pod) -> str:
        return self._cache.queue_tree.home(pod.account).queue

    def add(self, group: Group) -> None:
        (self.active if group.lane is Lane.QUICK else self.lanes).add(group)

    def remove(self, group: Group) -> None:
        self.revision += 1
        self.active.discard(group)
        self.lanes.discard(group)
        self._freed_for.pop(group, None)
        self.unschedulable.discard(group)
        self._node_watchers.discard(group)
        self.stale.discard(group)
        self.limited.discard(group)
        self._given.discard(group)
        self._told.discard(group)
        self._waves.discard(group)
        self.rests.timers.cancel(group)

    def searching(self, group: Group, request: Request) -> None:
        """It counts as refused from now, so that no change falls between the snapshot and the refusal."""
        self.remove(group)
        self.unschedulable.add(group, request.pods)
        self._node_watchers.add(group, request)

    def refused(self, group: Group) -> None:
        """Its search has found no room."""
        self.revision += 1
        plain = refused_as(group, Verdict.WAITING) and group.lane is Lane.QUICK and not group.standing.missing
        if plain and group.outcome and not group.outcome.over:
            self._waves.add(group)

    def call_next(self) -> None:
        """Make active those whose turn it is for room that has come free."""
        for group, nodes in self._waves.due(self._freed_for.__contains__):
            self._wake_for(group, nodes)

    def rank_of_pod(self, pod: Pod) -> Rank:
        rank = rank_of(pod)
        return rank._replace(since=rank.since + self.handicap([pod]))

    def handicap(self, pods: Sequence[Pod]) -> float:
        short_first = self.settings.order is Order.SHORT_FIRST
        return handicap(pods, self._cache.queue_tree, self._cache.now) if short_first and pods else 0.0

    def _wake_for(self, group: Group, nodes: frozenset[str]) -> None:
        self._freed_for[group] = self._freed_for[group] | nodes if group in self._freed_for else nodes
        self.active.add(group)

    def first(self) -> Group | None:
        """Freed room calls up a whole backlog. Once it is taken again, the rest stay refused without a search."""
        self.call_next()
        while (group := self.active.first()) and (group in self._freed_for or group in self._given):
            if self.limited.is_over(group):
                idle = [
                    other for other in self.limited.alike(group) if other in self._freed_for or other in self._given
                ]
            elif group in self._given:
                break
            elif self.unschedulable.has_room(group, nodes := self._freed_for[group]):
                if group in self._told or group not in self._waves.filed or self._waves.could_use(group, nodes):
                    break
                idle = [group]
            else:
                alike = (one for one in self.unschedulable.alike(group) if one not in self._given)
                idle = [other for other in alike if other in self._freed_for and self._freed_for[other] <= nodes]
            for other in idle:
                self.active.discard(other)
                self._freed_for.pop(other, None)
                self._given.discard(other)
                self._told.discard(other)
                self._waves.passed_over(other)
            self.call_next()
        return group

    def asks_for_room(self) -> bool:
        """Whether the next search ends all rests."""
        first = self.first()
        return bool(
            self.lanes or (first and (first not in self.reservations.waiting or first in self.rests.found_place))
        )

    def must_ask_again(self, group: Group, found: bool) -> bool:
        """Its search has ended. If that began with no end to the rests, it may have borrowed on an outdated start."""
        asked = group not in self.reservations.waiting or group in self.rests.found_place
        self.rests.found_place.discard(group)
        if asked or not (found and self.rests.under_way):
            return False
        self.rests.found_place.add(group)
        return True

    def contested(self, group: Group) -> frozenset[str]:
        """If it goes out of turn: the nodes that a group of a higher class, or of a queue ahead, has yet to look at."""
        rank = rank_of(group)

        def goes_first(other: Group) -> bool:
            if other.standing.queue == group.standing.queue or other.standing.missing or group.standing.missing:
                return rank_of(other).outclasses(rank)
            return self.shares.is_ahead(other.standing.queue, group.standing.queue)

        ahead = [] if group is self.active.head() else list(filter(goes_first, self.active))
        if all(other in self._freed_for and other not in self._given for other in ahead):
            return frozenset[str]().union(*{self._freed_for[other] for other in ahead})
        return frozenset(self._cache.nodes)

    def view(self, pods: list[Pod], rank: Rank, every_claim: bool = False, fleeting: bool = False) -> Snapshot:
        """The cluster as pods of this rank may use it. The last two are as for `Cache.snapshot`."""
        ours = pods[0].scheduler in self.settings.scheduler_names or self.settings.plan_every_pod
        queue = self.queue_of(pods[0]) if ours else None
        return self.reservations.view(pods, lambda other: self._binds(other, rank, queue), every_claim, fleeting)

    def reserved_against(self, group: Group) -> tuple[tuple[GroupKey, Reservation], ...]:
        rank, queue, waiting = rank_of(group), group.standing.queue, self.reservations.waiting.items()
        return tuple((one.key, room) for one, room in waiting if one.key != group.key and self._binds(one, rank, queue))

    def _binds(self, waiting: Group, rank: Rank, queue: str | None) -> bool:
        """Whether others must keep out of its reserved room. Between queues, priority counts for nothing."""
        if queue in (None, waiting.standing.queue):
            own, paid = rank_of(waiting), self.reservations.of(Kind.WAITING, waiting).paid
            # A victim of the same priority is older than its preemptor, and would come back first.
            return own.reserves_against(rank) or (paid and own.minus_priority == rank.minus_priority)
        sure = waiting.standing.missing or self.reservations.of(Kind.WAITING, waiting).paid
        return bool(sure) or not self.shares.is_ahead(queue or "", waiting.standing.queue)

    @property
    def next_review(self) -> float:
        due = self._cache.books.in_use and self.reservations.waiting and self._reviewed != self._cache.generation
        return self._next_review if due else math.inf

    def review_order(self, now: float) -> list[Group]:
        """Shares drift, and with them whom reserved room is for and who may take it. Returns groups to search again."""
        if now < self.next_review:
            return []
        self._next_review, self._reviewed, waiting = (
            now + max(REVIEW_EVERY, self.settings.share_step),
            self._cache.generation,
            self.reservations.waiting,
        )
        queues, keepers = ({group.standing.queue for group in some} for some in (self.unschedulable, waiting))
        before, self._passing = self._passing, {(q, k) for q in queues for k in keepers if self.shares.is_ahead(q, k)}
        passed = {keeper for _, keeper in self._passing - before}
        self.reservations.offer_again(
            t for g, one in waiting.items() if g.standing.queue in passed for t in one.tenants
        )
        return self.starvation.choose_again()

    def reserve(self, group: Group, reservation: Reservation) -> None:
        """For a group that waits."""
        before = self.reservations.of(Kind.WAITING, group)
        if not reservation:
            self.rests.forget(group)
        if not (before or reservation):
            return
        self.reservations.put(Kind.WAITING, group, reservation)
        if frees_room(before, reservation):
            # Those that it has overtaken there must look elsewhere now, not once their victims have ended.
            taken = {tenant.node for tenant in reservation.tenants}
            behind = (
                one
                for g, one in self.reservations.waiting.items()
                if g is not group and self._binds(group, rank_of(g), g.standing.queue)
            )
            self.reservations.offer_again([t for one in behind for t in one.tenants if t.node in taken])

    def helped_by(self, changes: Changes, now: float = 0.0) -> set[Group]:
        """Those to queue again. One that only freed room could help is made active here, for while that room lasts."""
        helped = self.unschedulable.helped_by(changes) | self._given_quota(changes, now)
        if changes.nodes_before:
            could_fit, outdated = self._node_watchers.affected_by(changes.nodes_before)
            self.stale.add(outdated, now)
            self._note_windows(changes.nodes_before, now)
            waiting = self.reservations.waiting.items()
            helped |= could_fit | {g for g, one in waiting if any(t.node in changes.nodes_before for t in one.tenants)}
        elif changes.nodes:
            helped.update(self.unschedulable)
        if not changes.freed:
            return helped
        reserved, gone = dict[str, list[Counter[str]]](), self._ends_of_those_gone(changes)
        for group, room in self.reservations.waiting.items():
            shared: dict[str, Counter[str]] = {}
            for tenant in (tenant for tenant in room.tenants if tenant.node in changes.freed):
                shared.setdefault(tenant.node, Counter()).update(tenant.pod.demand.requests)
            for node, amounts in shared.items():
                reserved.setdefault(node, []).append(amounts)
            on_time = room.known and now < room.needed_at and all(end is not None and end <= now + 2 for end in gone)
            nearer = group in self.unschedulable and (shared or (room.known and gone)) and not on_time
            if nearer and not self.rests.puts_off(group, now):
                helped.add(group)  # its start may have come nearer, which ends the lending of its room
        for needs, groups, nodes in self.unschedulable.gaining(changes.freed, reserved):
            first_few = self._waves.offer(needs, nodes)
            for group in first_few if self.settings.with_reasons else ():
                self._told.add(group)
                self._wake_for(group, nodes)
            all_in_lines = self._waves.count(needs) == len(groups)
            for group in () if all_in_lines else groups.difference(self._waves.filed, helped, self._given):
                if not (refused_as(group, Verdict.NEVER_FITS) or self.limited.is_over(group)):
                    helped.add(group)
        return helped

    def _ends_of_those_gone(self, changes: Changes) -> list[float | None]:
        cache, gone = self._cache, []
        for pod in (pod for pod in changes.neighbours if pod.node) if self.reservations.waiting else ():
            if pod.uid not in cache.pods or not cache.pods[pod.uid].occupies:
                gone.append(end_of(replace(pod, deleting=False) if pod.deleting else pod, cache.queue_tree, cache.now))
        return gone

    def _note_windows(self, names: Iterable[str], now: float) -> None:
        for name in names:
            node = self._cache.nodes.get(name)
            if node and node.window and now < node.window[1] < math.inf:
                self.reopenings.set(name, node.window[1])

    def reopened(self, now: float) -> list[Group]:
        """The groups to search again, if a node's maintenance has just ended."""
        return list(self.unschedulable) if list(self.reopenings.expired(now)) else []

    def _given_quota(self, changes: Changes, now: float) -> set[Group]:
        """As `helped_by`. A node or a pool changes what pods are charged, and what is guaranteed."""
        if changes.nodes or changes.catalog or changes.claims:
            given, outdated = {group for group in self.limited if not self.limited.is_over(group)}, set[Group]()
        else:
            given, outdated = self.limited.affected_by(changes.neighbours) if changes.freed else (set(), set())
        self.stale.add(outdated, now)
        quick = {group for group in given if group.state is State.REFUSED and group.lane is Lane.QUICK}
        self._given |= quick
        for group in quick:
            self.active.add(group)
        return given - quick
