"""kube-scheduler's requests. Its Go structs have no JSON tags, so fields are capitalised and unused ones null."""

from typing import Annotated, Any, Required

from pydantic import AfterValidator, Field, TypeAdapter
from typing_extensions import TypedDict

from extender.schemas.core import Named, Pod

Word = Annotated[str, Field(min_length=1, max_length=253)]


class NamedNode(TypedDict):
    metadata: Named


class NodeList(TypedDict, total=False):
    items: list[NamedNode] | None


class OfferedNodes(TypedDict, total=False):
    """`nodeCacheCapable` decides which of the two lists is sent."""

    Nodes: NodeList | None
    NodeNames: list[str] | None


class Offer(OfferedNodes):
    """For `filter` and `prioritize`."""

    Pod: Pod


class Bind(TypedDict):
    PodName: Word
    PodNamespace: Word
    PodUID: Word
    Node: Word


class PodUid(TypedDict):
    UID: Word


class MetaVictims(TypedDict, total=False):
    Pods: list[PodUid] | None
    NumPDBViolations: int


class Identified(TypedDict):
    uid: Word


class VictimPod(TypedDict):
    metadata: Identified


class Victims(TypedDict, total=False):
    Pods: list[VictimPod] | None
    NumPDBViolations: int


class Preemption(TypedDict, total=False):
    Pod: Required[Pod]
    NodeNameToVictims: dict[str, Victims] | None
    NodeNameToMetaVictims: dict[str, MetaVictims] | None


def _with_nodes(offer: OfferedNodes) -> OfferedNodes:
    if offer.get("Nodes") is None and offer.get("NodeNames") is None:
        raise ValueError("one of Nodes and NodeNames is needed")
    return offer


OFFER: TypeAdapter[Any] = TypeAdapter(Annotated[Offer, AfterValidator(_with_nodes)])
OFFERED_NODES: TypeAdapter[Any] = TypeAdapter(Annotated[OfferedNodes, AfterValidator(_with_nodes)])
PREEMPTION: TypeAdapter[Any] = TypeAdapter(Preemption)
BIND: TypeAdapter[Any] = TypeAdapter(Bind)
