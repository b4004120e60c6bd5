"""What one ask would take from one device."""

from typing import Literal

from extender.model.claim import Ask
from extender.model.device import ONE, Rounding
from extender.model.frozen import Amounts, FrozenMap
from extender.model.pool import Hardware
from extender.model.usage import capacity_of

# From this size on a fraction is rounded down to whole units. That is too little to let a further 0.001 in, and ten
# tenths still fit, which they would not if rounded up.
_LARGE = 10**6 * ONE


def portion(ask: Ask, hardware: Hardware) -> Amounts | Literal[False] | None:
    """Amounts for a share, None for the whole device, and False if the device cannot serve the ask at all."""
    capacity = capacity_of(hardware) if ask.fraction else hardware.capacity
    if any(amount > capacity.get(name, -1) for name, amount in ask.each.items()):
        return False
    if ask.admin:
        return None
    if ask.fraction:
        asked = {name: _part(size, ask.fraction) for name, size in capacity.items() if size}
        if not asked:
            return False  # a share of nothing would be granted without end
    elif ask.native and hardware.shared_by_claims:
        asked = {name: ask.each.get(name, _default(hardware, name)) for name in capacity}
    elif ask.each and not ask.native:
        asked = dict(ask.each)
    else:
        return False if hardware.share_only else None
    shares = {}
    for name, amount in asked.items():
        share = _rounded(amount, hardware.rounding.get(name, Rounding()))
        if share is None or share > capacity[name]:
            if amount < capacity[name] or ask.native:
                return False
            share = amount  # all of it, where the capacity is not a whole number of blocks
        shares[name] = share
    return FrozenMap(shares)


def contribution(hardware: Hardware, amounts: Amounts | None, name: str) -> int:
    """Towards a claim's total."""
    return (hardware.capacity if amounts is None else amounts).get(name, 0)


def _part(size: int, thousandths: int) -> int:
    part = -(-size * thousandths // ONE)
    return part - part % ONE if size >= _LARGE and thousandths < ONE else part


def _default(hardware: Hardware, name: str) -> int:
    default = hardware.rounding.get(name, Rounding()).default
    return hardware.capacity[name] if default is None else default


def _rounded(amount: int, rounding: Rounding) -> int | None:
    if rounding.values:
        return next((value for value in rounding.values if value >= amount), None)
    share = rounding.least - (rounding.least - max(amount, rounding.least)) // rounding.step * rounding.step
    return share if rounding.most is None or share <= rounding.most else None
