"""Puts a pool together from its ResourceSlices."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from extender.model.device import Source
from extender.model.dra import Slice
from extender.model.frozen import FrozenMap
from extender.model.pool import Pool, make_pool


def assemble(slices: Collection[Slice]) -> Pool:
    """Only the newest generation counts, and only once all of it is there."""
    newest = max(one.generation for one in slices)
    current = sorted((one for one in slices if one.generation == newest), key=lambda one: one.name)
    first = current[0]
    if len(current) != first.count:
        fault = f"it is incomplete, with {len(current)} of the {first.count} ResourceSlices of generation {newest}"
        return Pool(first.pool, Source.SLICE, fault=fault, node=first.node)
    # In 1.34 a counter set belongs to its slice, so two slices may use one name. From 1.35 it belongs to the pool.
    declared = Counter(name for one in current for name in one.counter_sets)
    counters: dict[str, int] = {}
    devices = []
    for one in current:
        own = {name: f"{one.name}:{name}" for name in one.counter_sets if declared[name] > 1}
        for name, amounts in one.counter_sets.items():
            counters |= {f"{own.get(name, name)}/{counter}": amount for counter, amount in amounts.items()}
        for device in one.devices:
            renamed = ((name.partition("/"), amount) for name, amount in device.consumes.items())
            consumes = FrozenMap((f"{own.get(name, name)}/{counter}", n) for (name, _, counter), n in renamed)
            devices.append(replace(device, consumes=consumes) if own else device)
    return make_pool(first.pool, Source.SLICE, devices, FrozenMap(counters))
