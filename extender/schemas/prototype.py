"""Objects of two designs that never shipped: the device-management prototype in all its spellings, and KEP 4382."""

from typing import Annotated, Any, Required

from pydantic import BeforeValidator, ConfigDict, Field, StrictInt, TypeAdapter, with_config
from typing_extensions import TypedDict

from extender.model.quantity import LARGEST
from extender.schemas.core import LabelMap, Name
from extender.schemas.pools import ObjectMeta
from extender.schemas.scalars import Text

GROUP = "devmgmtproto.k8s.io"

# A misspelt field that was dropped would let partitions overlap, or widen a class.
_closed = with_config(ConfigDict(extra="forbid"))


@_closed
class Attribute(TypedDict, total=False):
    name: Required[Name]
    stringValue: Text | None
    intValue: StrictInt | None
    quantityValue: Text | None
    semVerValue: Text | None


@_closed
class Resource(TypedDict, total=False):
    name: Required[Name]
    capacity: Required[Text]
    blockSize: Text | None


def _as_list(value: Any) -> Any:
    """Upstream's SR-IOV samples write a map."""
    return [{"name": name, "capacity": size} for name, size in value.items()] if isinstance(value, dict) else value


Resources = Annotated[list[Resource] | None, BeforeValidator(_as_list)]
Consumed = dict[str, Text] | None


@_closed
class Device(TypedDict, total=False):
    name: Required[Name]
    attributes: list[Attribute] | None
    requests: Consumed
    consumesSharedResources: Consumed
    sharedResourcesConsumed: Consumed
    resources: Resources
    providesClaimResources: Resources
    claimResourcesProvided: Resources


@_closed
class PoolSpec(TypedDict, total=False):
    driver: Required[Name]
    nodeName: Text | None
    attributes: list[Attribute] | None
    resources: Resources
    sharedResources: Resources
    devices: list[Device] | None


@_closed
class Pool(TypedDict, total=False):
    apiVersion: str
    kind: str
    metadata: Required[ObjectMeta]
    spec: Required[PoolSpec]
    status: Any


@_closed
class Definition(TypedDict, total=False):
    driver: Text | None
    constraints: Text | None
    contstraints: Text | None  # sic, in upstream's early sample
    deviceType: Text | None
    deviceTypes: Text | None
    # A ClaimClass has no place for the rest.
    configs: Any
    adminAccess: Any
    requests: Any
    limits: Any
    maxDevices: Any
    maxDeviceCount: Any
    deviceMaxCount: Any
    matchAttributes: Any
    attributeMatches: Any


@_closed
class ClassSpec(Definition, total=False):
    definition: Definition | None
    selector: dict[str, Any] | None


@_closed
class DeviceClass(TypedDict, total=False):
    apiVersion: str
    kind: str
    metadata: Required[ObjectMeta]
    spec: Required[ClassSpec]
    status: Any


class Driver(TypedDict, total=False):
    metadata: Required[ObjectMeta]
    deviceTypes: list[Text] | None


class CounterMeta(TypedDict, total=False):
    name: Text | None
    uid: Text | None
    labels: LabelMap | None


class Counter(TypedDict, total=False):
    metadata: CounterMeta | None
    count: Required[Annotated[StrictInt, Field(ge=0, le=LARGEST)]]


@_closed
class Instance(TypedDict, total=False):
    id: Text | None
    apiVersion: Text | None
    kind: Text | None
    data: Any


@_closed
class NodeResourceCapacity(TypedDict, total=False):
    apiVersion: str
    kind: str
    metadata: Any
    nodeName: Required[Name]
    driverName: Required[Name]
    instances: list[Instance] | None
    resourceInstance: dict[str, Any] | None  # the first draft: one instance, with its data inline


POOL: TypeAdapter[Any] = TypeAdapter(Pool)
DEVICE_CLASS: TypeAdapter[Any] = TypeAdapter(DeviceClass)
DRIVER: TypeAdapter[Any] = TypeAdapter(Driver)
COUNTER: TypeAdapter[Any] = TypeAdapter(Counter)
NODE_RESOURCE_CAPACITY: TypeAdapter[Any] = TypeAdapter(NodeResourceCapacity)
