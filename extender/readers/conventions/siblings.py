"""Most pods repeat another's markings, or have none, so each set of them is read once."""

import re
from collections.abc import Collection, Hashable
from functools import lru_cache

from cachetools import FIFOCache

from extender.model import names
from extender.model.frozen import copy_with
from extender.model.json import Json
from extender.model.pod import Marking
from extender.readers.conventions.precedence import read_controller, read_markings, read_workload_markings
from extender.readers.marking import is_rank
from extender.readers.metadata import shared

# The conventions see only the labels and annotations whose keys hold one of these words.
_MARK = re.compile(
    "muster|schedul|pod-group|volcano|kueue|koordinator|fluence|yunikorn|applicationId|spark|jobset|leaderworkerset"
    "|controller-revision-hash|gpu|hami|nvidia|replica-type|ray.io/group"
)
_WRITTEN_BY_MUSTER = names.PLAN, names.TERM, names.WAKE, names.ALLOCATION, names.VISIBLE_DEVICES, names.HELD, names.SEAT
_UNMARKED = Marking()
_known: FIFOCache[Hashable, Marking] = FIFOCache(1024)


def read_pod_marking(metadata: Json, spec: Json, resources: Collection[str]) -> Marking:
    labels = {k: v for k, v in (metadata.get("labels") or {}).items() if _is_mark(k)}
    annotations = {
        k: v for k, v in (metadata.get("annotations") or {}).items() if _is_mark(k) and k not in _WRITTEN_BY_MUSTER
    }
    for marks in (labels, annotations):
        if names.RANK in marks and is_rank(marks[names.RANK]):  # each pod has its own
            del marks[names.RANK]

    def read() -> Marking:
        return shared(read_markings(metadata | {"labels": labels, "annotations": annotations}, spec, resources))

    reads_spec = _is_marked(spec) or names.EXPECT in annotations
    if reads_spec or not all(isinstance(value, str) for value in annotations.values()):
        return read()
    owner, uid = read_controller(metadata)
    key = metadata.get("namespace"), tuple(labels.items()), tuple(annotations.items()), owner and owner.kind, *resources
    marking = _known.get(key)
    if marking is None:
        marking = _known[key] = read()
    origin = marking.origin
    if origin.workload and (origin.workload, origin.workload_uid) != (owner, uid):
        marking = _known[key] = shared(copy_with(marking, origin=copy_with(origin, workload=owner, workload_uid=uid)))
    return marking


def read_workload_marking(metadata: Json, spec: Json) -> Marking:
    """Of a workload, or of its template."""
    keys = *(metadata.get("labels") or ()), *(metadata.get("annotations") or ())
    return read_workload_markings(metadata, spec) if _is_marked(spec) or any(map(_is_mark, keys)) else _UNMARKED


def _is_marked(spec: Json) -> bool:
    return bool(spec.get("schedulingGroup") or spec.get("workloadRef"))


@lru_cache(maxsize=4096)
def _is_mark(key: str) -> bool:
    return bool(_MARK.search(key)) and not key.startswith(names.STATE_PREFIX)
