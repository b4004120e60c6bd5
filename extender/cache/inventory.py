"""The one inventory. Taking it only copies references; it is worked out on first use, which a thread can do."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from extender.cache.cluster import Cache
from extender.cache.counted import counts_cards, undescribed_cards, with_counted
from extender.cache.items import PoolUse, as_cards, removed_from, units_of
from extender.model.device import ONE, PoolKey, is_gpu_driver, is_gpu_resource
from extender.model.frozen import FrozenMap
from extender.model.inventory import Holder, Item, NodeStock, Tally
from extender.model.node import Node
from extender.model.placement import Tenant
from extender.model.pool import Pool
from extender.model.readings import Readings

_NO_READINGS = Readings()
_ANY_CARD = ""


class _Basis(NamedTuple):
    """All that a node's stock follows from."""

    node: Node
    tenants: tuple[Tenant, ...]
    pools: list[PoolUse]
    strays: list[Holder]  # of cards here, under names that no pool has now
    readings: Readings
    faults: list[str]


Memo = dict[str, tuple[_Basis, NodeStock]]


class Inventory:
    """The cache as it was when this was made. A `memo` carries unchanged nodes from one inventory to the next."""

    def __init__(self, cache: Cache, memo: Memo | None = None) -> None:
        self._catalog = cache.devices.catalog(cache.table)
        self._ledger = cache.devices.ledger
        self._tenants = cache.tenants_by_node()
        self._claims = list(cache.devices.claims.values())
        self._readings = dict(cache.devices.readings)
        self._memo: Memo = {} if memo is None else memo

    @cached_property
    def nodes(self) -> list[NodeStock]:
        known = {}
        for basis in self._bases():
            before = self._memo.get(basis.node.name)
            known[basis.node.name] = before if before and before[0] == basis else (basis, _stock(basis))
        self._memo.clear()
        self._memo.update(known)
        return [stock for _, stock in known.values()]

    @cached_property
    def shared(self) -> tuple[Item, ...]:
        """Devices that are local to no node."""
        shelves, found = self._catalog.shelves, list[Item]()
        for key in dict.fromkeys(shelves.pool_of[unit].key for unit in shelves.remote):
            use = self._use(shelves.pools[key][0])
            found += (item for unit, items in units_of(use, _NO_READINGS) if not unit.node for item in items)
            found += removed_from(use)
        return tuple(found)

    def tenants(self, node: str) -> tuple[Tenant, ...]:
        return self._tenants.get(node, ())

    def _bases(self) -> Iterator[_Basis]:
        shelves = self._catalog.shelves
        pools: dict[str, list[PoolUse]] = {}
        for pool, _ in shelves.pools.values():
            for home in {pool.node, *(unit.node for unit in pool.units)}:
                pools.setdefault(home, []).append(self._use(pool))
        faults: dict[str, list[str]] = {}
        for pool in (*self._catalog.published, *(node.cards for node in self._catalog.nodes.nodes if node.cards)):
            if pool.fault and pool.key in shelves.set_aside:
                fault = pool.fault.removeprefix(f"node {pool.node}: ")
                faults.setdefault(pool.node, []).append(f"pool {pool.key.name} is set aside: {fault}")
        for node in self._catalog.nodes.nodes:
            name = node.name
            gone = [key for key in self._ledger.cards.get(name, ()) if key not in shelves.pools]
            strays = [holders[0] for key in gone for holders in self._holders.get(key, {}).values()]
            readings = self._readings.get(name, _NO_READINGS)
            yield _Basis(node, self._tenants.get(name, ()), pools.get(name, []), strays, readings, faults.get(name, []))

    def _use(self, pool: Pool) -> PoolUse:
        return PoolUse(pool, self._ledger.grants.get(pool.key, {}), self._holders.get(pool.key, {}))

    @cached_property
    def _holders(self) -> dict[PoolKey, dict[str, list[Holder]]]:
        held = [
            (grant, tenant.pod.namespace, tenant.pod.name, not tenant.pod.node)
            for tenants in self._tenants.values()
            for tenant in tenants
            for grant in tenant.grants
        ]
        planned = {(grant.id, pod) for grant, _, pod, _ in held if grant.id}
        for claim in self._claims:
            pods = [consumer.name for consumer in claim.consumers if consumer.is_pod] or [""]
            for grant in claim.allocation.grants if claim.allocation else ():
                held += ((grant, claim.namespace, pod, False) for pod in pods if (grant.id, pod) not in planned)
        holders: dict[PoolKey, dict[str, list[Holder]]] = {}
        for grant, namespace, pod, reserved in held:
            if not grant.admin:
                holder = Holder(namespace, pod, grant.claim, grant.amounts, reserved)
                holders.setdefault(grant.pool, {}).setdefault(grant.device, []).append(holder)
        return holders


def _stock(basis: _Basis) -> NodeStock:
    node, readings = basis.node, basis.readings
    cards: list[Item] = []
    devices: list[Item] = []
    for use in basis.pools:
        units = [(unit, items) for unit, items in units_of(use, readings) if unit.node == node.name]
        if is_gpu_driver(use.pool.key.driver):
            cards += as_cards(units, readings)
        else:
            devices += (item for _, items in units for item in items)
    if not any(is_gpu_driver(use.pool.key.driver) for use in basis.pools):
        cards = undescribed_cards(node)
    resources = _resources(node, basis.tenants)
    counted = {r: tally for r, tally in resources.items() if tally.used and is_gpu_resource(r) and counts_cards(r)}
    by_count = (*_by_resource(basis.tenants, counted), *basis.strays)
    faults = [*basis.faults, *node.card_notes, *filter(None, [readings.fault])]
    unreadable = [tenant.pod for tenant in basis.tenants if tenant.pod.grants is None]
    faults += (f"the allocation of pod {pod.namespace}/{pod.name} cannot be read" for pod in unreadable)
    if basis.strays or unreadable:
        unnamed = len(cards) if unreadable else len(basis.strays)
        counted[_ANY_CARD] = Tally(unnamed + 1, unnamed)  # never all of them for certain
    return NodeStock(
        node,
        resources,
        readings.host,
        tuple(with_counted(cards, counted) if counted else cards),
        tuple(devices),
        tuple(item for use in basis.pools for item in removed_from(use)),
        by_count,
        tuple(faults),
        set_aside=bool(basis.faults) and not any(card.pool for card in cards),
    )


def _resources(node: Node, tenants: Sequence[Tenant]) -> FrozenMap[str, Tally]:
    used = dict.fromkeys(node.allocatable, 0)
    for tenant in tenants:
        for resource, amount in tenant.pod.demand.requests.items():
            used[resource] = used.get(resource, 0) + amount
    return FrozenMap((resource, Tally(node.allocatable.get(resource, 0), used[resource])) for resource in sorted(used))


def _by_resource(tenants: Sequence[Tenant], counted: Mapping[str, Tally]) -> Iterator[Holder]:
    for pod in (tenant.pod for tenant in tenants):
        for resource in counted:
            if count := pod.demand.requests.get(resource):
                yield Holder(pod.namespace, pod.name, resource, FrozenMap({"count": count * ONE}), not pod.node)
