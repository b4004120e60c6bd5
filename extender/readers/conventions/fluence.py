"""Fluence. The classic one names its group with coscheduling's label, and before that had a label of its own."""

from extender.readers.conventions.reading import Marked, Reading

CLASSIC_GROUP, CLASSIC_SIZE = "fluence.pod-group", "fluence.group-size"
GROUP, SIZE = "fluence.flux-framework.org/group", "fluence.flux-framework.org/group-size"


def read_classic(pod: Marked) -> Reading | None:
    name, size = pod.first(CLASSIC_GROUP), pod.first(CLASSIC_SIZE)
    return Reading(name, size, CLASSIC_SIZE) if name or size else None


def read(pod: Marked) -> Reading | None:
    name, size = pod.first(GROUP), pod.first(SIZE)
    return Reading(name, size, SIZE, default_size=1) if name or size else None
