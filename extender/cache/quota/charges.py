"""What a pod costs, in thousandths of each resource. A card costs the same however it was asked for."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property, lru_cache
from typing import cast

from extender.cache.catalog import Catalog
from extender.cache.counted import counts_cards
from extender.model.device import ONE, Attribute, Grant, is_gpu_driver, is_gpu_resource
from extender.model.dra import ClaimKey, ResourceClaim
from extender.model.frozen import Amounts, FrozenMap
from extender.model.node import Node
from extender.model.placement import Tenant
from extender.model.pod import Demand
from extender.model.pool import Frame, Unit
from extender.model.quantity import CPU
from extender.model.queue import GPU
from extender.model.usage import capacity_of

CHARGED_BY = frozenset(["model", "mig-profile"])  # the attributes of a device that its charge depends on
MOST_REMEMBERED = 100_000
_SLICES = re.compile(r"(?:(\d)c\.)?(\d)g\.")  # of a MIG profile, such as 3g.20gb or 1c.3g.20gb
_FOUR_SLICES = re.compile(r"a30\b|rtx-?pro", re.I)  # other cards have seven
_AMD_PARTITIONS = {"dpx": 2, "tpx": 3, "qpx": 4, "cpx": 8}


class Charges:
    """By one catalog."""

    def __init__(self, catalog: Catalog, claims: Mapping[ClaimKey, ResourceClaim]) -> None:
        self.catalog = catalog
        self._claims = claims
        self._known: dict[tuple[Amounts, Amounts, str, tuple[Grant, ...]], Amounts] = {}
        self._peers: dict[str, str] = {}
        self._first_of_kind: dict[Hashable, str] = {}

    @cached_property
    def all_whole(self) -> bool:
        """No node makes a unit of a device plugin's resource cheaper than its name says, as time-slicing does."""
        table = self.catalog.nodes
        kinds = (table.nodes[table.index[name]] for name in set(map(self.peer, table.names)))
        offers = ((node, name) for node in kinds for name in node.allocatable if is_gpu_resource(name))
        return all(unit_charge(name, node) >= unit_charge(name, None) for node, name in offers)

    def lasting(self) -> "Charges":
        """One that later changes to the ResourceClaims do not reach."""
        other = copy(self)
        other._claims = dict(self._claims)
        return other

    def own(self, tenant: Tenant) -> Amounts:
        """For all that it does not share with other pods."""
        demand = tenant.pod.demand
        requests = demand.requests
        node = self.peer(tenant.node) if _asks_for_cards(requests) else ""
        key = requests, demand.backed, node, tenant.grants
        if (known := self._known.get(key)) is None:
            if len(self._known) >= MOST_REMEMBERED:
                self._known.clear()
            charge = demand_charge(demand, tenant.node, self.catalog)
            for grant in (grant for grant in tenant.grants if not grant.id):
                charge.update(grant_charge(grant, self.catalog))
            known = self._known[key] = FrozenMap(charge)
        return known

    def peer(self, node: str) -> str:
        """The first node that was seen to charge as this one does."""
        if node in self._peers:
            return self._peers[node]
        if (index := self.catalog.nodes.index.get(node)) is None:
            return ""
        own = self.catalog.nodes.nodes[index]
        labels = frozenset(label for label in own.labels.items() if _bears_on_charges(label[0]))
        peer = self._peers[node] = self._first_of_kind.setdefault(
            (own.allocatable, labels, model_on(index, self.catalog)), node
        )
        return peer

    def peers(self, nodes: Sequence[str]) -> list[str]:
        known = list(map(self._peers.get, nodes))
        return list(map(self.peer, nodes)) if None in known else cast(list[str], known)

    def shared(self, tenant: Tenant) -> dict[Grant, Amounts]:
        """Grants of ResourceClaims and of group-scoped claims. Each is paid once, however many pods hold it."""
        if not (tenant.grants or tenant.pod.demand.resource_claims):
            return {}
        grants = [grant for grant in tenant.grants if grant.id]
        if tenant.pod.demand.resource_claims and not grants:  # another scheduler's pod
            claims = filter(None, map(self._claims.get, tenant.pod.claim_keys))
            grants = [grant for claim in claims if claim.allocation for grant in claim.allocation.grants]
        return {grant: FrozenMap(grant_charge(grant, self.catalog)) for grant in grants}

    def together(self, tenants: Collection[Tenant]) -> Counter[str]:
        total: dict[str, int] = {}
        shared = {grant: charge for tenant in tenants for grant, charge in self.shared(tenant).items()}
        for charge in (*map(self.own, tenants), *shared.values()):
            for resource, amount in charge.items():
                total[resource] = total.get(resource, 0) + amount
        return Counter(total)


def uses_devices(demand: Demand, grants: Collection[Grant] | None) -> bool:
    return bool(grants or demand.resource_claims) or _asks_for_cards(demand.requests)


def is_cards(resource: str) -> bool:
    """Of a charge."""
    return resource == GPU or resource.startswith(f"{GPU}/")


@lru_cache(maxsize=8192)
def _asks_for_cards(requests: Amounts) -> bool:
    return any(map(is_gpu_resource, requests))


def demand_charge(demand: Demand, node: str, catalog: Catalog) -> Counter[str]:
    """A backed resource counts under its own name alone, since its devices are charged as cards."""
    return requests_charge(demand.requests, node, catalog) + Counter({r: n * ONE for r, n in demand.backed.items()})


def requests_charge(requests: Mapping[str, int], node: str, catalog: Catalog) -> Counter[str]:
    """Each resource under its own name, and cards from the device plugin under `gpu` and `gpu/MODEL` too."""
    charge = Counter({name: amount if name == CPU else amount * ONE for name, amount in requests.items()})
    index = catalog.nodes.index.get(node)
    for name in filter(is_gpu_resource, requests):
        cards = requests[name] * unit_charge(name, None if index is None else catalog.nodes.nodes[index])
        charge.update(dict.fromkeys(_gpu_names(None if index is None else model_on(index, catalog)), cards))
    return +charge


@lru_cache(maxsize=4096)
def _bears_on_charges(label: str) -> bool:
    """`unit_charge` reads no others."""
    return label.endswith((".product", ".replicas")) or label.startswith("cloud.google.com/gke-")


def unit_charge(resource: str, node: Node | None) -> int:
    """For one unit of a device plugin's resource on this node."""
    if not counts_cards(resource):
        return 0
    if resource == "koordinator.sh/gpu":  # a percentage
        return ONE // 100
    labels, plain = node.labels if node else {}, resource.removesuffix(".shared")
    product = labels.get(f"{plain}.product") or labels.get("nvidia.com/gpu.product", "")
    profile = plain.partition("/mig-")[2] or labels.get(f"{plain}.product", "").partition("-MIG-")[2]
    profile = profile or labels.get("cloud.google.com/gke-gpu-partition-size", "")
    part = _mig_part(profile, product) or ONE // _AMD_PARTITIONS.get(plain.partition("/")[2][:3], 1)
    # Where shared cards are renamed, the plain resource stands for the others.
    shared = plain != resource or not (node and f"{plain}.shared" in node.allocatable)
    replicas = labels.get(f"{plain}.replicas", "") or labels.get("cloud.google.com/gke-max-shared-clients-per-gpu", "")
    return max(part // max(int(replicas[:6]), 1), 1) if shared and replicas.isascii() and replicas.isdecimal() else part


def model_on(node: int, catalog: Catalog) -> Attribute | None:
    """Of the cards that its device plugin hands out."""
    labelled, local = catalog.nodes.nodes[node].cards, catalog.shelves.local.get(node, ()) if catalog.published else ()
    published = (catalog.shelves.units[u] for u in local if is_gpu_driver(catalog.shelves.pool_of[u].key.driver))
    units = (*published, *(labelled.units[:1] if labelled else ()))
    return next(filter(None, (unit.attribute(0, "model") for unit in units)), None)


def grant_charge(grant: Grant, catalog: Catalog) -> dict[str, int]:
    if grant.admin:
        return {}
    if place := catalog.locate(grant):
        return device_charge(grant.pool.driver, catalog.shelves.units[place[0]], place[1], grant.amounts)
    counters = {f"{grant.pool.driver}/{name}": amount for name, amount in (grant.amounts or {}).items()}
    return counters | ({GPU: ONE} if is_gpu_driver(grant.pool.driver) else {})  # its size is not known


def device_charge(driver: str, unit: Unit, device: int, amounts: Mapping[str, int] | None) -> dict[str, int]:
    """`amounts` is None for all of the device. What it takes of each capacity is charged as `DRIVER/NAME`."""
    hardware = unit.frame.devices[device]
    charge = {f"{driver}/{name}": n for name, n in (hardware.capacity if amounts is None else amounts).items()}
    if is_gpu_driver(driver):
        model, capacity = unit.attribute(device, "model"), capacity_of(hardware)
        size = _mig_part(str(unit.attribute(device, "mig-profile")), str(model)) or _counted_part(unit.frame, device)
        shares = (
            _part(size * amount, capacity[name]) for name, amount in (amounts or {}).items() if capacity.get(name)
        )
        charge |= dict.fromkeys(_gpu_names(model), max(shares, default=size))
    return charge


def _gpu_names(model: Attribute | None) -> Iterator[str]:
    yield GPU
    if model:
        yield f"{GPU}/{model}"


def _mig_part(profile: str, card: str) -> int:
    """By compute slices, since those of one card never add up to more than the card. 0 for no profile."""
    slices = _SLICES.match(profile)
    return min(ONE * int(slices[1] or slices[2]) // (4 if _FOUR_SLICES.search(card) else 7), ONE) if slices else 0


@lru_cache(maxsize=4096)
def _counted_part(frame: Frame, device: int) -> int:
    """A partition's share of a counter that all of its card's draw on, such as memory, or else of all counters."""
    if len(frame.devices) == 1:
        return ONE
    common = set.intersection(*({counter for counter, _ in one.consumes} for one in frame.devices))
    parts = {c: min(_part(ONE * n, frame.counters[c] or 1), ONE) for c, n in frame.devices[device].consumes}
    return max(map(parts.__getitem__, common)) if common else max(sum(parts.values()) // len(frame.counters), 1)


def _part(taken: int, whole: int) -> int:
    """Rounded down, so that a full card never costs more than one. A tenth that lacks a byte is still a tenth."""
    return max((taken * 1000 + whole) // (whole * 1000), 1)
