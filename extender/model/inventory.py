"""Capacity and use, node by node and card by card. Every report and export is made from these."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from extender.model.device import Attributes, PoolKey
from extender.model.frozen import Amounts, FrozenMap
from extender.model.node import CORDON, Node
from extender.model.readings import CardReading, Host

PROFILE = "mig-profile"
PARENT = "parentUUID"  # of a partition, as NVIDIA's DRA driver spells it


class Tally(NamedTuple):
    total: int = 0
    used: int = 0  # above the total, if that has shrunk

    @property
    def free(self) -> int:
        return max(self.total - self.used, 0)

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.total + other.total, self.used + other.used)


class State(StrEnum):
    FREE = "free"
    SHARED = "shared"  # a share or a partition of it is held
    HELD = "held"
    BLOCKED = "blocked"  # by an overlapping device
    CORDONED = "cordoned"
    UNKNOWN = "unknown"  # it may be one of those that are known only by their count
    REMOVED = "removed"  # no longer in its pool, but still held


class Holder(NamedTuple):
    namespace: str
    pod: str  # empty for a ResourceClaim that no pod uses
    claim: str  # or the extended resource
    amounts: Amounts | None = None  # in thousandths; None for the whole device
    reserved: bool = False  # planned, and not yet bound


@dataclass(frozen=True, slots=True)
class Item:
    """A card, a partition of one, or any other device."""

    name: str
    pool: PoolKey | None  # None for a card known only from the node's extended resource
    attributes: Attributes
    capacity: FrozenMap[str, Tally]  # in thousandths
    state: State = State.FREE
    holders: tuple[Holder, ...] = ()
    partitions: tuple["Item", ...] = ()
    reading: CardReading | None = None
    presumed: bool = False  # counted as used, to stand for one that is known only by count
    split: bool = False  # only its partitions can be had

    @property
    def model(self) -> str:
        return str(self.attributes.get("model", ""))

    @property
    def used(self) -> bool:
        return self.presumed or self.state in (State.SHARED, State.HELD, State.REMOVED)

    @property
    def free(self) -> bool:
        return not self.presumed and self.state in (State.FREE, State.UNKNOWN)


class Count(NamedTuple):
    """Cordoned and blocked cards are neither used nor free."""

    total: int
    used: int
    free: int


@dataclass(frozen=True, slots=True)
class NodeStock:
    node: Node
    resources: FrozenMap[str, Tally]
    host: Host
    cards: tuple[Item, ...]
    devices: tuple[Item, ...]  # other than GPUs
    removed: tuple[Item, ...]
    by_count: tuple[Holder, ...]  # hold cards, but Muster cannot tell which
    faults: tuple[str, ...]
    set_aside: bool = False  # a pool here cannot be read, and no other describes its cards

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def cordoned(self) -> bool:
        return CORDON in self.node.taints

    @property
    def gpus(self) -> Count:
        return Count(len(self.cards), sum(card.used for card in self.cards), sum(card.free for card in self.cards))

    def resource(self, name: str) -> Tally:
        return self.resources.get(name) or Tally()


def counters(devices: tuple[Item, ...]) -> dict[str, Tally]:
    """In thousandths, by driver and capacity. Devices without a capacity are counted under their driver."""
    sums: dict[str, Tally] = {}
    for device in devices:
        driver = device.pool.driver if device.pool else ""
        own = {f"{driver}/{name}": tally for name, tally in device.capacity.items()}
        for name, tally in (own or {driver: Tally(1000, 1000 * device.used)}).items():
            sums[name] = tally.plus(sums.get(name, Tally()))
    return sums
