"""Freed room that is kept for groups that wait, and who has to keep out of it."""

from collections.abc import Hashable

from extender.admission.group import Group, Rank
from extender.cache.cluster import Cache
from extender.cache.snapshot import Snapshot
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.placement.keeping import Kept


class KeptRoom:
    def __init__(self, cache: Cache) -> None:
        self.now = 0.0  # for lending it
        self.by_group: dict[Group, Kept] = {}
        self._cache = cache

    def view(self, pods: list[Pod], rank: Rank, every_claim: bool = False, fleeting: bool = False) -> Snapshot:
        """The cluster, less the room kept for groups of higher priority, or of the same that come first.

        Pods that are bound to end before that room could be needed may borrow it.
        """
        snapshot = self._cache.snapshot(pods, every_claim, fleeting)
        if not self.by_group:
            return snapshot
        ends = self.now + max(pod.deadline or float("inf") for pod in pods)
        own = pods[0].group_key
        ahead = (kept for g, kept in self.by_group.items() if (g.rank[1], g.rank) < (rank[1], rank) and g.key != own)
        return snapshot.with_([tenant for kept in ahead if ends > kept.needed_at for tenant in kept.tenants])

    def keep(self, group: Group, kept: Kept) -> None:
        before = self.by_group.pop(group, Kept())
        if kept:
            self.by_group[group] = kept
        if _seats(before.tenants) != _seats(kept.tenants) or kept.needed_at > before.needed_at:
            self._cache.note_freed(before.tenants)
            # Those that it has overtaken there must look elsewhere now, not once their victims have ended.
            taken = {tenant.node for tenant in kept.tenants}
            behind = (other for g, other in self.by_group.items() if (g.rank[1], g.rank) > (group.rank[1], group.rank))
            self._cache.note_freed(tuple(t for other in behind for t in other.tenants if t.node in taken))

    def nodes(self) -> set[str]:
        return {tenant.node for kept in self.by_group.values() for tenant in kept.tenants}


def _seats(tenants: tuple[Tenant, ...]) -> set[Hashable]:
    return {(tenant.pod.uid, tenant.node, tenant.grants) for tenant in tenants}
