"""Members that will be created later: the `expect` annotation, YuniKorn's task groups, and the room held for them."""

from typing import Annotated, Any, Required

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from extender.schemas.core import Affinity, LabelMap, Name, ResourceList, Toleration

MAX_EXPECTED = 2_000  # their seats are stored in one annotation
MAX_ENTRIES = 64


@with_config(ConfigDict(extra="forbid"))
class Expectation(TypedDict, total=False):
    count: Annotated[int, Field(ge=1, le=MAX_EXPECTED, strict=True)]
    requests: ResourceList | None
    claims: Any
    nodeSelector: LabelMap | None
    tolerations: list[Toleration] | None


class TaskGroup(TypedDict, total=False):
    name: Required[Name]
    minMember: Required[Annotated[int, Field(ge=0, le=MAX_EXPECTED)]]
    minResource: Required[ResourceList]
    nodeSelector: LabelMap | None
    tolerations: list[Toleration] | None
    affinity: Affinity | None


class HeldShape(TypedDict):
    role: str
    requests: dict[str, Annotated[int, Field(ge=1, lt=2**62)]]


class Held(TypedDict):
    pod: str
    until: Annotated[float, Field(allow_inf_nan=False)]
    shapes: list[HeldShape]
    seats: Annotated[list[tuple[str, int, str]], Field(max_length=MAX_EXPECTED)]  # node, shape and allocation


EXPECT: TypeAdapter[list[Expectation]] = TypeAdapter(Annotated[list[Expectation], Field(max_length=MAX_ENTRIES)])
TASK_GROUPS: TypeAdapter[list[TaskGroup]] = TypeAdapter(Annotated[list[TaskGroup], Field(max_length=MAX_ENTRIES)])
HELD = TypeAdapter(Held)
