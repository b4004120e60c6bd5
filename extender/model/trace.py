"""A trace of pods on a fixed set of nodes, and what replaying it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from extender.model.device import ONE
from extender.model.node import Node
from extender.model.placement import Tenant
from extender.model.pod import Pod


class Step(NamedTuple):
    pod: Pod
    tenant: Tenant | None  # None if it found no room

    @property
    def asked(self) -> int:
        """Thousandths of a card."""
        return sum(claim.asks[0].count * (claim.asks[0].fraction or ONE) for claim in self.pod.demand.claims)


@dataclass(frozen=True, slots=True)
class Replayed:
    nodes: Sequence[Node]
    steps: Sequence[Step]

    @property
    def cards(self) -> int:
        return sum(len(node.cards.units) for node in self.nodes if node.cards)

    @property
    def asked(self) -> int:
        return sum(step.asked for step in self.steps)

    @property
    def allocated(self) -> int:
        return sum(step.asked for step in self.steps if step.tenant)

    def percent(self, thousandths: int) -> float:
        """Of all cards."""
        return 100 * thousandths / (ONE * self.cards) if thousandths and self.cards else 0.0


def card_name(index: int) -> str:
    return f"gpu-{index}"


def card_index(name: str) -> int:
    return int(name.removeprefix("gpu-"))
