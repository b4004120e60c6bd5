"""A pool, cut into units: the devices that draw on the same counters, such as one card's partitions.

Eight thousand like cards share one Frame, and their attributes share one Series for each name. The search then judges
a kind of card once, and compares by identity.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from extender.model.constraints import NodeSelector, Taint, only_node
from extender.model.device import Attribute, Device, PoolKey, Rounding, Source
from extender.model.errors import suggestion
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap
from extender.model.readings import Readings

T = TypeVar("T")


class Hardware(NamedTuple):
    """A device without its name, attributes and place."""

    capacity: Amounts
    rounding: FrozenMap[str, Rounding]
    consumes: tuple[tuple[int, int], ...]  # the counter's place in the frame, and the amount
    share_only: bool
    shared_by_claims: bool
    unschedulable: bool
    taints: tuple[Taint, ...]


@dataclass(frozen=True, eq=False)
class Frame:
    counters: tuple[int, ...]
    devices: tuple[Hardware, ...]


@dataclass(frozen=True, eq=False)
class Series(Generic[T]):
    """One value for each device of a unit."""

    values: tuple[T, ...]


@dataclass(frozen=True, slots=True)
class Unit:
    frame: Frame
    names: Series[str]
    counters: Series[str]
    attributes: Mapping[str, Series[Attribute | None]]
    node: str  # if all of it is local to one
    reach: tuple[NodeSelector | None, ...]  # otherwise, for each device

    def attributes_of(self, device: int) -> dict[str, Attribute]:
        values = ((name, series.values[device]) for name, series in self.attributes.items())
        return {name: value for name, value in values if value is not None}

    def attribute(self, device: int, name: str) -> Attribute | None:
        return self.attributes[name].values[device] if name in self.attributes else None

    def consumed_by(self, device: int) -> Amounts:
        return FrozenMap((self.counters.values[c], amount) for c, amount in self.frame.devices[device].consumes)


@dataclass(frozen=True, slots=True)
class Pool:
    key: PoolKey
    source: Source
    units: tuple[Unit, ...] = ()
    fault: str = ""  # why it is set aside; it then has no units
    node: str = ""  # of a faulty or empty pool, where that is known
    places: Mapping[str, tuple[int, int]] = field(default_factory=dict, compare=False)  # unit and device, by name
    readings: Readings | None = field(default=None, compare=False)  # new ones must not restart any search


def derived_pool_name(node: str) -> str:
    """No DevicePool can have this name."""
    return f"{node}/cards"


def make_pool(key: PoolKey, source: Source, devices: Sequence[Device], counters: Amounts = NO_AMOUNTS) -> Pool:
    """Where devices and counters disagree the pool is set aside: an ignored counter would let partitions overlap."""
    if fault := _fault(devices, counters):
        return Pool(key, source, fault=fault, node=devices[0].node)
    units = tuple(_unit(linked, counters) for linked in _linked(devices))
    places = {name: (u, d) for u, unit in enumerate(units) for d, name in enumerate(unit.names.values)}
    return Pool(key, source, units, places=places)


def _fault(devices: Sequence[Device], counters: Amounts) -> str:
    names: set[str] = set()
    for device in devices:
        if device.name in names:
            return f"two devices are named {device.name}"
        names.add(device.name)
        if counter := min(device.consumes.keys() - counters.keys(), default=""):
            return f"device {device.name} consumes the undeclared counter {counter}{suggestion(counter, counters)}"
        if name := min(device.rounding.keys() - device.capacity.keys(), default=""):
            return f"device {device.name} has a block size for {name}, but no such capacity"
    return ""


def _linked(devices: Sequence[Device]) -> Iterable[list[Device]]:
    """Union-find over counters."""
    parent: dict[str, str] = {}

    def root(counter: str) -> str:
        while parent.setdefault(counter, counter) != counter:
            parent[counter] = parent[parent[counter]]
            counter = parent[counter]
        return counter

    drawn = [[counter for counter, amount in device.consumes.items() if amount] for device in devices]
    for own in drawn:
        for counter in own[1:]:
            parent[root(counter)] = root(own[0])
    units: dict[Hashable, list[Device]] = {}
    for index, (device, own) in enumerate(zip(devices, drawn, strict=True)):
        units.setdefault(root(own[0]) if own else index, []).append(device)
    return units.values()


def _unit(devices: list[Device], counters: Amounts) -> Unit:
    names = sorted({counter for device in devices for counter, amount in device.consumes.items() if amount})
    place = {name: index for index, name in enumerate(names)}
    hardware = tuple(
        Hardware(
            device.capacity,
            device.rounding,
            tuple(sorted((place[counter], amount) for counter, amount in device.consumes.items() if amount)),
            device.share_only,
            device.shared_by_claims,
            device.unschedulable,
            device.taints,
        )
        for device in devices
    )
    sizes = tuple(counters[name] for name in names)
    local = len({device.node for device in devices}) == 1 and bool(devices[0].node)
    return Unit(
        _frames.setdefault((sizes, hardware), Frame(sizes, hardware)),
        _series(device.name for device in devices),
        _series(names),
        {
            name: _series(device.attributes.get(name) for device in devices)
            for name in dict.fromkeys(name for device in devices for name in device.attributes)
        },
        devices[0].node if local else "",
        () if local else tuple(only_node(device.node) if device.node else device.reach for device in devices),
    )


_frames: WeakValueDictionary[Hashable, Frame] = WeakValueDictionary()
_all_series: WeakValueDictionary[Hashable, Series[Any]] = WeakValueDictionary()


def _series(values: Iterable[T]) -> Series[T]:
    series = Series(tuple(values))
    return _all_series.setdefault((series.values, tuple(map(type, series.values))), series)  # True is not 1
