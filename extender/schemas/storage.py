"""The fields of volumes, their claims and their classes that Muster reads."""

from typing import Any, Literal, Required

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from extender.schemas.core import Meta, Name, NodeSelector, ResourceList, Resources
from extender.schemas.scalars import LabelValue, Text


class ClaimSpec(TypedDict, total=False):
    volumeName: Text | None
    storageClassName: Text | None
    resources: Resources | None


class VolumeClaim(TypedDict, total=False):
    metadata: Required[Meta]
    spec: ClaimSpec | None


class VolumeAffinity(TypedDict, total=False):
    required: NodeSelector | None


class ClaimReference(TypedDict, total=False):
    namespace: Text | None
    name: Required[Name]


class VolumeSpec(TypedDict, total=False):
    nodeAffinity: VolumeAffinity | None
    storageClassName: Text | None
    capacity: ResourceList | None
    claimRef: ClaimReference | None


class Volume(TypedDict, total=False):
    metadata: Required[Meta]
    spec: VolumeSpec | None


class TopologyExpression(TypedDict):
    key: Name
    values: list[LabelValue]


class TopologyTerm(TypedDict, total=False):
    matchLabelExpressions: list[TopologyExpression] | None


class StorageClass(TypedDict, total=False):
    metadata: Required[Meta]
    provisioner: Text | None
    volumeBindingMode: Literal["Immediate", "WaitForFirstConsumer"] | None
    allowedTopologies: list[TopologyTerm] | None


VOLUME_CLAIM: TypeAdapter[Any] = TypeAdapter(VolumeClaim)
VOLUME: TypeAdapter[Any] = TypeAdapter(Volume)
STORAGE_CLASS: TypeAdapter[Any] = TypeAdapter(StorageClass)
