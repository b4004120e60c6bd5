"""How much worth each node's hole would lose to one pod, and from which card a share is best taken."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from extender.cache.catalog import Catalog
from extender.cache.ledger import Ledger
from extender.cache.mix import Mix
from extender.cache.nodes import Floats, Ints
from extender.model.device import ONE
from extender.placement.scoring.fragmentation.bites import Bite, Bites
from extender.placement.scoring.fragmentation.holes import (
    CPU_ROW,
    FIRST_SHARED_ROW,
    MEMORY_ROW,
    SPARE_ROW,
    WAY_ROW,
    WHOLE_ROW,
    Deck,
    Holes,
    Way,
)
from extender.placement.scoring.fragmentation.worth import Worth

NO_ROOM = 1e12  # above any loss
MOST_REMEMBERED_NODES = 400_000  # over all shapes; about 70 bytes each
MOST_SAMPLED = 16
_BATCH = 1024  # nodes whose figures stay within the processor's cache


class Need(NamedTuple):
    cpu: int
    memory: int
    bite: Bite


class Losses(NamedTuple):
    """For each node. A loss is in whole thousandths of a card, and its fraction puts the tighter fit first."""

    loss: Floats
    card: Ints  # the thousandths that are left, beforehand, on the card to take from


class Sampled(NamedTuple):
    """Each node's loss, and what that followed from."""

    ledger: Ledger
    free: Mapping[str, Ints]
    loss: Floats


class Appraiser:
    """For one mix and one set of nodes. Threads share it, so what it remembers is replaced whole and never changed."""

    def __init__(self, mix: Mix, bites: Bites) -> None:
        self.bites = bites
        self.sampled: LRUCache[Need, Sampled] = LRUCache(MOST_SAMPLED)  # for `prioritize` alone, so for one thread
        self._worth = Worth(mix, bites)
        self._latest: dict[tuple[Need, bool], tuple[Holes, Ints | None, Losses]] = {}

    @property
    def knows_shapes(self) -> bool:
        return self._worth.knows_shapes

    def everywhere(self, need: Need, holes: Holes, members: Ints | None = None) -> Losses:
        """Only nodes that changed since this need was last seen are scored again. It keeps the arguments."""
        size, key = holes.shape[1], (need, members is None)
        if latest := self._latest.get(key):
            changed = ((holes != latest[0]).any(axis=0) | (members != latest[1])).nonzero()[0]
            losses = Losses(latest[2].loss.copy(), latest[2].card.copy())
            their_members = None if members is None else members[changed]
            losses.loss[changed], losses.card[changed] = self.on(
                need, holes.take(changed, axis=1), changed, their_members
            )
        else:
            losses = self.on(need, holes, np.arange(size), members)
            if len(self._latest) * size > MOST_REMEMBERED_NODES:
                self._latest = {}
        self._latest[key] = holes, members, losses
        return losses

    def on(self, need: Need, holes: Holes, nodes: Ints, members: Ints | None = None) -> Losses:
        """`holes` has a column for each of `nodes`. With `members`, the loss for each of so many on a node."""
        bite, shares = need.bite, need.bite.shares[nodes]
        fits = (holes[CPU_ROW] >= need.cpu) & (holes[MEMORY_ROW] >= need.memory)
        if bite.way is Way.CLAIMS:
            fits &= (holes[WAY_ROW] != Way.PLUGIN.value) & (shares > 0)
        if bite.count:
            fits &= (holes[WHOLE_ROW] >= bite.count) | (holes[FIRST_SHARED_ROW] >= shares)
        losses, fitting = Losses(np.full(len(nodes), NO_ROOM), np.zeros(len(nodes), dtype=np.int64)), fits.nonzero()[0]
        for start in range(0, len(fitting), _BATCH):
            some = fitting[start : start + _BATCH]
            losses.loss[some], losses.card[some] = self._score(
                need, holes.take(some, axis=1), nodes[some], shares[some], 1 if members is None else members[some]
            )
        return losses

    def _score(self, need: Need, holes: Holes, nodes: Ints, shares: Ints, members: Ints | int) -> Losses:
        after = holes.copy()
        after[CPU_ROW] -= float(need.cpu) * members
        after[MEMORY_ROW] -= float(need.memory) * members
        if need.bite.way is Way.CLAIMS and shares.min() < ONE:
            return self._score_share(holes, after, nodes, shares)
        if need.bite.count:
            after[WAY_ROW, shares > 0] = need.bite.way.value
            after[WHOLE_ROW] = np.maximum(after[WHOLE_ROW] - need.bite.count * members * (shares > 0), 0)
        worth = self._worth.of(np.concatenate([holes, after], axis=1), np.concatenate([nodes, nodes]))
        loss = np.rint((worth[: len(nodes)] - worth[len(nodes) :]) / members)
        if not need.bite.count and self.knows_shapes:
            loss = loss + _fraction(ONE * holes[WHOLE_ROW] + holes[FIRST_SHARED_ROW:].sum(axis=0))
        return Losses(loss.astype(np.float64), np.full(len(nodes), ONE))

    def _score_share(self, holes: Holes, after: Holes, nodes: Ints, shares: Ints) -> Losses:
        """Tries each card that has room, and one whole card."""
        lefts = holes[WHOLE_ROW:SPARE_ROW].astype(np.int64)  # falling, once the first row is a card too
        lefts[0] = ONE * (lefts[0] > 0)
        roomy = lefts >= shares
        card, owner = roomy.nonzero()
        tried, left_over, opened = after.take(owner, axis=1), lefts[card, owner] - shares[owner], card == 0
        tried[WAY_ROW] = Way.CLAIMS.value
        tried[WHOLE_ROW] -= opened
        tried[np.where(opened, SPARE_ROW, WHOLE_ROW + card), np.arange(len(card))] = left_over
        worth = self._worth.of(np.concatenate([holes, tried], axis=1), np.concatenate([nodes, nodes[owner]]))
        loss = np.full(lefts.shape, NO_ROOM)
        loss[card, owner] = np.rint(worth[owner] - worth[len(nodes) :])
        least = loss.min(axis=0)
        tightest = np.where(roomy, lefts, ONE).min(axis=0)
        return Losses(least + _fraction(tightest), np.where(loss == least, lefts, ONE).min(axis=0))


def _fraction(left: Holes | Ints) -> Floats:
    """Below 1, and rising with what is left."""
    return 1 - 1 / (left.astype(np.float64) + 1)


@lru_cache(maxsize=2)
def appraiser(mix: Mix, catalog: Catalog) -> Appraiser:
    return Appraiser(mix, _bites(catalog))


@lru_cache(maxsize=2)
def _bites(catalog: Catalog) -> Bites:
    return Bites(Deck(catalog))
