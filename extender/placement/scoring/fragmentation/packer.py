"""Fragmentation as the search, `prioritize` and `replay` ask for it."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from extender.cache.nodes import Floats, Ints
from extender.cache.snapshot import Snapshot
from extender.model.pod import Demand
from extender.model.quantity import CPU, MEMORY
from extender.placement.scoring.fragmentation.holes import SPARE_ROW, WAY_ROW, Card, Deck, Holes, UsageOf, Way
from extender.placement.scoring.fragmentation.losses import Appraiser, Losses, Need, Sampled, appraiser


class Packer:
    """Nothing is worked out until it is asked for: most problems are posed only to check a fit."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @cached_property
    def appraiser(self) -> Appraiser:
        return appraiser(self._snapshot.mix, self._snapshot.catalog)

    @property
    def deck(self) -> Deck:
        return self.appraiser.bites.deck

    def need(self, demand: Demand) -> Need:
        requests = demand.requests
        return Need(requests.get(CPU, 0), requests.get(MEMORY, 0), self.appraiser.bites.of(requests, demand.claims))

    def holes(
        self, need: Need, free: Mapping[str, Ints], touched: Iterable[int] = (), usage_of: UsageOf | None = None
    ) -> Holes:
        """`usage_of` knows what has been picked on the `touched` nodes since the snapshot."""
        deck, ledger = self.deck, self._snapshot.ledger
        # A cluster that has only the device plugin never pays for laying out its cards.
        holes = deck.claimed(ledger) if ledger.cards or need.bite.way is Way.CLAIMS else deck.blank()
        if usage_of:
            for node in touched:
                holes[WAY_ROW:, node] = deck.column(node, usage_of)
        return deck.complete(holes, free)

    def losses(self, need: Need, holes: Holes, members: Ints | None = None) -> Losses:
        """For one pod, or for each of as many `members` as would go to a node."""
        if members is None or members.max(initial=0) <= 1:
            return self.appraiser.everywhere(need, holes)
        return self.appraiser.everywhere(need, holes, np.maximum(members, 1))

    def losses_among(self, need: Need, nodes: Ints, free: Mapping[str, Ints]) -> Floats:
        """For a sample of the nodes, with this much `free`. A change elsewhere costs nothing until it is sampled."""
        known, ledger = self.appraiser.sampled.get(need), self._snapshot.ledger
        if not (known and known.ledger is ledger and all((known.free[r][nodes] == free[r]).all() for r in free)):
            whole = {resource: np.maximum(column, 0) for resource, column in self._snapshot.free.items()}
            known = Sampled(ledger, whole, self.losses(need, self.holes(need, whole)).loss)
            self.appraiser.sampled[need] = known
        return known.loss[nodes]

    def losses_on(self, need: Need, node: int, free: Mapping[str, Ints], usage_of: UsageOf) -> Losses:
        hole = np.zeros((SPARE_ROW + 1, 1), dtype=np.float32)
        hole[WAY_ROW:, 0] = self.deck.column(node, usage_of)
        return self.appraiser.on(need, self.deck.complete(hole, free, slice(node, node + 1)), np.array([node]))

    def cards_with(self, left: int, node: int, usage_of: UsageOf) -> list[Card]:
        """The cards that `Losses.card` stands for."""
        cards = zip(self.deck.cards.get(node, ()), self.deck.lefts(node, usage_of), strict=True)
        return [card for card, own in cards if own == left]
