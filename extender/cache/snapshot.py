"""The cluster at one moment, as some pods see it. What-if changes give a new snapshot."""

import math
from collections.abc import Collection, Mapping
from dataclasses import field

import numpy as np

from extender.cache.catalog import Catalog
from extender.cache.ledger import Ledger
from extender.cache.mix import NO_MIX, Mix
from extender.cache.nodes import Ints, NodeTable
from extender.cache.quota.tree import QueueTree
from extender.cache.quota.view import Quota
from extender.cache.volumes import Mounts, VolumeTie
from extender.model.dra import ClaimKey, ResourceClaim
from extender.model.frozen import NO_LABELS, Amounts, Labels, copy_with, record
from extender.model.placement import Tenant

DEEPEST_OVERDRAFT = -(2**62)  # a pod that was bound by hand may ask for more than int64 can subtract
FEW = 32  # tenants, up to which a loop is quicker than whole columns


@record
class Snapshot:
    nodes: NodeTable
    free: Mapping[str, Ints]  # negative where a node is overcommitted
    tenants: Mapping[str, tuple[Tenant, ...]]  # by node
    neighbours: tuple[Tenant, ...]
    namespaces: Mapping[str, Labels]
    volume_ties: Mapping[str, VolumeTie]  # by pod UID
    catalog: Catalog
    ledger: Ledger
    unreadable: frozenset[str]  # nodes with a pod whose allocation cannot be read
    resource_claims: Mapping[ClaimKey, ResourceClaim]  # at least those that the pods name
    abandoned_claims: frozenset[ClaimKey]  # allocated by Muster for pods that never came
    mix: Mix = NO_MIX
    # Pods that have ended but that a ResourceClaim is still reserved for. Its devices come free a moment later.
    departed: Mapping[ClaimKey, frozenset[str]] = field(default_factory=dict)
    generation: int | None = None  # of the cache, when this was taken
    mounts: Mounts | None = None  # if any of the pods has volumes
    now: float = 0.0
    quota: Quota | None = None  # if there are queues
    gone: Mapping[str, Labels] = field(default_factory=dict)  # the labels of deleted nodes on which pods linger
    ending_on: Collection[str] | None = None  # at least the nodes with a terminating pod, if they are known

    def terminating(self) -> list[Tenant]:
        nodes = self.tenants if self.ending_on is None else self.ending_on
        return [tenant for node in nodes for tenant in self.tenants.get(node, ()) if tenant.pod.deleting]

    def label_of(self, node: str, key: str) -> str | None:
        index = self.nodes.index.get(node)
        return (self.gone.get(node, NO_LABELS) if index is None else self.nodes.nodes[index].labels).get(key)

    @property
    def tree(self) -> QueueTree | None:
        return self.quota.tree if self.quota else None

    def without(self, leaving: Collection[Tenant]) -> "Snapshot":
        if not leaving:
            return self
        uids = {tenant.pod.uid for tenant in leaving}
        tenants = dict(self.tenants)
        for node in {tenant.node for tenant in leaving}:
            tenants[node] = tuple([tenant for tenant in tenants[node] if tenant.pod.uid not in uids])
        neighbours = tuple(tenant for tenant in self.neighbours if tenant.pod.uid not in uids)
        mounts = self.mounts and self.mounts.without(leaving)
        return copy_with(self._shifted(leaving, +1), tenants=tenants, neighbours=neighbours, mounts=mounts)

    def vacated(self, leaving: Collection[Tenant]) -> "Snapshot":
        """Without these tenants, and without the attachments and allocations that only they or ended pods use."""
        users = leaving if self.resource_claims else ()
        keys = {key for tenant in users for key in tenant.pod.claim_keys}.union(self.departed)
        uids = {tenant.pod.uid for tenant in users}.union(*self.departed.values())
        claims = filter(None, map(self.resource_claims.get, keys))
        unused = [claim for claim in claims if claim.allocation and all(c.uid in uids for c in claim.consumers)]
        after = (self.unallocated(unused) if unused else self).without(leaving)
        return copy_with(after, mounts=after.mounts.after_detaching(leaving)) if after.mounts else after

    def with_(self, coming: Collection[Tenant]) -> "Snapshot":
        if not coming:
            return self
        tenants = dict(self.tenants)
        for tenant in coming:
            tenants[tenant.node] = (*tenants.get(tenant.node, ()), tenant)
        mounts = self.mounts and self.mounts.with_(coming)
        return copy_with(
            self._shifted(coming, -1), tenants=tenants, neighbours=(*self.neighbours, *coming), mounts=mounts
        )

    def unallocated(self, claims: Collection[ResourceClaim]) -> "Snapshot":
        allocations = [claim.allocation for claim in claims if claim.allocation]
        ledger = self.ledger.after((grant, one.node, -1) for one in allocations for grant in one.grants)
        cleared = {claim.key: copy_with(claim, allocation=None) for claim in claims}
        return copy_with(self, ledger=ledger, resource_claims={**self.resource_claims, **cleared})

    def emptied(self) -> "Snapshot":
        return copy_with(
            self,
            free=self.nodes.allocatable,
            tenants={},
            neighbours=(),
            ledger=Ledger(),
            unreadable=frozenset(),
            mix=NO_MIX,
            quota=None,
            now=math.inf,  # past all maintenance
            mounts=self.mounts and Mounts(self.mounts.volumes, {}, ()),
        )

    def _shifted(self, tenants: Collection[Tenant], sign: int) -> "Snapshot":
        alike: dict[Amounts, list[int]] = {}
        for tenant in tenants:
            if (index := self.nodes.index.get(tenant.node)) is not None:
                alike.setdefault(tenant.pod.demand.requests, []).append(index)
        free = {resource: column.copy() for resource, column in self.free.items()}
        for requests, indexes in alike.items():
            for resource in requests.keys() & free.keys():
                _shift(free[resource], self.nodes.allocatable[resource], indexes, sign * requests[resource])
        entries = ((grant, tenant.node, -sign) for tenant in tenants for grant in tenant.grants)
        quota = self.quota and self.quota.shifted(tenants, -sign)
        return copy_with(self, free=free, ledger=self.ledger.after(entries), quota=quota)


def _shift(free: Ints, allocatable: Ints, indexes: list[int], amount: int) -> None:
    """By that amount for each time that a node is named."""
    if len(indexes) > FEW and abs(amount) * len(indexes) < -DEEPEST_OVERDRAFT // 2 > allocatable.max():
        np.clip(free + np.bincount(indexes, minlength=len(free)) * amount, DEEPEST_OVERDRAFT, allocatable, out=free)
        return
    for index in indexes:
        free[index] = min(max(int(free[index]) + amount, DEEPEST_OVERDRAFT), allocatable[index])
