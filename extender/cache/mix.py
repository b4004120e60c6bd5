"""The mix: the shapes of the accelerator pods that have a node. Packing expects more of the same."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from extender.model.claim import Claim
from extender.model.constraints import NodeRules
from extender.model.device import asks_for_accelerators
from extender.model.frozen import Amounts
from extender.model.pod import Demand

FEWEST_PODS = 16  # fewer say too little about what comes next
MOST_APPETITES = 512


class Appetite(NamedTuple):
    """The part of a demand that decides which holes a pod can use."""

    requests: Amounts
    claims: tuple[Claim, ...]
    node_rules: NodeRules
    gpu_selector: str


@dataclass(frozen=True, eq=False)
class Mix:
    """The commonest first, each with its number of pods. Scores are kept for as long as this object is."""

    appetites: tuple[tuple[Appetite, int], ...] = ()


NO_MIX = Mix()


class Census:
    def __init__(self) -> None:
        self.counts: Counter[Appetite] = Counter()
        self._mix = NO_MIX
        self._changes_to_go = 0

    def count(self, demand: Demand, change: int) -> None:
        demand = demand.asked or demand
        if demand.claims or asks_for_accelerators(demand.requests):
            appetite = Appetite(demand.requests, demand.claims, demand.node_rules, demand.gpu_selector)
            if pods := self.counts.pop(appetite, 0) + change:
                self.counts[appetite] = pods
            self._changes_to_go -= 1

    @property
    def mix(self) -> Mix:
        """A new mix outdates every score, so it is drawn again only once half as many pods have come or gone."""
        if self._changes_to_go < 0:
            pods = self.counts.total()
            self._mix = Mix(tuple(self.counts.most_common(MOST_APPETITES))) if pods >= FEWEST_PODS else NO_MIX
            self._changes_to_go = 0 if self._mix is NO_MIX else pods // 2
        return self._mix
