"""Koordinator: a gang in annotations, or a label that names a PodGroup of coscheduling's older API group."""

from extender.model.workload import KOORDINATOR_GROUP
from extender.readers.conventions.reading import Marked, Reading
from extender.readers.expectations import read_timeout

PREFIX = "gang.scheduling.koordinator.sh/"
GROUP, SIZE, WAITING_TIME = PREFIX + "name", PREFIX + "min-available", PREFIX + "waiting-time"
POD_GROUP = "pod-group.scheduling.sigs.k8s.io"


def read(pod: Marked) -> Reading | None:
    name, size = pod.first(POD_GROUP, GROUP), pod.first(SIZE)
    if not (name or size):
        return None
    wait = pod.first(WAITING_TIME)
    pod_group = pod.ref(KOORDINATOR_GROUP, pod.first(POD_GROUP))
    return Reading(name, size, SIZE, pod_group=pod_group, bind_timeout=read_timeout(*wait) if wait else None)
