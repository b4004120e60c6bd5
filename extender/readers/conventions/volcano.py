"""Volcano."""

from extender.model.workload import VOLCANO_GROUP
from extender.readers.conventions.reading import Marked, Reading

GROUP = "scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name"
WORKLOAD_SIZE = "scheduling.volcano.sh/group-min-member"
ROLE = "volcano.sh/task-spec"


def read(pod: Marked) -> Reading | None:
    if name := pod.first(*GROUP):
        return Reading(name, pod_group=pod.ref(VOLCANO_GROUP, name), role=pod.text(ROLE))
    size = pod.first(WORKLOAD_SIZE)
    return Reading(size=size) if size else None
