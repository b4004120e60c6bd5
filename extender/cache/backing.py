"""Which extended resources DeviceClasses back. A node whose device plugin offers one serves it that way instead."""

import re
from collections.abc import Iterable

from extender.cache.nodes import Mask, NodeTable
from extender.model.device import Device, PoolKey, Source
from extender.model.dra import CLASS_RESOURCE, DeviceClass
from extender.model.frozen import NO_AMOUNTS, copy_with
from extender.model.pod import Demand, Pod
from extender.model.pool import Pool, make_pool

PLUGIN = "device plugin of "  # no real driver has a space in its name


class Backing:
    def __init__(self, classes: Iterable[DeviceClass] = ()) -> None:
        """Of two classes that name one resource, Kubernetes takes the newer, and then the first by name."""
        ranked = sorted((one for one in classes if one.resource), key=lambda one: (-one.created, one.name))
        self.named = {one.resource: one.name for one in reversed(ranked)}
        self._last = (Demand(NO_AMOUNTS),) * 2  # before and after `_split`, since siblings come in runs

    def class_of(self, resource: str) -> str:
        """Empty if none backs it."""
        implicit = resource.startswith(CLASS_RESOURCE)
        return resource.removeprefix(CLASS_RESOURCE) if implicit else self.named.get(resource, "")

    def applied(self, pod: Pod) -> Pod:
        """With its backed resources apart from its requests. Of a bound pod, only the status tells that."""
        if pod.node:
            wanted = pod.wanted and self._split(pod.wanted)
            return pod if wanted is pod.wanted else copy_with(pod, wanted=wanted)
        demand = self._split(pod.demand)
        return pod if demand is pod.demand else copy_with(pod, demand=demand)

    def _split(self, demand: Demand) -> Demand:
        last, split = self._last
        if demand is not last:
            split = demand.backing(list(filter(self.class_of, (*demand.requests, *demand.backed))))
            self._last = demand, split
        return split


def plugin_nodes(nodes: NodeTable, resource: str) -> Mask:
    return nodes.allocatable[resource] > 0 if resource in nodes.allocatable else ~nodes.everywhere()


def plugin_driver(resource: str) -> str:
    """Spelt so that it is never taken for a GPU driver."""
    return PLUGIN + re.sub(r"[-./]", "_", resource)


def plugin_pool(nodes: NodeTable, resource: str) -> Pool:
    """One token device on each node whose plugin offers the resource. Only an ask that occupies nothing can get it."""
    key = PoolKey(plugin_driver(resource), resource)
    [unit] = make_pool(key, Source.LABELS, [Device("plugin", node="*", unschedulable=True)]).units
    offering = (node.name for node in nodes.nodes if node.allocatable.get(resource))
    return Pool(key, Source.LABELS, tuple(copy_with(unit, node=name) for name in offering))
