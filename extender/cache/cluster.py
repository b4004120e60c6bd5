"""The cache: what a fresh list would show, and the reservations that only Muster knows of."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from extender.cache.backing import Backing
from extender.cache.changes import Changes
from extender.cache.devices import Devices
from extender.cache.mix import Census
from extender.cache.neighbours import Neighbours
from extender.cache.nodes import Ints, NodeTable
from extender.cache.quota.books import Books
from extender.cache.quota.charges import Charges
from extender.cache.quota.tree import QueueTree
from extender.cache.quota.view import Quota
from extender.cache.snapshot import DEEPEST_OVERDRAFT, Snapshot
from extender.cache.volumes import Mounts, Volumes
from extender.cache.workloads import Workloads
from extender.model.claim import ClaimClass
from extender.model.disruption import DisruptionBudget
from extender.model.dra import ClaimKey, DeviceClass, ResourceClaim, Slice, TaintRule
from extender.model.errors import Inconsistent
from extender.model.frozen import Labels, copy_with
from extender.model.membership import PriorityClass, Ref
from extender.model.node import Node
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.model.pool import Pool
from extender.model.queue import QueueSpec
from extender.model.volume import StorageClass, Volume, VolumeClaim
from extender.model.workload import PodGroup, QuotaRefusal, Workload

K = TypeVar("K")
V = TypeVar("V")


class Cache:
    """Each `set_*` takes None for an object that is gone."""

    def __init__(self) -> None:
        self.revision = 0  # rises whenever a node or its tenants change
        self._other_revisions = 0
        self.now = 0.0  # as admission last heard
        self.books = Books()
        self.clear()

    def clear(self) -> None:
        self.revision += 1
        self.nodes: dict[str, Node] = {}
        self.pods: dict[str, Pod] = {}
        self.volumes = Volumes()
        self._volumes_copy: Volumes | None = None
        self._mounting: dict[str, Tenant] = {}
        self.disruption_budgets: dict[tuple[str, str], DisruptionBudget] = {}
        self.priorities: Counter[int] = Counter()  # of tenants
        self.devices = Devices()
        self.census = Census()
        self.workloads = Workloads()
        self.books = Books(self.books.per_namespace)
        self._gone: dict[str, Labels] = {}
        self.seats: dict[str, str] = {}  # by a pending pod's UID: the stand-in whose reserved room it may take
        self._remarked: set[str] = set()
        self._unreadable: dict[str, str] = {}  # nodes by pod UID, where an allocation cannot be read
        self.namespaces: dict[str, Labels] = {}
        self._reserved: dict[str, Tenant] = {}
        self._tenant_of: dict[str, Tenant] = {}
        self._tenants: dict[str, tuple[Tenant, ...]] = {}  # by node, which need not exist
        self._used: dict[str, dict[str, int]] = {}
        self._neighbours = Neighbours()
        self._ending_on: dict[str, int] = {}  # how many tenants are terminating, by node
        self._table: NodeTable | None = None  # built on first use, so that a burst of nodes costs one build
        self._free: dict[str, Ints] = {}
        self._charges: Charges | None = None
        self._use_seen: tuple[int, Quota] | None = None
        self._changes = Changes()

    @property
    def generation(self) -> int:
        """While it stays the same, a placement that fitted still fits."""
        return self.revision + self._other_revisions

    @property
    def reservations(self) -> Mapping[str, Tenant]:
        return self._reserved

    def used(self, node: str) -> Mapping[str, int]:
        return self._used.get(node) or {}

    def room(self, node: str, requests: Mapping[str, int]) -> int:
        """For how many pods with these requests."""
        allocatable, used = self.nodes[node].allocatable if node in self.nodes else {}, self.used(node)
        return max(0, min((allocatable.get(r, 0) - used.get(r, 0)) // amount for r, amount in requests.items()))

    def tenants(self, node: str) -> tuple[Tenant, ...]:
        return self._tenants.get(node, ())

    def tenants_by_node(self) -> dict[str, tuple[Tenant, ...]]:
        return self._tenants.copy()

    def note_freed(self, tenants: Iterable[Tenant]) -> None:
        """For room that was withheld outside the cache."""
        for tenant in tenants:
            self._changes.note(tenant, None)
            self._changes.freed[tenant.node] = None

    @property
    def has_changes(self) -> bool:
        return bool(self._changes)

    def take_changes(self) -> Changes:
        changes, self._changes = self._changes, Changes()
        return changes

    def set_node(self, name: str, node: Node | None) -> None:
        before = self.nodes.get(name)
        if _store(self.nodes, name, node):
            if before and not node:
                lingering = (self._gone | {name: before.labels}).items()
                self._gone = {other: labels for other, labels in lingering if self.tenants(other)}
            self._table = None
            self.revision += 1
            self.books.outdate(tenant.pod.uid for tenant in self.tenants(name))
            self._changes.nodes = True
            self._changes.nodes_before.setdefault(name, before)

    def set_pod(self, uid: str, pod: Pod | None) -> None:
        pod = self.workloads.follow(uid, pod and self.devices.backing.applied(pod))
        _store(self.pods, uid, pod)
        occupant = pod if pod and pod.occupies else None
        if uid in self._unreadable or (occupant and occupant.grants is None):
            self.close_devices(uid, occupant.node if occupant and occupant.grants is None else None)
        if pod is None or pod.node:
            self._reserved.pop(uid, None)
        elif uid in self._reserved:
            self._reserved[uid] = copy_with(self._reserved[uid], pod=pod)
        self._place(uid, Tenant(pod, pod.node, pod.grants or ()) if pod and occupant else self._reserved.get(uid))

    def close_devices(self, uid: str, node: str | None) -> None:
        """For a running pod whose allocation is not known. None opens them again."""
        self._other_revisions += _store(self._unreadable, uid, node)

    def set_workload(self, ref: Ref, workload: Workload | None) -> None:
        self._remark(self.workloads.set_owner(ref, workload))

    def set_pod_group(self, ref: Ref, pod_group: PodGroup | None) -> None:
        self._remark(self.workloads.set_pod_group(ref, pod_group))

    def set_priority_class(self, name: str, priority_class: PriorityClass | None) -> None:
        self._remark(self.workloads.set_priority_class(name, priority_class))

    def set_quota_refusal(self, event: tuple[str, str], refusal: QuotaRefusal | None) -> None:
        self._remark(self.workloads.set_quota_refusal(event, refusal))

    def set_queue(self, name: str, spec: QueueSpec | None) -> None:
        if _store(self.books.specs, name, spec):
            self._queues_changed()

    def set_queue_per_namespace(self, on: bool) -> None:
        if on != self.books.per_namespace:
            self.books.per_namespace = on
            self._queues_changed()

    def _queues_changed(self) -> None:
        self.books.outdate_tree()
        self._changes.queues = True
        self._other_revisions += 1

    @property
    def queue_tree(self) -> QueueTree:
        return self.books.tree(self.namespaces)

    def quota(self, fleeting: bool = True) -> Quota | None:
        """None while there are no queues. `fleeting` is as for `snapshot`."""
        return self.use_of_queues(fleeting) if self.books.in_use else None

    def use_of_queues(self, fleeting: bool = True) -> Quota:
        if fleeting and self._use_seen and self._use_seen[0] == self.generation:
            return self._use_seen[1]
        quota = self.books.view(self._tenant_of, self.namespaces, self.charges, fleeting)
        self._use_seen = (self.generation, quota) if fleeting else self._use_seen
        return quota

    @property
    def charges(self) -> Charges:
        catalog = self.devices.catalog(self.table)
        if self._charges is None or self._charges.catalog is not catalog:
            self._charges = Charges(catalog, self.devices.claims)
        return self._charges

    def take_remarked(self) -> set[str]:
        """The pods that have changed with an owner, a PodGroup or a DeviceClass."""
        remarked, self._remarked = self._remarked, set()
        return remarked

    def set_namespace(self, name: str, labels: Labels | None) -> None:
        namespaces = dict(self.namespaces)  # snapshots share the old one
        if _store(namespaces, name, labels):
            self.namespaces = namespaces
            self._changes.anything = True
            self._changes.queues |= any(spec.selector is not None for spec in self.books.specs.values())
            self._other_revisions += 1

    def set_volume_claim(self, key: tuple[str, str], claim: VolumeClaim | None) -> None:
        self.set_storage(self.volumes.claims, key, claim)

    def set_volume(self, name: str, volume: Volume | None) -> None:
        self.set_storage(self.volumes.volumes, name, volume)

    def set_storage_class(self, name: str, storage_class: StorageClass | None) -> None:
        self.set_storage(self.volumes.classes, name, storage_class)

    def set_storage(self, table: dict[K, V], key: K, value: V | None) -> None:
        """`table` is one of those in `volumes`."""
        if _store(table, key, value):
            self._volumes_copy = None
            self._changes.volumes = True
            self._other_revisions += 1

    def set_disruption_budget(self, key: tuple[str, str], budget: DisruptionBudget | None) -> None:
        old = self.disruption_budgets.get(key)
        if _store(self.disruption_budgets, key, budget) and old:
            self._changes.budgets |= not budget or budget.allowed > old.allowed or budget.selector != old.selector
            self._changes.budgets |= bool(budget and budget.lets_unready_go > old.lets_unready_go)

    def set_pool(self, name: str, pool: Pool | None) -> None:
        _store(self.devices.readings, name, pool.readings if pool else None)
        self._catalog_changed(_store(self.devices.pools, name, pool))

    def set_claim_class(self, name: str, claim_class: ClaimClass | None) -> None:
        self._catalog_changed(_store(self.devices.classes, name, claim_class))

    def set_slice(self, name: str, new: Slice | None) -> None:
        self._catalog_changed(self.devices.set_slice(name, new))

    def set_device_class(self, name: str, device_class: DeviceClass | None) -> None:
        if _store(self.devices.device_classes, name, device_class):
            self.devices.retaint([rule for rule in self.devices.taint_rules.values() if rule.device_class == name])
            self._catalog_changed(True)
            old, self.devices.backing = self.devices.backing, Backing(self.devices.device_classes.values())
            if old.named.keys() != self.devices.backing.named.keys():
                self._remark({uid for uid, pod in self.pods.items() if self.devices.backing.applied(pod) is not pod})

    def set_taint_rule(self, name: str, rule: TaintRule | None) -> None:
        old = self.devices.taint_rules.get(name)
        if _store(self.devices.taint_rules, name, rule):
            self._catalog_changed(self.devices.retaint([one for one in (old, rule) if one]))

    def set_resource_claim(self, key: ClaimKey, claim: ResourceClaim | None) -> None:
        old = self.devices.claims.get(key)
        if not _store(self.devices.claims, key, claim):
            return
        self._changes.claims.add(key)
        self.books.outdate(tenant.pod.uid for tenant in self.claim_users(key))
        self._other_revisions += 1
        before, after = old and old.allocation, claim and claim.allocation
        if before and before != after:
            self.devices.enter(before.grants, before.node, -1)
            self._changes.grants_freed = True
            self._changes.freed[before.node] = None
        if after and before != after:
            self.devices.enter(after.grants, after.node, +1)

    def claim_users(self, key: ClaimKey) -> list[Tenant]:
        """Bound or reserved."""
        return self._neighbours.using(key)

    def anti_affinity_keys(self) -> set[str]:
        """The node labels by which tenants keep other pods away."""
        return self._neighbours.topology_keys()

    def repels(self, pods: list[Pod]) -> bool:
        """Whether some tenant's anti-affinity picks one of them."""
        return any(self._neighbours.repelling(pods, self.namespaces))

    def reserve(self, tenant: Tenant) -> None:
        """Count a pod that has no node as if it had this one, until it is seen bound or gone, or is released."""
        uid = tenant.pod.uid
        pod = tenant.pod if tenant.pod.stands_in else self.pods.get(uid)
        if pod and not pod.node:
            self._reserved[uid] = copy_with(tenant, pod=pod)
            self._place(uid, self._reserved[uid])

    def release(self, uid: str) -> None:
        if self._reserved.pop(uid, None):
            self._place(uid, None)

    @property
    def table(self) -> NodeTable:
        if self._table is None:
            self._table = NodeTable(self.nodes.values())
            self._free = {resource: column.copy() for resource, column in self._table.allocatable.items()}
            for node, used in self._used.items():
                self._refresh_free(node, used)
        return self._table

    @property
    def free(self) -> Mapping[str, Ints]:
        """By resource, in the order of `table`."""
        return self._free if self.table.nodes else {}

    def snapshot(self, pods: list[Pod], every_claim: bool = False, fleeting: bool = False) -> Snapshot:
        """As these pods see the cluster: their own reservations do not stand in their way.

        `every_claim` is for asking what other pods' leaving would free. A `fleeting` one saves the copying, and
        holds only until the cache next changes.
        """
        table, known = self.table, self.devices.claims
        claims = {key: known[key] for pod in pods for key in pod.claim_keys if key in known}
        # Who holds each allocation that Muster wrote. If only these pods' own plan does, it can still change.
        holders = {
            claim: {t.pod.uid for t in self.claim_users(key)} | {c.uid for c in claim.consumers if not c.is_pod}
            for key, claim in claims.items()
            if claim.ours
        }
        theirs = (uid for pod in pods for uid in (pod.uid, self.seats.get(pod.uid, "")))
        own = {uid: self._reserved[uid] for uid in theirs if uid in self._reserved}
        mounts = self._mounts(fleeting) if any(pod.demand.mounts for pod in pods) else None
        whole = Snapshot(
            table,
            self._free if fleeting else {resource: column.copy() for resource, column in self._free.items()},
            self._tenants if fleeting else self._tenants.copy(),
            tuple(self._neighbours.of(pods, self.namespaces)),
            self.namespaces,
            mounts.volumes.fixed_ties(pods) if mounts else {},
            self.devices.catalog(table),
            self.devices.ledger,
            frozenset(self._unreadable.values()),
            known.copy() if every_claim else claims,
            frozenset(claim.key for claim, uids in holders.items() if not uids),
            mix=self.census.mix,
            departed=self._departed() if every_claim else {},
            generation=self.generation,
            mounts=mounts,
            now=self.now,
            quota=self.quota(fleeting),
            gone=self._gone,
            ending_on=tuple(self._ending_on),
        )
        provisional = [claim for claim, uids in holders.items() if uids and uids <= own.keys()]
        return (whole.unallocated(provisional) if provisional else whole).without(own.values())

    def _departed(self) -> dict[ClaimKey, frozenset[str]]:
        def ended(uid: str) -> bool:
            pod = self.pods.get(uid)
            return pod is None or bool(pod.node and not pod.occupies)

        return {
            key: uids
            for key, claim in self.devices.claims.items()
            if (uids := frozenset(c.uid for c in claim.consumers if c.is_pod and ended(c.uid)))
        }

    def _remark(self, uids: set[str]) -> None:
        for uid in uids:
            old = self.pods[uid]
            self.set_pod(uid, old)
            if self.pods[uid] != old:
                self._remarked.add(uid)

    def _mounts(self, fleeting: bool) -> Mounts:
        volumes = self._volumes_copy = self._volumes_copy or self.volumes.copy()
        return Mounts(volumes, self._mounting if fleeting else self._mounting.copy(), volumes.attachments.values())

    def _catalog_changed(self, changed: bool) -> None:
        if changed:
            self.devices.outdate()
            self.books.outdate(self.books.with_devices)
            self._other_revisions += 1
            self._changes.catalog = True

    def _place(self, uid: str, new: Tenant | None) -> None:
        old = self._tenant_of.get(uid)
        if not _store(self._tenant_of, uid, new):
            return
        try:
            self._move(old, new)
        except Exception as error:
            raise Inconsistent(f"the room of pod {uid} cannot be counted") from error
        if not (old and new and _same_room(old, new) and old.pod.account == new.pod.account):
            self.books.outdate((uid,))

    def _move(self, old: Tenant | None, new: Tenant | None) -> None:
        self.revision += 1
        recount = not (old and new and _same_room(old, new))  # a reserved pod changes with each of Muster's marks
        if old:
            self._neighbours.remove(old)
            self._mounting.pop(old.pod.uid, None)
            _store(self._tenants, old.node, tuple([t for t in self._tenants[old.node] if t is not old]) or None)
            self.census.count(old.pod.demand, -1)
            if recount:
                self._count(old, -1)
        if new:
            self._neighbours.add(new)
            if new.pod.demand.mounts:
                self._mounting[new.pod.uid] = new
            self._tenants[new.node] = (*self._tenants.get(new.node, ()), new)
            self.census.count(new.pod.demand, +1)
            if recount:
                self._count(new, +1)
        self._changes.note(old, new)

    def _count(self, tenant: Tenant, sign: int) -> None:
        pod, node = tenant.pod, tenant.node
        used = self._used.get(node) or self._used.setdefault(node, {})
        for resource, amount in pod.demand.requests.items():
            if total := used.get(resource, 0) + sign * amount:
                used[resource] = total
            else:
                used.pop(resource, None)
        if not used:
            del self._used[node]
        if self._table is not None:
            self._refresh_free(node, pod.demand.requests)
        if pod.deleting:
            _store(self._ending_on, node, self._ending_on.get(node, 0) + sign or None)
        if tenant.grants:
            self.devices.enter(tenant.grants, node, sign)
        if tenants := self.priorities.get(pod.priority, 0) + sign:
            self.priorities[pod.priority] = tenants
        else:
            del self.priorities[pod.priority]

    def _refresh_free(self, node: str, resources: Collection[str]) -> None:
        if self._table is None or node not in self.nodes:
            return
        index, allocatable, used = self._table.index[node], self.nodes[node].allocatable, self.used(node)
        for resource in resources:
            if resource in self._free:
                free = allocatable.get(resource, 0) - used.get(resource, 0)
                self._free[resource][index] = max(free, DEEPEST_OVERDRAFT)


def _same_room(old: Tenant, new: Tenant) -> bool:
    one, other = old.pod, new.pod
    counted = old.node, old.grants, one.demand, one.deleting, one.priority
    return counted == (new.node, new.grants, other.demand, other.deleting, other.priority)


def _store(values: dict[K, V], key: K, value: V | None) -> bool:
    """Whether that changed anything."""
    old = values.get(key)
    if old is value or (old is not None and old == value):
        return False
    if value is None:
        del values[key]
    else:
        values[key] = value
    return True
