"""Kubernetes' own gang scheduling, from 1.36."""

from extender.model.workload import NATIVE_GROUP
from extender.readers.conventions.reading import Marked, Reading, Stated


def read(pod: Marked) -> Reading | None:
    text = (pod.spec.get("schedulingGroup") or {}).get("podGroupName")
    if not text:
        return None
    name = Stated("spec.schedulingGroup.podGroupName", text)
    return Reading(name, pod_group=pod.ref(NATIVE_GROUP, name))
