"""Who is searched for next, who keeps freed room, and which refused groups a change could help."""

from collections.abc import Hashable
from typing import TypeVar

from extender.admission.group import Group, Rank, State
from extender.admission.job import Job
from extender.admission.line import Line
from extender.cache.cluster import Cache, Changes
from extender.cache.snapshot import Snapshot
from extender.model.constraints import PodSelector
from extender.model.dra import ClaimKey
from extender.model.frozen import Amounts
from extender.model.placement import Tenant, Verdict
from extender.model.pod import Pod
from extender.selectors.labels import selects_pod

K = TypeVar("K")


class Queue:
    def __init__(self, cache: Cache, search_budget: float) -> None:
        self._cache = cache
        self._search_budget = search_budget
        self.due = Line()
        self._hopes: dict[Group, set[str]] = {}  # refused, and due only for the room freed on these nodes
        self._kept: dict[Group, tuple[Tenant, ...]] = {}
        # A group is parked from the moment its snapshot is taken, so that no change falls between search and refusal.
        self.parked: dict[Group, tuple[set[Amounts], set[PodSelector]]] = {}
        self._by_requests: dict[Amounts, set[Group]] = {}
        self._by_selector: dict[PodSelector, set[Group]] = {}
        self._with_volumes: set[Group] = set()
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

    def start(self, group: Group) -> Job:
        self.remove(group)
        request = group.request()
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
        if any(demand.wants_devices for demand in demands):
            self._with_devices[group] = {key for pod in request.pods for key in pod.claim_keys}
        snapshot = self.view(request.pods, group.rank)
        return Job(group, snapshot, request, group.standing.missing, self._search_budget)

    def remove(self, group: Group) -> None:
        self.due.discard(group)
        self._hopes.pop(group, None)
        self._with_volumes.discard(group)
        self._with_devices.pop(group, None)
        requests, selectors = self.parked.pop(group, ((), ()))
        for asked in requests:
            _discard(self._by_requests, asked, group)
        for selector in selectors:
            _discard(self._by_selector, selector, group)

    def view(self, pods: list[Pod], rank: Rank) -> Snapshot:
        """The cluster, less the room kept for groups that come first and are of no lower priority."""
        ahead = (kept for group, kept in self._kept.items() if group.rank < rank and group.rank[1] <= rank[1])
        return self._cache.snapshot(pods).with_([tenant for kept in ahead for tenant in kept])

    def keep(self, group: Group, tenants: tuple[Tenant, ...]) -> None:
        before = self._kept.pop(group, ())
        if tenants:
            self._kept[group] = tenants
        if _seats(before) != _seats(tenants):
            self._cache.note_freed(before)

    def kept_nodes(self) -> set[str]:
        return {tenant.node for kept in self._kept.values() for tenant in kept}

    def helped_by(self, changes: Changes) -> set[Group]:
        """Those to queue again. One that only freed room could help is made due here instead, for while that lasts."""
        if changes.nodes or changes.anything:
            return set(self.parked)
        helped = set(self._with_volumes) if changes.volumes else set()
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
