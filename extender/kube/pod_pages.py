"""A page of pods. Most are bound and repeat the one before, so what they share is decoded once.

Of a bound pod, only the fields that Muster reads are kept.
"""

from collections.abc import Iterator
from typing import Any, TypedDict

import msgspec
from msgspec import Raw

from extender.kube.lenient import decoded
from extender.kube.pages import ListMetadata, decode_page, decode_whole
from extender.model import names
from extender.model.json import Json, Replica


class _Part(msgspec.Struct, omit_defaults=True, gc=False):
    pass


def _part(name: str, shared: str, /, **others: Any) -> Any:
    """The `shared` fields stay undecoded."""
    undecoded = [(field, Raw, Raw()) for field in shared.split()]
    return msgspec.defstruct(name, [*undecoded, *((key, kind, None) for key, kind in others.items())], bases=(_Part,))


def _list_of(kind: Any) -> Any:
    return list[kind] | None


class _Condition(TypedDict, total=False):
    type: Any
    status: Any
    reason: Any
    lastTransitionTime: Any


_CONTAINERS = _list_of(_part("Container", "name resources ports restartPolicy"))
_STATUSES = _list_of(_part("ContainerStatus", "name resources allocatedResources"))
_METADATA = _part(
    "Metadata",
    "namespace deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers",
    name=Any,
    uid=Any,
    resourceVersion=Any,
    creationTimestamp=Any,
)
_SPEC = _part(
    "Spec",
    "resources overhead affinity tolerations nodeSelector topologySpreadConstraints hostNetwork resourceClaims"
    " schedulingGates activeDeadlineSeconds schedulerName priority priorityClassName preemptionPolicy"
    " schedulingGroup workloadRef",
    nodeName=Any,
    containers=_CONTAINERS,
    initContainers=_CONTAINERS,
    volumes=_list_of(dict[str, Raw]),
)
_STATUS = _part(
    "Status",
    "phase resources allocatedResources resourceClaimStatuses extendedResourceClaimStatus",
    startTime=Any,
    conditions=_list_of(_Condition),
    containerStatuses=_STATUSES,
    initContainerStatuses=_STATUSES,
)
_POD = _part("Pod", "", metadata=_METADATA | None, spec=_SPEC | None, status=_STATUS | None)

_PAGE: Any = msgspec.defstruct("Page", [("metadata", ListMetadata), ("items", _list_of(_POD), None)])

_decode_in_part = msgspec.json.Decoder(_PAGE).decode
_encode = msgspec.json.Encoder().encode


def read_pods(data: bytes) -> tuple[ListMetadata, Iterator[Json]]:
    page = decoded(_decode_in_part, data)
    return page.metadata, _pods(page.items or [], data)


def _pods(items: list[Any], data: bytes) -> Iterator[Json]:
    known, undecoded = dict[bytes, Json](), list[Raw]()
    items.reverse()
    for place in range(len(items)):
        item = items.pop()  # freed while it is still in the processor's cache
        pod = _replica(item, known) if item.metadata and item.spec and item.spec.nodeName and item.status else None
        if pod is None or names.EXPECT in (pod["metadata"].get("annotations") or ()):
            undecoded = undecoded or decoded(decode_page, data).items or []
            yield decoded(decode_whole, undecoded[place])
        else:
            yield pod


def _replica(item: Any, known: dict[bytes, Json]) -> Replica:
    metadata, spec, status = item.metadata, item.spec, item.status
    name, uid, version, created = metadata.name, metadata.uid, metadata.resourceVersion, metadata.creationTimestamp
    node, started, conditions = spec.nodeName, status.startTime, status.conditions
    metadata.name = metadata.uid = metadata.resourceVersion = metadata.creationTimestamp = None
    spec.nodeName = status.startTime = status.conditions = None
    if spec.volumes:  # each pod's token is in a volume with a name of its own
        spec.volumes = [volume for volume in spec.volumes if "projected" not in volume]
    text = _encode(item)
    if (shared := known.get(text)) is None:
        shared = known[text] = decoded(decode_whole, text)
    pod = Replica(
        metadata=dict(shared["metadata"], name=name, uid=uid, resourceVersion=version, creationTimestamp=created),
        spec=dict(shared["spec"], nodeName=node),
        status=dict(shared["status"], startTime=started, conditions=conditions),
    )
    pod.shared = text
    return pod
