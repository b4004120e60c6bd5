"""The pods of one workload repeat their markings on every event, so those are read once for all of them."""

from collections.abc import Collection, Hashable

from cachetools import FIFOCache

from extender.model import names
from extender.model.json import Json
from extender.model.pod import Marking
from extender.readers.conventions.precedence import read_controller, read_markings
from extender.readers.metadata import shared

# These differ from pod to pod, and no convention reads them. Leaving one off this list only costs time.
_PER_POD_LABELS = frozenset(
    ["batch.kubernetes.io/job-completion-index", "apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name"]
)
_PER_POD_ANNOTATIONS = _PER_POD_LABELS | {
    *(names.PLAN, names.TERM, names.WAKE, names.ALLOCATION, names.VISIBLE_DEVICES, names.HELD, names.SEAT),
    "kubectl.kubernetes.io/last-applied-configuration",
}
_known: FIFOCache[Hashable, Marking] = FIFOCache(1024)


def read_pod_marking(metadata: Json, spec: Json, resources: Collection[str]) -> Marking:
    labels = tuple(item for item in (metadata.get("labels") or {}).items() if item[0] not in _PER_POD_LABELS)
    annotations = {k: v for k, v in (metadata.get("annotations") or {}).items() if k not in _PER_POD_ANNOTATIONS}
    reads_spec = spec.get("schedulingGroup") or spec.get("workloadRef") or names.EXPECT in annotations
    if reads_spec or not all(isinstance(value, str) for value in annotations.values()):
        return read_markings(metadata, spec, resources)
    key = metadata.get("namespace"), labels, tuple(annotations.items()), read_controller(metadata), tuple(resources)
    marking = _known.get(key)
    if marking is None:
        marking = _known[key] = shared(read_markings(metadata, spec, resources))
    return marking
