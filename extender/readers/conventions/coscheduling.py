"""The coscheduling plugin of scheduler-plugins."""

from extender.model.workload import COSCHEDULING_GROUP
from extender.readers.conventions.reading import Marked, Reading

GROUP = "scheduling.x-k8s.io/pod-group"
LEGACY_GROUP = "pod-group.scheduling.sigs.k8s.io/name"
LEGACY_SIZE = "pod-group.scheduling.sigs.k8s.io/min-available"


def read(pod: Marked) -> Reading | None:
    name = pod.first(GROUP)
    return Reading(name, pod_group=pod.ref(COSCHEDULING_GROUP, name)) if name else None


def read_legacy(pod: Marked) -> Reading | None:
    name, size = pod.first(LEGACY_GROUP), pod.first(LEGACY_SIZE)
    return Reading(name, size, LEGACY_SIZE) if name or size else None
