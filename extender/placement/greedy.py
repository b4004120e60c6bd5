"""Best fit, one shape at a time. It places most groups, and what it misses goes to the exact search."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from extender.cache.nodes import Ints
from extender.placement.bounds import Bounds
from extender.placement.domains import roomy_domains
from extender.placement.packing import best_first, bulk
from extender.placement.problem import Problem, Shape, placed
from extender.placement.rules import Layout, Near

DOMAINS_TRIED = 16


def greedy(problem: Problem, bounds: Bounds) -> Layout | None:
    """The valid layout with the most members among a few tries."""
    best = None
    orders = _orders(problem, bounds)
    for variant in _variants(problem, bounds):
        for order in orders:
            layout = _Filling(variant).run(order)
            if problem.accepts(layout) and (best is None or placed(layout) > placed(best)):
                best = layout
                if placed(best) >= bounds.most:
                    return best
    return best


def _variants(problem: Problem, bounds: Bounds) -> Iterator[Problem]:
    """Best fit puts a leader in a hole too small for those who must be near it, so try their domain as a whole."""
    near = [rule for rule in problem.rules if isinstance(rule, Near) and rule.may_seed]
    if near:
        finest = max(near, key=lambda rule: rule.domains)
        shapes = finest.carriers | finest.matchers
        for domain in islice(roomy_domains(problem, bounds.rooms, shapes, finest.domain), DOMAINS_TRIED):
            yield problem.confined(shapes, finest.domain == domain)
    yield problem


def _orders(problem: Problem, bounds: Bounds) -> list[tuple[int, ...]]:
    shapes = problem.shapes
    size = [bulk(problem, shape) for shape in shapes]
    spare = [int(room.sum()) / shape.count for shape, room in zip(shapes, bounds.rooms, strict=True)]
    largest = sorted(range(len(shapes)), key=lambda index: -size[index])
    orders = [largest, sorted(largest, key=lambda index: spare[index])]
    if problem.minimum < problem.size:
        orders += [sorted(order, key=lambda index: not shapes[index].required) for order in (*orders, largest[::-1])]
    return list(dict.fromkeys(map(tuple, orders)))


class _Filling:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._free = {resource: column.copy() for resource, column in problem.free.items()}
        self._layout: Layout = [Counter() for _ in problem.shapes]
        self._tallies = {rule: rule.tally(self._layout) for rule in problem.rules}

    def run(self, order: tuple[int, ...]) -> Layout:
        # A rule may hold one shape back until another has its nodes, so go round while that helps.
        while sum(self._fill(self._problem.shapes[index]) for index in order) and self._tallies:
            pass
        return self._layout

    def _fill(self, shape: Shape) -> int:
        wanted = left = shape.count - self._layout[shape.index].total()
        if not wanted:
            return 0
        room = shape.room(self._free)
        nodes = best_first(self._problem, shape, self._free, room)
        for node, count in self._openings(shape, nodes, room[nodes]):
            left -= self._put(shape, node, min(count, left))
            if not left:
                break
        return wanted - left

    def _openings(self, shape: Shape, nodes: Ints, room: Ints) -> Iterator[tuple[int, int]]:
        """The best node that may take more now, and how many; asked again after each `_put`."""
        rules = [rule for rule in self._tallies if shape.index in rule.carriers | rule.matchers]
        if not rules:
            yield from zip(nodes.tolist(), room.tolist(), strict=True)
            return
        domains = [rule.domain[nodes] for rule in rules]
        while room.any():
            allowed = room
            for rule, domain in zip(rules, domains, strict=True):
                allowed = np.minimum(allowed, rule.allowance(self._tallies[rule], shape.index)[domain])
            best = int(np.argmax(allowed > 0))
            count = int(allowed[best])
            if not count:
                return
            yield int(nodes[best]), count
            room[best] -= count

    def _put(self, shape: Shape, node: int, count: int) -> int:
        self._layout[shape.index][node] += count
        for resource, need in shape.needs.items():
            self._free[resource][node] -= need * count
        for rule, tally in self._tallies.items():
            rule.add(tally, shape.index, node, count)
        return count
