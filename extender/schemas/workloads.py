"""The fields of Jobs, Deployments and their kin that say which pods they stand for."""

from typing import Annotated, Any, Required

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from extender.schemas.core import Meta, PodSpec, TemplateMeta
from extender.schemas.scalars import Text
from extender.schemas.storage import VolumeClaim

Count = Annotated[int, Field(ge=0)]


class PodTemplate(TypedDict, total=False):
    metadata: TemplateMeta | None
    spec: Required[PodSpec]


class WorkloadSpec(TypedDict, total=False):
    template: Required[PodTemplate]
    replicas: Count | None
    parallelism: Count | None
    completions: Count | None
    completionMode: Text | None
    volumeClaimTemplates: list[VolumeClaim] | None


class JobCondition(TypedDict, total=False):
    type: Text
    status: Text


class WorkloadStatus(TypedDict, total=False):
    conditions: list[JobCondition] | None


class Workload(TypedDict, total=False):
    metadata: Required[Meta]
    spec: Required[WorkloadSpec]
    status: WorkloadStatus | None


WORKLOAD: TypeAdapter[Any] = TypeAdapter(Workload)
