"""A pool's devices with their holders, and a GPU pool's devices as cards with partitions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from extender.model.device import NO_ATTRIBUTES, ONE, Attribute, Attributes, Grant, is_gpu_driver
from extender.model.frozen import FrozenMap
from extender.model.inventory import PARENT, PROFILE, Holder, Item, State, Tally
from extender.model.pool import Frame, Pool, Series, Unit
from extender.model.quantity import MEMORY
from extender.model.readings import Readings
from extender.model.usage import Usage, can_take, capacity_of, left_of, pool_usage

_OF_A_PARTITION = (PROFILE, PARENT, "uuid", "gpuInstance", "computeInstance")


class PoolUse(NamedTuple):
    pool: Pool
    grants: Mapping[Grant, int]
    holders: Mapping[str, list[Holder]]  # by device


def units_of(use: PoolUse, readings: Readings) -> Iterator[tuple[Unit, list[Item]]]:
    usages = pool_usage(use.pool, use.grants.items())
    for index, unit in enumerate(use.pool.units):
        usage = usages.get(index) or Usage(unit.frame.counters)
        yield unit, [_item(use, unit, usage, device, readings) for device in range(len(unit.frame.devices))]


def removed_from(use: PoolUse) -> Iterator[Item]:
    for name in sorted(use.holders.keys() - use.pool.places.keys()):
        yield Item(name, use.pool.key, NO_ATTRIBUTES, FrozenMap(), State.REMOVED, tuple(use.holders[name]))


def as_cards(units: Iterable[tuple[Unit, list[Item]]], readings: Readings) -> list[Item]:
    """A partition belongs to the card that it names, or else to the one whose counters it draws on."""
    cards: list[Item] = []
    orphans: dict[str, list[Item]] = {}
    for unit, items in units:
        if len(items) == 1 and PARENT not in items[0].attributes:
            cards += items
            continue
        whole = [d for d in _largest(unit.frame) if not items[d].attributes.keys() & {PROFILE, PARENT}]
        owners = {d: _owner(unit.frame, whole, d) for d in range(len(items)) if d not in whole}
        cards += (_with_partitions(items[w], [items[d] for d, owner in owners.items() if owner == w]) for w in whole)
        for part in (items[d] for d, owner in owners.items() if owner is None):
            orphans.setdefault(str(part.attributes.get(PARENT, items[0].name)), []).append(part)
    for place, card in enumerate(cards):
        if parts := orphans.pop(str(card.attributes.get("uuid")), None):
            cards[place] = _with_partitions(card, [*card.partitions, *parts])
    return cards + [_card_of(parts, readings) for parts in orphans.values()]


def _item(use: PoolUse, unit: Unit, usage: Usage, device: int, readings: Readings) -> Item:
    name, attributes = unit.names.values[device], _attributes(tuple(unit.attributes.items()), device)
    capacity, state = _capacity(unit.frame, usage, device), _state(unit.frame, usage, device)
    if MEMORY not in capacity and MEMORY in unit.counters.values and is_gpu_driver(use.pool.key.driver):
        # A pool may give a card's size only as what it draws from the counter of that name.
        size = unit.consumed_by(device).get(MEMORY, 0)
        capacity = FrozenMap(capacity | {MEMORY: Tally(size, size * usage.holds(device))}) if size else capacity
    holders, reading = tuple(use.holders.get(name, ())), readings.cards.get(str(attributes.get("uuid")))
    return Item(name, use.pool.key, attributes, capacity, state, holders, reading=reading)


@lru_cache(maxsize=4096)
def _attributes(series: tuple[tuple[str, Series[Attribute | None]], ...], device: int) -> Attributes:
    """Like cards share one copy, of this and of their capacity."""
    return FrozenMap((name, value) for name, one in series if (value := one.values[device]) is not None)


@lru_cache(maxsize=4096)
def _capacity(frame: Frame, usage: Usage, device: int) -> FrozenMap[str, Tally]:
    return FrozenMap(
        (name, Tally(size, size if device in usage.whole else size - left_of(frame, usage, device, name)))
        for name, size in frame.devices[device].capacity.items()
    )


def _state(frame: Frame, usage: Usage, device: int) -> State:
    hardware = frame.devices[device]
    if device in usage.whole:
        return State.HELD
    if device in usage.shares:
        room = any(left_of(frame, usage, device, name) > 0 for name in capacity_of(hardware))
        return State.SHARED if room else State.HELD
    if hardware.unschedulable or hardware.taints:
        return State.CORDONED
    return State.FREE if can_take(frame, usage, device, None) else State.BLOCKED


@lru_cache(maxsize=4096)
def _largest(frame: Frame) -> list[int]:
    """The devices that class `gpu` would take for whole cards, unless they are marked as partitions."""
    shares = [{c: min(amount / (frame.counters[c] or 1), 1.0) for c, amount in d.consumes} for d in frame.devices]
    common = set.intersection(*map(set, shares))
    sizes = [max(share[counter] for counter in common) if common else sum(share.values()) for share in shares]
    largest = max(sizes)
    return [device for device, size in enumerate(sizes) if size == largest]


def _owner(frame: Frame, cards: Sequence[int], partition: int) -> int | None:
    drawn = dict(frame.devices[partition].consumes).keys()
    return max(cards, key=lambda card: len(drawn & dict(frame.devices[card].consumes).keys()), default=None)


def _with_partitions(card: Item, parts: Sequence[Item]) -> Item:
    state, capacity = card.state, card.capacity
    if not card.used and any(part.used for part in parts):
        state = State.SHARED if any(part.state in (State.FREE, State.SHARED) for part in parts) else State.HELD
    if MEMORY in capacity:
        taken = sum(part.capacity[MEMORY].used for part in parts if MEMORY in part.capacity)
        capacity = FrozenMap(capacity | {MEMORY: capacity[MEMORY].plus(Tally(0, taken))})
    return replace(card, state=state, capacity=capacity, partitions=tuple(parts))


def _card_of(parts: Sequence[Item], readings: Readings) -> Item:
    """A card in MIG mode is no device itself."""
    first = parts[0]
    uuid = str(first.attributes.get(PARENT, ""))
    attributes = {name: value for name, value in first.attributes.items() if name not in _OF_A_PARTITION}
    reading = readings.cards.get(uuid)
    sizes = [part.capacity[MEMORY].total for part in parts if MEMORY in part.capacity]
    size = sum(sizes) if uuid and not any(part.state is State.BLOCKED for part in parts) else max(sizes, default=0)
    if reading and reading.framebuffer:
        size = reading.framebuffer.total * ONE
    card = Item(
        uuid.lower() or first.name.partition("-mig")[0],
        first.pool,
        FrozenMap(attributes | ({"uuid": uuid} if uuid else {})),
        FrozenMap({MEMORY: Tally(size)} if size else {}),
        State.CORDONED if all(part.state is State.CORDONED for part in parts) else State.FREE,
        reading=reading,
        split=True,
    )
    return _with_partitions(card, parts)
