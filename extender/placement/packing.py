"""Which node is the better home: the one that strands least, and then the one with the smaller hole."""

from collections.abc import Container, Iterable, Mapping

import numpy as np

from extender.cache.nodes import Floats, Ints, Mask, NodeTable
from extender.model.device import is_accelerator
from extender.model.quantity import CPU, MEMORY, is_extended
from extender.placement.fragmentation.packer import Packer
from extender.placement.problem import Problem, Shape

ACCELERATOR_WEIGHT = 100.0


def weights(problem: Problem, shape: Shape) -> dict[str, float]:
    return _weights(problem.nodes, shape.needs)


def _weights(nodes: NodeTable, needs: Container[str]) -> dict[str, float]:
    """What one unit of each resource adds to a hole. Free accelerators count for a pod that needs none, too."""
    per_unit = {}
    for resource, largest in nodes.largest.items():
        scarce = is_accelerator(resource) or (is_extended(resource) and resource in needs)
        if scarce or resource in (CPU, MEMORY):
            per_unit[resource] = (ACCELERATOR_WEIGHT if scarce else 1.0) / max(largest, 1)
    return per_unit


def bulk(problem: Problem, shape: Shape) -> float:
    devices = ACCELERATOR_WEIGHT * problem.survey.bulk(shape.wants) if problem.survey and shape.wants else 0.0
    return devices + sum(weight * shape.needs.get(name, 0) for name, weight in weights(problem, shape).items())


def holes(problem: Problem, shape: Shape, free: Mapping[str, Ints]) -> Floats:
    if problem.node_cost is not None:
        return problem.node_cost
    sizes = hole_sizes(problem.nodes, shape.needs, free)
    return (sizes + ACCELERATOR_WEIGHT * problem.survey.holes).round(9) if problem.survey else sizes.round(9)


def hole_sizes(nodes: NodeTable, needs: Container[str], free: Mapping[str, Ints], among: Ints | None = None) -> Floats:
    """Without the devices that claims get."""
    sizes = np.zeros(len(nodes if among is None else among))
    for resource, weight in _weights(nodes, needs).items():
        sizes += weight * (free[resource] if among is None else free[resource][among])
    return sizes


def packer_of(problem: Problem) -> Packer | None:
    """If fragmentation has a say in this problem."""
    packer = problem.packer
    return packer if problem.node_cost is None and packer and packer.appraiser.knows_shapes else None


def best_first(
    problem: Problem, shape: Shape, free: Mapping[str, Ints], room: Ints, loss: Floats | None = None
) -> Ints:
    """The nodes with room for this shape."""
    nodes = np.flatnonzero(room)
    keys = (holes(problem, shape, free), *(() if loss is None else (loss,)), -shape.preference)
    return nodes[np.lexsort([key[nodes] for key in keys])]


def first_least(among: Mask, keys: Iterable[Floats]) -> int:
    """The first place with the least of the first key, then of the second, and so on."""
    places = among.nonzero()[0]
    for key in keys:
        values = key[places]
        places = places[values == values.min()]
    return int(places[0])
