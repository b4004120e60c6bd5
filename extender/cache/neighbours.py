"""Finds the few tenants that matter to a pod's affinity, spread and host ports, without a scan of all of them."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from extender.cache.filing import unfile
from extender.model.constraints import AffinityTerm, PodSelector
from extender.model.dra import ClaimKey
from extender.model.frozen import Labels
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.selectors.labels import selects_pod


class _Claim(NamedTuple):
    key: ClaimKey


class Neighbours:
    def __init__(self) -> None:
        self._tenants: dict[str, Tenant] = {}
        self._filed: dict[Hashable, set[str]] = {}
        self._repelling: dict[AffinityTerm, set[str]] = {}
        self._label_keys: set[str] = set()  # indexed on first use: most keys are never selected on

    def add(self, tenant: Tenant) -> None:
        uid = tenant.pod.uid
        self._tenants[uid] = tenant
        for heading in self._headings(tenant):
            (self._filed.get(heading) or self._filed.setdefault(heading, set())).add(uid)
        for term in tenant.pod.demand.anti_affinity:
            self._repelling.setdefault(term, set()).add(uid)

    def remove(self, tenant: Tenant) -> None:
        uid = tenant.pod.uid
        del self._tenants[uid]
        unfile(self._filed, self._headings(tenant), uid)
        unfile(self._repelling, tenant.pod.demand.anti_affinity, uid)

    def of(self, pods: list[Pod], namespaces: Mapping[str, Labels]) -> list[Tenant]:
        """At least the tenants that these pods' rules pick, that repel them, or that share a port or claim."""
        uids: set[str] = set()
        demands = {id(pod.demand): pod.demand for pod in pods}.values()
        for selector in {selector for demand in demands for selector in demand.selectors}:
            uids.update(self._candidates(selector))
        for protocol, port, _ in {port for demand in demands for port in demand.host_ports}:
            uids.update(self._filed.get((protocol, port), ()))
        for key in {key for pod in pods for key in pod.claim_keys}:
            uids.update(self._filed.get(_Claim(key), ()))
        if any(claim.group_scoped for demand in demands for claim in demand.claims):
            uids.update(self._filed.get(pods[0].group_key, ()))
        uids.update(*self.repelling(pods, namespaces))
        return [self._tenants[uid] for uid in uids]

    def repelling(self, pods: list[Pod], namespaces: Mapping[str, Labels]) -> Iterator[set[str]]:
        """The UIDs of the tenants that have it, for each term of anti-affinity that picks one of these pods."""
        if not self._repelling:
            return
        # Every running job may have a term of its own, so most are ruled out for all of these pods at once.
        carried = {label for pod in pods for label in pod.labels.items()}
        spaces = {pod.namespace for pod in pods}
        for term, holders in self._repelling.items():
            if _may_select(term.pods, spaces, carried) and any(selects_pod(term.pods, pod, namespaces) for pod in pods):
                yield holders

    def topology_keys(self) -> set[str]:
        return {term.topology_key for term in self._repelling}

    def using(self, claim: ClaimKey) -> list[Tenant]:
        return [self._tenants[uid] for uid in self._filed.get(_Claim(claim), ())]

    def _candidates(self, selector: PodSelector) -> Iterable[str]:
        if selector.labels is None:
            return ()
        choices: list[list[Hashable]] = []
        for key, operator, values in selector.labels:
            if operator == "In":
                self._index(key)
                choices.append([(key, value) for value in values])
        if selector.namespace_labels is None:
            choices.append(list(selector.namespaces))
        if not choices:
            return self._tenants
        narrowest = min(choices, key=lambda headings: sum(len(self._filed.get(h, ())) for h in headings))
        return (uid for heading in narrowest for uid in self._filed.get(heading, ()))

    def _index(self, key: str) -> None:
        if key not in self._label_keys:
            self._label_keys.add(key)
            for uid, tenant in self._tenants.items():
                if key in tenant.pod.labels:
                    self._filed.setdefault((key, tenant.pod.labels[key]), set()).add(uid)

    def _headings(self, tenant: Tenant) -> list[Hashable]:
        pod = tenant.pod
        headings: list[Hashable] = [pod.namespace]
        if claims := pod.claim_keys:
            headings += map(_Claim, claims)
        if tenant.grants and any(grant.id for grant in tenant.grants):
            headings.append(pod.group_key)
        if pod.demand.host_ports:
            headings += ((port.protocol, port.port) for port in pod.demand.host_ports)
        if self._label_keys:
            headings += ((key, pod.labels[key]) for key in self._label_keys & pod.labels.keys())
        return headings


def _may_select(selector: PodSelector, spaces: set[str], carried: set[tuple[str, str]]) -> bool:
    if selector.labels is None or (selector.namespace_labels is None and spaces.isdisjoint(selector.namespaces)):
        return False
    return all(any((key, v) in carried for v in values) for key, how, values in selector.labels if how == "In")
