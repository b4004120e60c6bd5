"""What taking a device costs the claims that come later. The search prefers the device that costs least."""

import math
from functools import lru_cache

from extender.model.frozen import Amounts
from extender.model.pool import Frame
from extender.model.usage import Usage, can_take, capacity_of, left_of, take

# Cubed, the loss of a large partition outweighs that of several small ones. The two weights only break ties.
SIZE_POWER = 3
LEFTOVER_WEIGHT = 1e-3
CAPACITY_WEIGHT = 1e-6


@lru_cache(maxsize=4096)
def sizes(frame: Frame) -> tuple[float, ...]:
    """Each device's share of its unit: of a counter that all draw on, such as memory, or else of all counters."""
    if len(frame.devices) == 1:
        return (1.0,)
    shares = [{c: min(amount / (frame.counters[c] or 1), 1.0) for c, amount in d.consumes} for d in frame.devices]
    common = set.intersection(*map(set, shares))
    if common:
        return tuple(max(share[counter] for counter in common) for share in shares)
    return tuple(sum(share.values()) / len(frame.counters) for share in shares)


@lru_cache(maxsize=65536)
def wear(frame: Frame, usage: Usage, device: int, amounts: Amounts | None) -> float:
    after = take(frame, usage, device, amounts)
    lost = sum(
        size**SIZE_POWER
        for other, size in enumerate(sizes(frame))
        if can_take(frame, usage, other, None) and not can_take(frame, after, other, None)
    )
    leftover = 0.0 if amounts is None else part_left(frame, after, device)
    capacity = math.log2(1 + max(capacity_of(frame.devices[device]).values()))
    return lost + LEFTOVER_WEIGHT * leftover + CAPACITY_WEIGHT * capacity


@lru_cache(maxsize=65536)
def openness(frame: Frame, usage: Usage) -> float:
    """The largest part of a unit that can still be had, from 0 to 1."""
    return max(
        size * (part_left(frame, usage, device) if device in usage.shares else can_take(frame, usage, device, None))
        for device, size in enumerate(sizes(frame))
    )


def part_left(frame: Frame, usage: Usage, device: int) -> float:
    capacity = capacity_of(frame.devices[device])
    return max(0.0, min((left_of(frame, usage, device, n) / size for n, size in capacity.items() if size), default=0))
