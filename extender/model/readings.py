"""What a node's agent measured, beyond the devices that it publishes. No placement depends on it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from extender.model.frozen import FrozenMap


class MemoryUse(NamedTuple):
    """In bytes. The driver keeps some for itself, so used and free need not add up."""

    total: int
    used: int
    free: int


class CardReading(NamedTuple):
    framebuffer: MemoryUse | None = None
    bar1: MemoryUse | None = None


class Host(NamedTuple):
    cpu_model: str = ""
    cores: int | None = None
    threads: int | None = None
    storage_type: str = ""


@dataclass(frozen=True, slots=True)
class Readings:
    host: Host = field(default_factory=Host)
    cards: FrozenMap[str, CardReading] = field(default_factory=FrozenMap)  # and partitions, by UUID
    fault: str = ""  # why they cannot be read
