"""The names of release 0.1.0 that need code, each in terms of today's rooms."""

from abc import ABCMeta
from collections import ChainMap, Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast, get_args

from extender.admission.binding import pass_through, plans
from extender.admission.binding.barrier import Barrier
from extender.admission.binding.marks import Marks
from extender.admission.cycle import Cycle
from extender.admission.effects import Effect
from extender.admission.groups.group import Group, Lane, Plan
from extender.admission.groups.membership import Membership
from extender.admission.groups.roster import Roster
from extender.admission.planning.check import AdmissionCheck, Source
from extender.admission.planning.job import Job
from extender.admission.planning.results import GaveWay, Placed, Preempts, Refused, SearchResult
from extender.admission.planning.searches import job_for
from extender.admission.queue import order, queue
from extender.admission.queue.unschedulable import Unschedulable
from extender.admission.reservations.expected import ExpectedMembers
from extender.admission.reservations.reservations import Kind, Reservations
from extender.admission.settings import DEFAULT_LEVELS, Settings
from extender.admission.verbs import ExtenderVerbs
from extender.cache.changes import Changes
from extender.cache.cluster import Cache
from extender.cache.snapshot import Snapshot
from extender.cache.volumes import Volumes, VolumeTie
from extender.client import get_json
from extender.kube.pages import decode_whole
from extender.model.disruption import DisruptionBudget
from extender.model.json import Json
from extender.model.placement import Member, Outcome, Request, Tenant, Verdict
from extender.model.pod import GroupKey, Pod
from extender.placement.budget import Budget, Undecided
from extender.placement.problem import topology
from extender.placement.problem.problem import Problem
from extender.placement.problem.supply import suits
from extender.placement.room import preemption
from extender.placement.room import victims as victim_sets
from extender.placement.room.choice import Preemption
from extender.placement.room.policy import LowerPriority
from extender.placement.room.reserving import Reservation
from extender.placement.search import search

_NO_ROOM = Reservation()
GROUPS_AT_A_TIME = 200


class Lifecycle(Cycle):
    job = property(lambda self: self.searches.jobs.get(Lane.QUICK))
    first_in_line = property(lambda self: self.queue.starvation)
    preempting = property(lambda self: self.preemptions)
    thwarted = property(lambda self: self.retries)
    sweeper = property(lambda self: self.claim_cleanup)
    timers = property(lambda self: self.gathering.timers)

    def __init__(self, cache: Cache, settings: Settings, effects: list[Effect], groups: dict[GroupKey, Group]) -> None:
        super().__init__(cache, settings, effects, groups)
        self.plans.__class__ = Plans
        self.holds = Holds(cache, self.expected, groups)

    def retry_helped(self, now: float) -> None:
        self.wake_helped(now)

    def tick(self, now: float) -> None:
        self.end_timeouts(now)

    def veto(self, group: Group, pod: Pod, offered: Sequence[str], now: float) -> None:
        self.gathering.veto(group, pod, offered, now)

    def arrived(self, group: Group, uid: str, now: float) -> None:
        self.gathering.arrived(group, uid, now)

    def commit_alone(self, group: Group, tenant: Tenant, now: float) -> None:
        self.committer.commit_alone(group, tenant, now)

    def allocated(self, group: Group, error: str, now: float) -> None:
        self.committer.allocated(group, error, now)

    def bound(self, group: Group, uid: str, error: str, now: float) -> None:
        self.committer.bound(group, uid, error, now)

    def evicted(self, group: Group | None, refusals: Mapping[str, str], now: float) -> None:
        self.evictor.evicted(group, refusals, now)


class Enrolment(Membership):
    def __init__(
        self, cache: Cache, settings: Settings, effects: list[Effect], groups: dict[GroupKey, Group], life: Cycle
    ) -> None:
        self.__dict__ = vars(life.members)
        self._life, self.herd = life, life.backlog

    def observed(self, uid: str, pod: Pod | None, now: float) -> None:  # type: ignore[override]
        super().observed(uid, pod)
        self._life.enrol(uid, now)

    def enrol(self, uid: str, now: float) -> None:  # type: ignore[override]
        self._life.enrol(uid, now)

    def catch_up(self, now: float) -> None:
        self._life.catch_up(now)


class Verbs(ExtenderVerbs):
    def __init__(self, cache: Cache, settings: Settings, life: Cycle, members: Enrolment) -> None:
        super().__init__(cache, settings, life)


class Queue(queue.Queue):
    def __init__(self, cache: Cache, search_budget: float, levels: tuple[str, ...] = DEFAULT_LEVELS) -> None:
        super().__init__(cache, Settings(search_budget=search_budget, topology_levels=levels))


class Parked(Unschedulable):
    def __init__(self, cache: Cache, of: Unschedulable | None = None) -> None:
        self.__dict__ = vars(of or Unschedulable(cache))

    def helped_by(self, changes: Changes) -> set[Group]:
        return set(self) if changes.nodes else super().helped_by(changes)


class KeptRoom:
    by_group = property(lambda self: self._queue.reservations.waiting)
    now = property(
        lambda self: self._queue.reservations.now, lambda self, now: setattr(self._queue.reservations, "now", now)
    )

    def __init__(self, cache: Cache, of: queue.Queue | None = None) -> None:
        self._queue = of or queue.Queue(cache, Settings())

    def view(self, pods: list[Pod], rank: order.Rank, every_claim: bool = False, fleeting: bool = False) -> Snapshot:
        return self._queue.view(pods, order.Rank(*rank), every_claim, fleeting)

    def keep(self, group: Group, kept: Reservation) -> None:
        self._queue.reserve(group, kept)

    def nodes(self) -> set[str]:
        return {tenant.node for kept in self.by_group.values() for tenant in kept.tenants}


class Holds:
    """It knows groups by their keys."""

    def __init__(
        self, cache: Cache, of: ExpectedMembers | None = None, groups: Mapping[GroupKey, Group] | None = None
    ) -> None:
        self._expected = of or ExpectedMembers(cache, Reservations(cache))
        self._groups = ChainMap({}, cast(dict[GroupKey, Group], {} if groups is None else groups))
        timers = self._expected.timers
        self.timers = SimpleNamespace(next=timers.next, expired=lambda now: (one.key for one in timers.expired(now)))

    def review(self, key: GroupKey, members: Collection[Pod], now: float) -> None:
        group = self._groups.setdefault(key, Group(Roster(key), 0))
        group.roster.members = {pod.uid: pod for pod in members}
        self._expected.review(group, now)

    def mismatch(self, pods: Sequence[Pod]) -> str:
        return self._expected.mismatch(pods)

    def recorded(self, tenants: Collection[Tenant], stand_ins: Sequence[Tenant], now: float) -> tuple[Tenant, ...]:
        return self._expected.recorded(tenants, stand_ins, now)


class Plans(plans.Plans):
    held = property(lambda self: self.in_force)

    def __init__(self, cache: Cache, barrier: Barrier, marks: Marks, instance: str) -> None:
        own = queue.Queue(cache, Settings())
        super().__init__(cache, own.reservations, AdmissionCheck(cache, own), barrier, marks, instance)

    def hold(self, group: Group, tenants: Sequence[Tenant], now: float) -> Plan:
        return self.adopt(group, tenants, now)

    def release(self, stand_ins: Iterable[str]) -> None:
        for uid in stand_ins:
            self._cache.release(uid)
            for group in self.in_force:
                self._reservations.release(Kind.PLAN, group, [uid])

    def let_go(self, uid: str, why: str) -> None:
        self.release([uid])
        self._unsteer(uid, why)


class Through(pass_through.PassThrough):
    def admits(self, pod: Pod, node: str) -> bool:
        return AdmissionCheck(self._cache, self._queue).admits([Tenant(pod, node)], rank_of(pod), Source.SCHEDULER)


class Result(metaclass=ABCMeta):  # noqa: B024  so that today's results count as instances
    outcome = kept = victims = gives_way = None

    def __new__(
        cls,
        outcome: Outcome,
        kept: Reservation = _NO_ROOM,
        victims: tuple[Tenant, ...] | None = None,
        gives_way: bool = False,
    ) -> Any:
        if outcome.verdict is Verdict.PLACED or gives_way:
            return GaveWay(outcome) if gives_way else Placed(outcome)
        return Refused(outcome, kept) if victims is None else Preempts(outcome, kept, victims)


for _kind in get_args(SearchResult):
    Result.register(_kind)


class Rights(preemption.Rights):
    """`today` is for `dataclasses.replace`, which passes the fields by their present names."""

    def __init__(
        self,
        priority: int | None = None,
        sizes: Mapping[GroupKey, int] | None = None,
        budgets: Sequence[DisruptionBudget] = (),
        evicted: frozenset[str] = frozenset(),
        **today: Any,
    ) -> None:
        given: dict[str, Any] = {} if priority is None else {"policy": LowerPriority(priority)}
        super().__init__(**today | given, sizes=sizes or {}, budgets=budgets, evicted=evicted)


class Lot(victim_sets.VictimSet):
    priority = property(lambda self: self.tier)

    def __init__(
        self,
        tenants: tuple[Tenant, ...],
        priority: int | None = None,
        budgets: Counter[DisruptionBudget] | None = None,
        **today: Any,
    ) -> None:
        given: dict[str, Any] = {} if priority is None else {"tier": priority}
        super().__init__(tenants, **today | given, budgets=budgets or Counter())


def preempt(snapshot: Snapshot, request: Request, rights: Rights, budget: Budget) -> Preemption | None:
    with suppress(Undecided):
        return preemption.choose_victims(snapshot, request, rights, budget)
    return None


def lots_below(
    priority: int, tenants: Iterable[Tenant], sizes: Mapping[GroupKey, int], budgets: Sequence[DisruptionBudget]
) -> list[Lot]:
    found = victim_sets.victim_sets(LowerPriority(priority), tenants, sizes, budgets)
    return [Lot(one.tenants, one.tier, one.budgets) for one in found]


def in_the_way_of(request: Request, snapshot: Snapshot, priority: int) -> set[str]:
    lower = {
        node: tuple(t for t in tenants if t.pod.priority < priority or t.pod.marking.group is not None)
        for node, tenants in snapshot.tenants.items()
    }
    return victim_sets.in_the_way_of(request, replace(snapshot, tenants=lower))


def place_alone(snapshot: Snapshot, pod: Pod) -> Tenant | None:
    return next(iter(search(snapshot, Request((Member(pod),), 1), Budget(), with_reason=False).tenants), None)


def add_topology(problem: Problem, request: Request) -> None:
    topology.add_topology(problem, replace(Cache().snapshot([]), nodes=problem.nodes), request)


def rank_of(pod: Pod) -> order.Rank:
    return order.rank_of(pod)


def decode_pod(data: bytes) -> Json:
    pod = decode_whole(data)
    pod.get("metadata", {}).pop("managedFields", None)
    return {part: pod[part] for part in ("metadata", "spec", "status") if part in pod}


def ask(server: str, path: str, expected: str) -> Json:
    return get_json(server, path, expected)


# Members of today's classes; see `table.MEMBERS`.

rank = property(order.rank_of)
kept_room = property(lambda self: KeptRoom(self._cache, self))
parked = property(lambda self: Parked(self._cache, self.unschedulable))
outcome = property(lambda self: Outcome(Verdict.UNDECIDED))
kept = property(lambda self: getattr(self, "reservation", _NO_ROOM))
victims = property(lambda self: None)
gives_way = property(lambda self: isinstance(self, GaveWay))


def wording(self: Group, reason: str) -> str:
    further = self.standing.started and reason.startswith("needs")
    return f"{self.roster.subject}{' has started, and for further members it' * further} {reason}"


def start(
    self: queue.Queue,
    group: Group,
    places: int = 0,
    rights: Rights | None = None,
    contested: frozenset[str] = frozenset(),
) -> Job:
    return job_for(group, self, places, rights, contested)


def ties(self: Volumes, pods: list[Pod]) -> dict[str, VolumeTie]:
    """With the places where each unbound claim could get a volume, were it the only one."""
    volumes = self.copy()
    found = volumes.fixed_ties(pods)
    for pod, claim in ((one, own) for one in pods for own in volumes.claims_of(one) if volumes.has_choice(own)):
        storage, tie = volumes.classes[claim.storage_class], found[pod.uid]
        reaches = [one.reach for one in volumes.free.get(storage.name, ()) if suits(one, claim)]
        reaches += [storage.reach] * storage.provisions
        if not reaches:
            found[pod.uid] = tie._replace(missing=tie.missing or f"a free PersistentVolume of class {storage.name}")
        elif all(reaches):
            found[pod.uid] = tie._replace(reach=(*tie.reach, tuple(term for reach in reaches for term in reach[0])))
    return found
