"""Who is searched for next, who keeps freed room, and which refused groups a change could help."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from extender.admission.group import Group, Rank
from extender.admission.job import Job
from extender.admission.line import Line
from extender.admission.parked import Parked, refused_as
from extender.admission.settings import DEFAULT_LEVELS
from extender.cache.changes import Changes
from extender.cache.cluster import Cache
from extender.cache.snapshot import Snapshot
from extender.model.placement import Request, Tenant, Verdict
from extender.model.pod import Pod
from extender.placement.keeping import Kept
from extender.placement.preemption import Rights


class Queue:
    def __init__(self, cache: Cache, search_budget: float, levels: tuple[str, ...] = DEFAULT_LEVELS) -> None:
        self.now = 0.0  # for lending kept room
        self._levels = levels
        self._cache = cache
        self._search_budget = search_budget
        self.due = Line()
        self._hopes: dict[Group, frozenset[str]] = {}  # refused, and due only for the room freed on these nodes
        self._kept: dict[Group, Kept] = {}
        self.parked = Parked(cache)

    def first(self) -> Group | None:
        """Freed room calls up a whole backlog. Once it is taken again, the rest stay refused without a search."""
        while (group := self.due.first()) and group in self._hopes:
            nodes = self._hopes[group]
            if self.parked.has_room(group, nodes):
                break
            for other in self.parked.alike(group):
                if other in self._hopes and self._hopes[other] <= nodes:
                    self.due.discard(other)
                    del self._hopes[other]
        return group

    def contested(self, group: Group) -> frozenset[str]:
        """If it goes out of turn: the nodes that a half-bound group, or one of higher priority, has yet to look at."""
        ahead = [] if group is self.due.head() else [other for other in self.due if other.rank[:2] < group.rank[:2]]
        if all(other in self._hopes for other in ahead):
            return frozenset[str]().union(*{self._hopes[other] for other in ahead})
        return frozenset(self._cache.nodes)

    def start(
        self, group: Group, places: int = 0, rights: Rights | None = None, contested: frozenset[str] = frozenset()
    ) -> Job:
        self.remove(group)
        request = group.request(self._levels)
        self.parked.add(group, request.pods)
        places = max(places, bool(group.standing.missing))
        snapshot = self.view(request.pods, group.rank, every_claim=bool(places or rights))
        return Job(group, snapshot, request, self._search_budget, self._need(group, request), places, rights, contested)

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
        self.parked.discard(group)

    def view(self, pods: list[Pod], rank: Rank, every_claim: bool = False, fleeting: bool = False) -> Snapshot:
        """The cluster, less the room kept for groups of higher priority, or of the same that come first.

        Pods that are bound to end before that room could be needed may borrow it.
        """
        snapshot = self._cache.snapshot(pods, every_claim, fleeting)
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
        helped = self.parked.helped_by(changes)
        if not changes.freed:
            return helped
        freed = dict(changes.freed)
        for group, kept in self._kept.items():
            if shared := freed.keys() & {tenant.node for tenant in kept.tenants}:
                freed |= dict.fromkeys(shared)  # others had less room there than the cache shows
                if group in self.parked:
                    helped.add(group)  # its start may have come nearer, which ends the lending of its room
        for groups, nodes in self.parked.given_room(freed):
            for group in groups - helped:
                if refused_as(group, Verdict.WAITING) and not group.standing.missing:
                    self._hopes[group] = self._hopes[group] | nodes if group in self._hopes else nodes
                    self.due.add(group)
                elif not refused_as(group, Verdict.NEVER_FITS):
                    helped.add(group)
        return helped


def _seats(tenants: tuple[Tenant, ...]) -> set[Hashable]:
    return {(tenant.pod.uid, tenant.node, tenant.grants) for tenant in tenants}
