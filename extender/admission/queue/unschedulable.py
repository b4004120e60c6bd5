"""Refused groups, filed by what they wait for, so that a change finds the few that it could help."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from extender.admission.groups.group import Group, State
from extender.cache.changes import Changes
from extender.cache.cluster import Cache
from extender.cache.filing import unfile
from extender.model.constraints import PodSelector
from extender.model.dra import ClaimKey
from extender.model.frozen import Amounts, FrozenMap
from extender.model.placement import Verdict
from extender.model.pod import Pod
from extender.selectors.labels import selects_pod

Needs = FrozenMap[Amounts, int]  # how many members ask for each


class _Filing(NamedTuple):
    needs: Needs
    selectors: set[PodSelector]


class Unschedulable:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._filings: dict[Group, _Filing] = {}
        self._by_needs: dict[Needs, set[Group]] = {}
        self._by_selector: dict[PodSelector, set[Group]] = {}
        self._with_volumes: dict[Group, set[tuple[str, str]]] = {}
        self._expected: set[Group] = set()  # were expected, so they have more room than the cache shows
        self._with_devices: dict[Group, set[ClaimKey]] = {}
        self._with_backed: dict[Group, set[str]] = {}  # resources that a device plugin may free, outside `needs`

    def __iter__(self) -> Iterator[Group]:
        return iter(self._filings)

    def __contains__(self, group: Group) -> bool:
        return group in self._filings

    def add(self, group: Group, pods: list[Pod]) -> None:
        demands = {id(pod.demand): pod.demand for pod in pods}.values()
        needs = FrozenMap(Counter(pod.demand.requests for pod in pods))
        selectors = {selector for demand in demands for selector in demand.selectors}
        self._filings[group] = _Filing(needs, selectors)
        self._by_needs.setdefault(needs, set()).add(group)
        for selector in selectors:
            self._by_selector.setdefault(selector, set()).add(group)
        if any(demand.mounts for demand in demands):
            self._with_volumes[group] = {(group.key.namespace, name) for d in demands for name in d.volume_claims}
        if any(pod.uid in self._cache.seats for pod in pods):
            self._expected.add(group)
        if any(demand.wants_devices for demand in demands):
            self._with_devices[group] = {key for pod in pods for key in pod.claim_keys}
        if backed := {resource for demand in demands for resource in demand.backed}:
            self._with_backed[group] = backed

    def discard(self, group: Group) -> None:
        if filing := self._filings.pop(group, None):
            unfile(self._by_needs, [filing.needs], group)
            unfile(self._by_selector, filing.selectors, group)
            self._with_volumes.pop(group, None)
            self._expected.discard(group)
            self._with_devices.pop(group, None)
            self._with_backed.pop(group, None)

    def alike(self, group: Group) -> set[Group]:
        """Those with the same needs, and itself."""
        return self._by_needs[self._filings[group].needs]

    def has_room(self, group: Group, nodes: Collection[str]) -> bool:
        """For any one member."""
        return any(self._cache.room(node, requests) for node in nodes for requests in self._filings[group].needs)

    def helped_by(self, changes: Changes) -> set[Group]:
        """By anything but a node, or room for their requests."""
        if changes.anything:
            return set(self._filings)
        helped = set(self._with_volumes) if changes.volumes else set()
        if changes.unmounted:
            helped.update(g for g, claims in self._with_volumes.items() if not claims.isdisjoint(changes.unmounted))
        if changes.freed:
            helped |= self._expected
            freed = {resource for amounts in changes.freed.values() for resource in amounts or ()}
            helped.update(group for group, backed in self._with_backed.items() if not backed.isdisjoint(freed))
        if changes.claims:
            helped.update(group for group, keys in self._with_devices.items() if not keys.isdisjoint(changes.claims))
        if changes.catalog or changes.grants_freed:
            helped.update(g for g in self._with_devices if changes.catalog or not refused_as(g, Verdict.NEVER_FITS))
        for selector, groups in self._by_selector.items():
            if any(selects_pod(selector, pod, self._cache.namespaces) for pod in changes.neighbours):
                helped |= groups
        return helped

    def given_room(self, freed: Mapping[str, Counter[str] | None]) -> Iterator[tuple[set[Group], frozenset[str]]]:
        """Groups, and the nodes that may take more of their members than before."""
        return ((groups, nodes) for _, groups, nodes in self.gaining(freed))

    def gaining(
        self, freed: Mapping[str, Counter[str] | None], reserved: Mapping[str, list[Counter[str]]] | None = None
    ) -> Iterator[tuple[Needs, set[Group], frozenset[str]]]:
        """`reserved` is what each waiting group has on those nodes. Others had less room there than the cache shows."""

        def gains(needs: Needs, node: str) -> bool:
            unsure = reserved and any(self._fits_beside(needs, node, one) for one in reserved.get(node, ()))
            return self._gains(needs, node, None if unsure else freed[node])

        for needs, groups in self._by_needs.items():
            if nodes := frozenset(node for node in freed if gains(needs, node)):
                yield needs, groups, nodes

    def _fits_beside(self, needs: Needs, node: str, reserved: Counter[str]) -> bool:
        """Any one member, if nothing else were there."""
        whole = self._cache.nodes[node].allocatable if node in self._cache.nodes else {}
        return any(all(n + reserved[r] <= whole.get(r, 0) for r, n in requests.items()) for requests in needs)

    def _gains(self, needs: Needs, node: str, freed: Counter[str] | None) -> bool:
        """Not if the node had, beforehand, enough of what came free for all the members that it could take now."""
        fitting = [(requests, min(count, self._cache.room(node, requests))) for requests, count in needs.items()]
        if not any(count for _, count in fitting):
            return False
        if freed is None:
            return True
        allocatable, used = self._cache.nodes[node].allocatable, self._cache.used(node)
        for resource, amount in freed.items():
            usable = sum(count * requests.get(resource, 0) for requests, count in fitting)
            if usable and usable > allocatable.get(resource, 0) - used.get(resource, 0) - amount:
                return True
        return False


def refused_as(group: Group, verdict: Verdict) -> bool:
    return group.state is State.REFUSED and group.outcome is not None and group.outcome.verdict is verdict
