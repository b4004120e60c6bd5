"""The one device model. DevicePools, ResourceSlices and node labels all become this.

Amounts are integers in thousandths, so that 64-bit counters and a block size of 0.25 are both exact.
"""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from extender.model.constraints import NodeSelector, Taint
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap
from extender.model.quantity import is_extended

ONE = 1000


class Version(str):
    """An attribute that its source types as a semantic version."""

    __slots__ = ()


Attribute = str | int | float | bool
Attributes = FrozenMap[str, Attribute]
NO_ATTRIBUTES: Attributes = FrozenMap()


class Source(StrEnum):
    LABELS = "node labels"
    AGENT = "muster agent"
    POOL = "DevicePool"
    SLICE = "ResourceSlice"


class PoolKey(NamedTuple):
    driver: str
    name: str


class Rounding(NamedTuple):
    """Which shares of one capacity can be had. A share is rounded up to the next one that can."""

    step: int = 1
    least: int = 0  # steps count from here
    most: int | None = None
    values: tuple[int, ...] = ()  # if any, only these, in rising order
    default: int | None = None  # for a ResourceClaim that does not name this capacity; None is all of it


NO_ROUNDING: FrozenMap[str, Rounding] = FrozenMap()


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    attributes: Attributes = NO_ATTRIBUTES
    capacity: Amounts = NO_AMOUNTS  # what claims may take from it
    rounding: FrozenMap[str, Rounding] = NO_ROUNDING
    consumes: Amounts = NO_AMOUNTS  # from the pool's counters, while anyone holds it
    node: str = ""  # if it is local to one
    reach: NodeSelector | None = None  # otherwise; None is every node
    share_only: bool = False
    shared_by_claims: bool = False  # ResourceClaims take shares of it, rather than all of it
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


@dataclass(frozen=True, slots=True)
class Grant:
    """One device, or a share of it, given to one claim."""

    claim: str
    pool: PoolKey
    device: str
    amounts: Amounts | None = None  # None for the whole device
    admin: bool = False  # occupies nothing
    id: str = ""  # equal grants with an id are one grant, however many pods hold it
    consumes: Amounts = field(default=NO_AMOUNTS, compare=False)  # for when the device has left its pool
    visible: str = field(default="", compare=False)  # its name in NVIDIA_VISIBLE_DEVICES, for the Binding


@lru_cache(maxsize=1024)
def is_accelerator(resource: str) -> bool:
    named_so = re.search(r"gpu|tpu|/mig-|/neuron|/gaudi|/[a-z]px_", resource)
    return is_gpu_resource(resource) or (is_extended(resource) and bool(named_so))


@lru_cache(maxsize=8192)
def asks_for_accelerators(requests: Amounts) -> bool:
    return any(map(is_accelerator, requests))


@lru_cache(maxsize=1024)
def is_gpu_driver(driver: str) -> bool:
    return bool(re.search(r"(^|[-./])gpus?($|[-./])", driver))


@lru_cache(maxsize=1024)
def is_gpu_resource(resource: str) -> bool:
    """An extended resource through which a device plugin hands out a node's cards."""
    return not resource.startswith("deviceclass.resource.kubernetes.io/") and bool(
        re.fullmatch(r"nvidia\.com/mig-.+|amd\.com/[a-z]px_nps\d|gpu\.intel\.com/.+|[^/]+/gpu(\.shared)?", resource)
    )
