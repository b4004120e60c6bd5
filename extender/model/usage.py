"""How much of a unit is in use, and whether it can give more. This is the one place where devices are counted."""

from collections.abc import Iterable
from typing import NamedTuple

from extender.model.device import ONE, Grant
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap
from extender.model.pool import Frame, Hardware, Pool

FRACTION = "fraction"  # what a share takes from a device that has no capacity of its own
_ALL_OF_IT: Amounts = FrozenMap({FRACTION: ONE})


class Usage(NamedTuple):
    counters: tuple[int, ...]  # what is left of each; negative if the pool has shrunk
    whole: frozenset[int] = frozenset()  # devices, by their place in the frame
    shares: FrozenMap[int, Amounts] = FrozenMap()  # what has been taken from each shared device

    def holds(self, device: int) -> bool:
        return device in self.whole or device in self.shares

    @property
    def in_use(self) -> bool:
        return bool(self.whole or self.shares)


def capacity_of(hardware: Hardware) -> Amounts:
    return hardware.capacity or _ALL_OF_IT


def left_of(frame: Frame, usage: Usage, device: int, name: str) -> int:
    taken, capacity = usage.shares.get(device, NO_AMOUNTS), capacity_of(frame.devices[device])
    size = capacity.get(name, 0)
    by_fraction = 0 if name == FRACTION else size * taken.get(FRACTION, 0) // ONE  # granted before it had a capacity
    return size - taken.get(name, 0) - by_fraction


def can_take(frame: Frame, usage: Usage, device: int, amounts: Amounts | None) -> bool:
    """`amounts` is None for the whole device."""
    if device in usage.whole or (amounts is None and device in usage.shares):
        return False
    if amounts and any(amount > left_of(frame, usage, device, name) for name, amount in amounts.items()):
        return False
    return device in usage.shares or all(usage.counters[c] >= n for c, n in frame.devices[device].consumes)


def take(frame: Frame, usage: Usage, device: int, amounts: Amounts | None) -> Usage:
    counters = usage.counters if usage.holds(device) else _less(usage.counters, frame.devices[device].consumes)
    if amounts is None:
        return Usage(counters, usage.whole | {device}, usage.shares)
    before = usage.shares.get(device, NO_AMOUNTS)
    after = FrozenMap({**before, **{name: before.get(name, 0) + amount for name, amount in amounts.items()}})
    return Usage(counters, usage.whole, FrozenMap({**usage.shares, device: after}))


def pool_usage(pool: Pool, grants: Iterable[tuple[Grant, int]]) -> dict[int, Usage]:
    """Of the units that these grants touch, each grant with its number of holders."""
    usages: dict[int, Usage] = {}
    departed: dict[str, Amounts] = {}
    for grant, holders in grants:
        if grant.device not in pool.places:
            departed[grant.device] = grant.consumes
            continue
        index, device = pool.places[grant.device]
        frame, amounts = pool.units[index].frame, grant.amounts
        if amounts and holders > 1 and not grant.id:
            amounts = FrozenMap((name, amount * holders) for name, amount in amounts.items())
        usages[index] = take(frame, usages.get(index) or Usage(frame.counters), device, amounts)
    # A partition that has left the pool still sits on its card while a pod holds it.
    for consumes in filter(None, departed.values()):
        for index, unit in enumerate(pool.units):
            drawn = [(place, consumes[name]) for place, name in enumerate(unit.counters.values) if name in consumes]
            if drawn:
                usage = usages.get(index) or Usage(unit.frame.counters)
                usages[index] = usage._replace(counters=_less(usage.counters, drawn))
    return usages


def _less(counters: tuple[int, ...], drawn: Iterable[tuple[int, int]]) -> tuple[int, ...]:
    left = list(counters)
    for place, amount in drawn:
        left[place] -= amount
    return tuple(left)
