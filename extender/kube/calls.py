"""What all of Muster's writes have in common."""

from extender.kube.client import ApiError
from extender.model.pod import Pod

GONE, CONFLICT, INVALID, UNAUTHORIZED = 404, 409, 422, 401
DEPOSED = "another Muster has taken over"
LONGEST_PAUSE = 2.0
# How many writes of each kind are under way at most. Each kind has connections of its own, so none waits for another.
# More would gain nothing: each new connection costs the event loop as much as five writes.
# Reasons and Events get few, since kube-scheduler makes one write at a time and a busy API server serves all alike.
BINDINGS_AT_ONCE, MARKS_AT_ONCE, EVENTS_AT_ONCE, POOLS_AT_ONCE = 24, 16, 2, 4
REASONS_AT_ONCE, CLAIMS_AT_ONCE, EVICTIONS_AT_ONCE, POD_GROUPS_AT_ONCE, FENCES_AT_ONCE = 2, 16, 8, 4, 16
WRITES_AT_ONCE = sum(value for name, value in dict(vars()).items() if name.endswith("_AT_ONCE"))


def pod_path(pod: Pod) -> str:
    return named_pod_path(pod.namespace, pod.name)


def named_pod_path(namespace: str, name: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def pause(attempt: int, error: ApiError) -> float:
    return max(error.retry_after, min(0.05 * 2.0 ** min(attempt, 10), LONGEST_PAUSE))
