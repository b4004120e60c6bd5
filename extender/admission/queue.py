"""Who is searched for next, who keeps freed room, and which refused groups a change could help."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import TypeVar

from extender.admission.group import Group, Rank, State
from extender.admission.job import Job
from extender.admission.line import Line
from extender.admission.settings import DEFAULT_LEVELS
from extender.cache.cluster import Cache, Changes
from extender.cache.snapshot import Snapshot
from extender.model.constraints import PodSelector
from extender.model.dra import ClaimKey
from extender.model.frozen import Amounts
from extender.model.placement import Request, Tenant, Verdict
from extender.model.pod import Pod
from extender.placement.keeping import Kept
from extender.placement.preemption import Rights
from extender.selectors.labels import selects_pod

K = TypeVar("K")


class Queue:
    def __init__(self, cache: Cache, search_budget: float, levels: tuple[str, ...] = DEFAULT_LEVELS) -> None:
        self.now = 0.0  # for lending kept room
        self._levels = levels
        self._cache = cache
        self._search_budget = search_budget
        self.due = Line()
        self._hopes: dict[Group, set[str]] = {}  # refused, and due only for the room freed on these nodes
        self._kept: dict[Group, Kept] = {}
        # A group is parked from the moment its snapshot is taken, so that no change falls between search and refusal.
        self.parked: dict[Group, tuple[set[Amounts], set[PodSelector]]] = {}
        self._by_requests: dict[Amounts, set[Group]] = {}
        self._by_selector: dict[PodSelector, set[Group]] = {}
        self._with_volumes: set[Group] = set()
        self._with_seats: set[Group] = set()  # have room beyond what the cache shows as free
        self._with_devices: dict[Group, set[ClaimKey]] = {}

    def first(self) -> Group | None:
        """Freed room calls up a whole backlog. Once it is taken again, the rest stay refused without a search."""
        while (group := self.due.first()) and group in self._hopes:
            nodes, (requests, _) = self._hopes[group], self.parked[group]
            if any(self._cache.has_room(node, asked) for node in nodes for asked in requests):
                break
            self.due.discard(group)
            del self._hopes[group]
        return group

    def start(self, group: Group, places: int = 0, rights: Rights | None = None) -> Job:
        self.remove(group)
        request = group.request(self._levels)
        demands = {id(pod.demand): pod.demand for pod in request.pods}.values()
        requests = {demand.requests for demand in demands}
        selectors = {selector for demand in demands for selector in demand.selectors}
        self.parked[group] = requests, selectors
        for asked in requests:
            self._by_requests.setdefault(asked, set()).add(group)
        for selector in selectors:
            self._by_selector.setdefault(selector, set()).add(group)
        if any(demand.volume_claims for demand in demands):
            self._with_volumes.add(group)
        if any(pod.uid in self._cache.seats for pod in request.pods):
            self._with_seats.add(group)
        if any(demand.wants_devices for demand in demands):
            self._with_devices[group] = {key for pod in request.pods for key in pod.claim_keys}
        places = max(places, bool(group.standing.missing))
        snapshot = self.view(request.pods, group.rank, every_claim=bool(places or rights))
        return Job(group, snapshot, request, self._search_budget, self._need(group, request), places, rights)

    def _need(self, group: Group, request: Request) -> Request:
        """The members that it cannot do without, drawn to the room that is kept for them already."""
        kept = {tenant.pod.uid: tenant.node for tenant in reversed(self._kept.get(group, Kept()).tenants)}
        required = sum(member.required for member in request.members)
        members = sorted(request.members, key=lambda member: not member.required)
        needed = members[: group.standing.missing or max(request.quorum, required)]
        return replace(
            request, members=tuple(replace(m, previous=kept.get(m.pod.uid, "")) for m in needed), quorum=len(needed)
        )

    def remove(self, group: Group) -> None:
        self.due.discard(group)
        self._hopes.pop(group, None)
        self._with_volumes.discard(group)
        self._with_seats.discard(group)
        self._with_devices.pop(group, None)
        requests, selectors = self.parked.pop(group, ((), ()))
        for asked in requests:
            _discard(self._by_requests, asked, group)
        for selector in selectors:
            _discard(self._by_selector, selector, group)

    def view(self, pods: list[Pod], rank: Rank, every_claim: bool = False) -> Snapshot:
        """The cluster, less the room kept for groups of higher priority, or of the same that come first.

        Pods that are bound to end before that room could be needed may borrow it.
        """
        snapshot = self._cache.snapshot(pods, every_claim)
        if not self._kept:
            return snapshot
        ends = self.now + max(pod.deadline or float("inf") for pod in pods)
        own = pods[0].group_key
        ahead = (kept for g, kept in self._kept.items() if (g.rank[1], g.rank) < (rank[1], rank) and g.key != own)
        return snapshot.with_([tenant for kept in ahead if ends > kept.needed_at for tenant in kept.tenants])

    def keep(self, group: Group, kept: Kept) -> None:
        before = self._kept.pop(group, Kept())
        if kept:
            self._kept[group] = kept
        if _seats(before.tenants) != _seats(kept.tenants) or kept.needed_at > before.needed_at:
            self._cache.note_freed(before.tenants)
            # Those that it has overtaken there must look elsewhere now, not once their victims have ended.
            taken = {tenant.node for tenant in kept.tenants}
            behind = (other for g, other in self._kept.items() if (g.rank[1], g.rank) > (group.rank[1], group.rank))
            self._cache.note_freed(tuple(t for other in behind for t in other.tenants if t.node in taken))

    def kept(self) -> Mapping[Group, Kept]:
        return self._kept

    def kept_nodes(self) -> set[str]:
        return {tenant.node for kept in self._kept.values() for tenant in kept.tenants}

    def helped_by(self, changes: Changes) -> set[Group]:
        """Those to queue again. One that only freed room could help is made due here instead, for while that lasts."""
        if changes.nodes or changes.anything:
            return set(self.parked)
        helped = set(self._with_volumes) if changes.volumes else set()
        for group, kept in self._kept.items() if changes.freed else ():
            if group in self.parked and any(tenant.node in changes.freed for tenant in kept.tenants):
                helped.add(group)  # its start may have come nearer, which ends the lending of its room
        if changes.freed:
            helped |= self._with_seats
        if changes.claims:
            helped.update(group for group, keys in self._with_devices.items() if not keys.isdisjoint(changes.claims))
        if changes.catalog or changes.grants_freed:
            helped.update(group for group in self._with_devices if changes.catalog or not _never_fits(group))
        for selector, groups in self._by_selector.items():
            if any(selects_pod(selector, pod, self._cache.namespaces) for pod in changes.neighbours):
                helped |= groups
        for requests, groups in self._by_requests.items() if changes.freed else ():
            roomy = {node for node in changes.freed if self._cache.has_room(node, requests)}
            for group in groups if roomy else ():
                if _refused_as(group, Verdict.WAITING) and not group.standing.missing:
                    self._hopes.setdefault(group, set()).update(roomy)
                    self.due.add(group)
                elif not _never_fits(group):
                    helped.add(group)
        return helped


def _never_fits(group: Group) -> bool:
    return _refused_as(group, Verdict.NEVER_FITS)


def _refused_as(group: Group, verdict: Verdict) -> bool:
    return group.state is State.REFUSED and group.outcome is not None and group.outcome.verdict is verdict


def _seats(tenants: tuple[Tenant, ...]) -> set[Hashable]:
    return {(tenant.pod.uid, tenant.node, tenant.grants) for tenant in tenants}


def _discard(index: dict[K, set[Group]], key: K, group: Group) -> None:
    index[key].discard(group)
    if not index[key]:
        del index[key]
