"""Which grants stand, by pool. It does not need the pool: use is counted while one is missing, or not seen yet."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from extender.model.device import Grant, PoolKey, is_gpu_driver
from extender.model.frozen import FrozenMap

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)

Entry = tuple[Grant, str, int]  # a grant, the node of its holder if that is known, and holders gained or lost


@dataclass(frozen=True, slots=True)
class Ledger:
    grants: Mapping[PoolKey, FrozenMap[Grant, int]] = field(default_factory=dict)  # with the number of holders
    cards: Mapping[str, FrozenMap[PoolKey, int]] = field(default_factory=dict)  # by node: GPU pools with grants there
    # The grants that this ledger was made from, and the pools in which they differ.
    _origin: tuple[object, tuple[PoolKey, ...]] = field(default=(None, ()), compare=False, repr=False)

    def after(self, entries: Iterable[Entry]) -> "Ledger":
        grants: dict[PoolKey, Counter[Grant]] = {}
        cards: dict[str, Counter[PoolKey]] = {}
        for grant, node, change in entries:
            if not grant.admin:
                grants.setdefault(grant.pool, Counter())[grant] += change
                if node and is_gpu_driver(grant.pool.driver):
                    cards.setdefault(node, Counter())[grant.pool] += change
        if not grants:
            return self
        return Ledger(_applied(self.grants, grants), _applied(self.cards, cards), (self.grants, tuple(grants)))

    def pools_unlike(self, other: "Ledger") -> Iterable[PoolKey]:
        """At least those whose grants differ."""
        if self._origin[0] is other.grants:
            return self._origin[1]
        return [key for key in {*self.grants, *other.grants} if self.grants.get(key) is not other.grants.get(key)]


def _applied(old: Mapping[K, FrozenMap[V, int]], changes: dict[K, Counter[V]]) -> dict[K, FrozenMap[V, int]]:
    new = dict(old)
    for key, counts in changes.items():
        counts.update(new.pop(key, {}))
        if left := +counts:
            new[key] = FrozenMap(left)
    return new
