"""DevicePool and ClaimClass. The CRDs are generated from these, and a docstring becomes a line of `kubectl explain`.

Only the structure is checked here, so that a file and the API server refuse the same objects. What a well-formed
object gets wrong, such as a quantity, is the reader's to find, and sets that object aside.
"""

from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, StrictBool, TypeAdapter, WithJsonSchema, with_config
from typing_extensions import TypedDict

from extender.schemas.core import Meta, Name
from extender.schemas.scalars import Text

GROUP, VERSION = "muster.sched", "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"

# A structural schema has no union of types, and its int-or-string refuses 0.25.
Scalars = dict[str, Annotated[Any, WithJsonSchema({"x-kubernetes-preserve-unknown-fields": True})]]
Selection = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "x-kubernetes-preserve-unknown-fields": True})]

_closed = with_config(ConfigDict(extra="forbid", use_attribute_docstrings=True))
_open = with_config(ConfigDict(extra="ignore", use_attribute_docstrings=True))


@_open
class ObjectMeta(Meta):
    pass


@_closed
class PoolDevice(TypedDict, total=False):
    name: Required[Name]
    """Unique within the pool."""
    attributes: Scalars | None
    """Strings, numbers and booleans for selectors. They override the pool's."""
    capacity: Scalars | None
    """Quantities that claims may take from this device."""
    blockSize: Scalars | None
    """A share of a capacity is rounded up to a multiple of this quantity."""
    consumes: Scalars | None
    """Quantities taken from the pool's counters while the device is in use."""
    shareOnly: StrictBool | None
    """The device is never taken whole."""
    unschedulable: StrictBool | None
    """The device gets no new holders."""


@_closed
class PoolSpec(TypedDict, total=False):
    driver: Required[Name]
    """What kind of devices these are, such as gpu.nvidia.com."""
    nodeName: Text | None
    """The node that the devices are on. With neither this nor nodeSelector, every node reaches them."""
    nodeSelector: Selection | None
    """The nodes that reach the devices: plain labels, matchLabels and matchExpressions, or nodeSelectorTerms."""
    attributes: Scalars | None
    """Defaults for each device."""
    counters: Scalars | None
    """Quantities that overlapping devices consume."""
    devices: list[PoolDevice] | None


@_open
class DeviceCondition(TypedDict):
    type: str
    """InUse, Cordoned, Blocked or Removed."""
    status: Literal["True", "False", "Unknown"]
    message: str


@_open
class DeviceStatus(TypedDict, total=False):
    name: Required[str]
    used: dict[str, str]
    """What shares have taken of each capacity."""
    conditions: list[DeviceCondition]
    """Only those that hold. A free device has none."""


@_open
class CounterStatus(TypedDict):
    total: str
    used: str


@_open
class PoolStatus(TypedDict, total=False):
    observedGeneration: int
    fault: str
    """Why the pool is set aside."""
    total: int
    """Devices in the pool."""
    inUse: int
    """Devices that are held, whole or in part."""
    available: int
    """Devices that could take a new holder, though overlapping ones not all at once."""
    counters: dict[str, CounterStatus]
    devices: list[DeviceStatus]


@_closed
class DevicePool(TypedDict, total=False):
    """Devices of one driver, on one node or reachable from several."""

    apiVersion: str
    kind: str
    metadata: Required[ObjectMeta]
    spec: Required[PoolSpec]
    status: PoolStatus | None
    """Written by Muster. Use includes devices that are reserved for a group about to be bound."""


@_closed
class ClassSpec(TypedDict, total=False):
    driver: Text | None
    """Only devices of this driver."""
    selector: Text | None
    """CEL over the map `device`."""
    classSelector: Selection | None
    """Only devices of some other class with these labels: plain labels, or matchLabels and matchExpressions."""


@_closed
class ClaimClass(TypedDict, total=False):
    """A name for a set of devices. All that is given must hold."""

    apiVersion: str
    kind: str
    metadata: Required[ObjectMeta]
    spec: ClassSpec | None


DEVICE_POOL: TypeAdapter[Any] = TypeAdapter(DevicePool)
POOL_SPEC: TypeAdapter[Any] = TypeAdapter(PoolSpec)
CLAIM_CLASS: TypeAdapter[Any] = TypeAdapter(ClaimClass)
CLASS_SPEC: TypeAdapter[Any] = TypeAdapter(ClassSpec)
