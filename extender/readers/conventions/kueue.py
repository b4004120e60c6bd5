"""Kueue's groups of plain pods, and its topology annotations, which any pod may carry."""

from dataclasses import replace

from extender.model.pod import Marking
from extender.readers.conventions.reading import Marked, Reading
from extender.readers.marking import read_label_key

GROUP, SIZE = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
TOPOLOGY_REQUIRED = "kueue.x-k8s.io/podset-required-topology"
TOPOLOGY_PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"


def read(pod: Marked) -> Reading | None:
    name, size = pod.first(GROUP), pod.first(SIZE)
    return Reading(name, size, SIZE) if name or size else None


def with_topology(marking: Marking, pod: Marked) -> Marking:
    required, preferred = pod.first(TOPOLOGY_REQUIRED), pod.first(TOPOLOGY_PREFERRED)
    if required and not marking.topology_required:
        marking = replace(marking, topology_required=read_label_key(*required))
    if preferred and not marking.topology_preferred:
        marking = replace(marking, topology_preferred=read_label_key(*preferred))
    return marking
