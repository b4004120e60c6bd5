"""Which node is the better home: the one with the smaller hole, where accelerators count far more than CPU."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from extender.cache.nodes import Floats, Ints
from extender.model.quantity import CPU, MEMORY, is_extended
from extender.placement.problem import Problem, Shape

ACCELERATOR_WEIGHT = 100.0


@lru_cache(maxsize=1024)
def is_accelerator(resource: str) -> bool:
    return is_extended(resource) and bool(re.search(r"gpu|tpu|/mig-|/neuron|/gaudi|/[cs]px_", resource))


def weights(problem: Problem, shape: Shape) -> dict[str, float]:
    """What one unit of each resource adds to a hole. Free accelerators count for a pod that needs none, too."""
    per_unit = {}
    for resource, allocatable in problem.nodes.allocatable.items():
        scarce = is_accelerator(resource) or (is_extended(resource) and resource in shape.needs)
        if scarce or resource in (CPU, MEMORY):
            per_unit[resource] = (ACCELERATOR_WEIGHT if scarce else 1.0) / max(int(allocatable.max()), 1)
    return per_unit


def bulk(problem: Problem, shape: Shape) -> float:
    devices = ACCELERATOR_WEIGHT * problem.survey.bulk(shape.wants) if problem.survey and shape.wants else 0.0
    return devices + sum(weight * shape.needs.get(name, 0) for name, weight in weights(problem, shape).items())


def holes(problem: Problem, shape: Shape, free: Mapping[str, Ints]) -> Floats:
    if problem.node_cost is not None:
        return problem.node_cost
    sizes = ACCELERATOR_WEIGHT * problem.survey.holes if problem.survey else np.zeros(len(problem.nodes))
    for resource, weight in weights(problem, shape).items():
        sizes += weight * free[resource]
    return sizes


def best_first(problem: Problem, shape: Shape, free: Mapping[str, Ints], room: Ints) -> Ints:
    """The nodes with room for this shape."""
    nodes = np.flatnonzero(room)
    return nodes[np.lexsort((holes(problem, shape, free)[nodes], -shape.preference[nodes]))]
