"""The status of a coscheduling or Volcano PodGroup, in that project's phases."""

from collections.abc import Sequence

from extender.model.json import Json
from extender.model.pod import Phase, Pod
from extender.model.workload import VOLCANO_GROUP


def pod_group_status(kind: str, size: int, pods: Sequence[Pod]) -> Json:
    """A pod counts as running from when it has a node."""
    running = sum(pod.occupies for pod in pods)
    succeeded, failed = (sum(pod.phase is phase for pod in pods) for phase in (Phase.SUCCEEDED, Phase.FAILED))
    over = not any(pod.phase is Phase.ACTIVE for pod in pods)
    if kind == VOLCANO_GROUP:
        # Operators create no pods while it is Pending, and Muster has no quota that it would have to pass first.
        phase = "Inqueue" if running + succeeded + failed < size else "Completed" if over else "Running"
    elif succeeded >= size and over:
        phase = "Finished"
    elif running + succeeded >= size:
        phase = "Running"
    elif failed and running + succeeded + failed >= size:
        phase = "Failed"
    else:
        phase = "Scheduling" if len(pods) >= size else "Pending"
    return {"phase": phase, "running": running, "succeeded": succeeded, "failed": failed}
