"""The annotation in which a node's agent keeps its measurements. Sizes are in bytes."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

Number = Annotated[int, Field(strict=True, ge=0, lt=2**63)]
Words = Annotated[str, Field(max_length=256)]


class Memory(TypedDict):
    total: Number
    used: Number
    free: Number


class Card(TypedDict, total=False):
    framebuffer: Memory
    bar1: Memory


class Readings(TypedDict, total=False):
    cpuModel: Words
    cores: Number
    threads: Number
    storageType: Words
    cards: dict[str, Card]


READINGS: TypeAdapter[Any] = TypeAdapter(Readings)
