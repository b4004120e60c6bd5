"""Most pods repeat another, or their own last version, in all but a few fields. So each kind is read once."""

from collections.abc import Hashable

import orjson

from extender.model import names
from extender.model.json import Json, Replica
from extender.readers.constraints import read_host_ports
from extender.readers.dra.extended import STATUS_FIELD
from extender.readers.requests import effective_requests, resize_pending
from extender.readers.volumes import read_mounts

_OF_ONE_POD = frozenset([names.HELD, names.EVICTION, names.EXPECT])
_MARKS = names.PLAN, names.TERM, names.WAKE
_READ_APART = "nodeName", "hostname", "containers", "initContainers", "volumes"


def likeness(raw: Json) -> Hashable | None:
    """Equal for pods that are read alike. None for one that must be read on its own."""
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    annotations, bound = metadata.get("annotations") or {}, bool(spec.get("nodeName"))
    timed = spec.get("activeDeadlineSeconds") or metadata.get("deletionTimestamp") or status.get("phase") == "Succeeded"
    if timed or not _OF_ONE_POD.isdisjoint(annotations) or (names.CLAIMS in annotations and not bound):
        return None
    mounts = read_mounts(metadata["name"], spec) if spec.get("volumes") else None
    if isinstance(raw, Replica):
        return raw.shared, mounts, *resize_pending(status)
    rest, annotations = dict(spec), dict(annotations)
    for key in _READ_APART:
        rest.pop(key, None)
    for key in _MARKS:
        annotations.pop(key, None)
    about = metadata.get("namespace"), metadata.get("labels"), annotations, metadata.get("ownerReferences")
    state = bound, status.get("phase"), status.get("resourceClaimStatuses"), status.get(STATUS_FIELD)
    try:
        text = orjson.dumps((about, rest, state))
    except orjson.JSONEncodeError:  # a file may hold a number or a key that JSON cannot
        return None
    return text, effective_requests(spec, status), mounts, *read_host_ports(spec)
