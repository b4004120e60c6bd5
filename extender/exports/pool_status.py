"""A DevicePool's status: its use, and what keeps each device from a new holder."""

from collections import Counter
from collections.abc import Iterator, Mapping

from extender.exports.allocation import quantities
from extender.model.device import Grant
from extender.model.json import Json
from extender.model.pool import Pool, Unit
from extender.model.quantity import format_millis
from extender.model.usage import Usage, can_take, capacity_of, left_of, pool_usage

MOST_NAMED = 3


def pool_status(pool: Pool, grants: Mapping[Grant, int], fault: str) -> Json:
    """`fault` is why the pool is set aside, if it is."""
    holders: Counter[str] = Counter()
    drawing: dict[str, set[str]] = {}  # the devices in use, by counter
    for grant, count in grants.items():
        holders[grant.device] += count
        place = pool.places.get(grant.device)
        for counter in pool.units[place[0]].consumed_by(place[1]) if place else grant.consumes:
            drawing.setdefault(counter, set()).add(grant.device)
    usages, devices, counters, available = pool_usage(pool, grants.items()), [], {}, 0
    for index, unit in enumerate(pool.units):
        usage = usages.get(index) or Usage(unit.frame.counters)
        for name, total, left in zip(unit.counters.values, unit.frame.counters, usage.counters, strict=True):
            counters[name] = {"total": format_millis(name, total), "used": format_millis(name, total - left)}
        for device, name in enumerate(unit.names.values):
            conditions = [*_in_use(holders[name]), *_obstacles(unit, usage, device, drawing)]
            used = {"used": quantities(usage.shares[device])} if usage.shares.get(device) else {}
            devices.append({"name": name, **used, "conditions": conditions})
            available += not fault and _is_available(unit, usage, device)
    for name in sorted(holders.keys() - pool.places.keys()):
        removed = [] if pool.fault else [_condition("Removed", "no longer in the pool, but still held")]
        devices.append({"name": name, "conditions": [*_in_use(holders[name]), *removed]})
    status = {"total": len(pool.places), "inUse": len(holders), "available": available, "devices": devices}
    return status | ({"counters": counters} if counters else {}) | ({"fault": fault} if fault else {})


def _is_available(unit: Unit, usage: Usage, device: int) -> bool:
    hardware = unit.frame.devices[device]
    if hardware.unschedulable:
        return False
    if device in usage.shares:
        return any(left_of(unit.frame, usage, device, name) > 0 for name in capacity_of(hardware))
    return can_take(unit.frame, usage, device, None)


def _in_use(holders: int) -> list[Json]:
    return [_condition("InUse", "1 holder" if holders == 1 else f"{holders} holders")] if holders else []


def _obstacles(unit: Unit, usage: Usage, device: int, drawing: Mapping[str, set[str]]) -> Iterator[Json]:
    hardware = unit.frame.devices[device]
    if hardware.unschedulable:
        yield _condition("Cordoned", "gets no new holders")
    short = [counter for counter, amount in hardware.consumes if usage.counters[counter] < amount]
    if usage.holds(device) or not short:
        return
    names = unit.counters.values
    if beyond := [names[counter] for counter, amount in hardware.consumes if unit.frame.counters[counter] < amount]:
        yield _condition("Blocked", f"consumes more {beyond[0]} than the pool has")
        return
    others = sorted({name for counter in short for name in drawing[names[counter]]})
    more = f" and {len(others) - MOST_NAMED} more" if len(others) > MOST_NAMED else ""
    yield _condition("Blocked", f"overlaps {', '.join(others[:MOST_NAMED])}{more}")


def _condition(kind: str, message: str) -> Json:
    return {"type": kind, "status": "True", "message": message}
