"""What each queue is owed, and where it stands against that."""

import math
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from extender.cache.quota.charges import is_cards, unit_charge
from extender.cache.quota.tree import ROOT, QueueTree
from extender.model.device import ONE, is_accelerator, is_gpu_resource
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap
from extender.model.quantity import CPU, MEMORY
from extender.model.queue import GPU

HUGE = 1e200  # far below what a float holds


class Share(NamedTuple):
    """The least goes first. Queues of weight 0 come after all others, and compare by their use."""

    weightless: bool
    value: Fraction | float  # exact, unless past use is in it

    def __str__(self) -> str:
        return "inf" if self.weightless else f"{float(self):.3g}"

    def __float__(self) -> float:
        return math.inf if self.weightless else _capped(self.value)


class Shrunk(NamedTuple):
    resource: str
    together: int  # its own guarantee and its siblings'
    bound: int  # the parent's guarantee, or the cluster's capacity


class Guarantees:
    def __init__(self, tree: QueueTree, capacity: Amounts) -> None:
        self.tree = tree
        self.capacity = capacity
        self.shrunk: dict[str, list[Shrunk]] = {}
        self._stated: dict[str, Counter[str]] = {}
        self._owed: dict[str, Amounts] = {}
        self._bounds: dict[str, Amounts] = {}
        self._borrowing: dict[str, tuple[Mapping[str, int], bool]] = {}
        self._shared = {
            r for r in capacity if r in (GPU, CPU, MEMORY) or (is_accelerator(r) and not is_gpu_resource(r))
        }
        self._state(ROOT)
        self._hand_down(ROOT, capacity)

    def of(self, queue: str) -> Amounts:
        """In force. A queue that names no guarantee for a resource has the sum of its children's."""
        return self._owed.get(queue, NO_AMOUNTS)

    def bounds(self, queue: str) -> Amounts:
        """What it must keep to, to be within its guarantee. Cards always count; others if it names them."""
        if queue not in self._bounds:
            stated = self.tree.spec(queue).guaranteed
            models = filter(is_cards, self.capacity) if GPU not in stated and any(map(is_cards, stated)) else ()
            own = {r: owed for r, owed in self.of(queue).items() if r in stated or r == GPU or not stated}
            self._bounds[queue] = FrozenMap({GPU: 0} | dict.fromkeys(models, 0) | own)
        return self._bounds[queue]

    def is_under(self, queue: str, use: Mapping[str, int]) -> bool:
        owed = self.of(queue)
        unused = any(use.get(resource, 0) < amount for resource, amount in owed.items())
        cards_left = not owed.get(GPU) or use.get(GPU, 0) < owed[GPU]
        return unused and cards_left and all(use.get(r, 0) <= most for r, most in self.bounds(queue).items())

    def is_above(self, queue: str, use: Mapping[str, int], victim: Mapping[str, int]) -> bool:
        """In something that the victim is charged, or in anything if no guarantee covers the victim."""
        if not self.tree.spec(queue).guaranteed:
            return True
        bounds = self.bounds(queue)
        covered = [resource for resource in bounds if victim.get(resource)]
        return any(use.get(resource, 0) > bounds[resource] for resource in covered or bounds)

    def borrows(self, queue: str, use: Mapping[str, int]) -> bool:
        """Whether it is above in anything. Each search for victims asks that of every queue, and few have changed."""
        known = self._borrowing.get(queue)
        if known is None or known[0] is not use:
            known = self._borrowing[queue] = use, self.is_above(queue, use, {})
        return known[1]

    def share(self, queue: str, use: Mapping[str, int], past: float = 0.0) -> Share:
        """`past` is an average use of cards."""
        return self.weighed(queue, self.excess(queue, use), past)

    def excess(self, queue: str, use: Mapping[str, int]) -> Fraction:
        """The largest part of any of the cluster's resources that it uses beyond its guarantee."""
        owed = self.of(queue)
        most, of = 0, 1
        for resource, used in use.items():
            if (resource in self._shared or resource in owed) and (total := self.capacity.get(resource)):
                excess = used - owed.get(resource, 0)
                most, of = (excess, total) if excess * of > most * total else (most, of)
        return Fraction(most, of)

    def weighed(self, queue: str, excess: Fraction, past: float) -> Share:
        weight = self.tree.spec(queue).weight
        part = _capped(excess) + past / (self.capacity.get(GPU) or 1) if past else excess
        return Share(False, part / weight) if weight else Share(bool(part), part)

    def _state(self, queue: str) -> Counter[str]:
        below = sum(map(self._state, self.tree.children.get(queue, ())), Counter[str]())
        own = dict(self.tree.spec(queue).guaranteed)
        if GPU not in own and any(map(is_cards, own)):
            own[GPU] = sum(amount for resource, amount in own.items() if is_cards(resource))
        elif GPU not in own and (plugins := list(filter(is_gpu_resource, own))):
            own[GPU] = sum(own[resource] * unit_charge(resource, None) // ONE for resource in plugins)
        self._stated[queue] = Counter(dict(below) | own)
        return self._stated[queue]

    def _hand_down(self, parent: str, bounds: Mapping[str, int]) -> None:
        children = self.tree.children.get(parent, ())
        together = Counter[str]()
        for child in children:
            together.update(self._stated[child])
        for child in children:
            owed = dict(self._stated[child])
            for resource, amount in owed.items():
                if amount and together[resource] > (bound := bounds.get(resource, 0)):
                    owed[resource] = amount * bound // together[resource]
                    self.shrunk.setdefault(child, []).append(Shrunk(resource, together[resource], bound))
            self._owed[child] = FrozenMap(owed)
            self._hand_down(child, owed)


def _capped(value: Fraction | float) -> float:
    return float(value) if value < HUGE else HUGE
