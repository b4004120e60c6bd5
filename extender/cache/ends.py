"""When a pod will end. It follows from what the API server holds, so a restart changes nothing."""

import math
from collections.abc import Iterable

from extender.cache.quota.tree import QueueTree
from extender.model.pod import Pod

NEVER = math.inf
SLACK = 2.0  # a pod's times are whole seconds, and one that ends on time takes a moment to be seen
_SERVICES = frozenset(["ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "LeaderWorkerSet", "Node"])


def duration_of(pod: Pod, tree: QueueTree | None) -> float | None:
    """How long it is expected to run once started. That is a promise, which nothing but an eviction enforces."""
    terms = pod.marking.terms
    if not (tree and tree.has_durations):
        return terms.sharing.duration
    if pod.stays_with_node or (pod.node and pod.scheduler == "default-scheduler" and not pod.charged):
        return terms.sharing.duration  # not Muster's to time
    queue, duration = tree.home(pod.account).queue, terms.sharing.duration
    if duration is None and not (pod.deadline or terms.job_deadline):
        duration = tree.inherited(queue, "default_duration")
    if duration is None and is_service(pod):
        return None
    return min((one for one in (duration, tree.inherited(queue, "max_duration")) if one is not None), default=None)


def end_of(pod: Pod, tree: QueueTree | None, now: float) -> float | None:
    """None where it is not known. A pod with no node is taken to start now."""
    if pod.deleting:
        return NEVER if pod.is_stuck(now) else pod.gone_by or now
    end = min(promised_end(pod, tree, now), hard_end(pod, now))
    return end if end < NEVER or is_service(pod) else None


def promised_end(pod: Pod, tree: QueueTree | None, now: float) -> float:
    duration = duration_of(pod, tree)
    return NEVER if duration is None else (min(pod.bound_at or pod.created, now) if pod.node else now) + duration


def hard_end(pod: Pod, now: float) -> float:
    """When Kubernetes ends it. A Job's deadline runs from the Job's start, its waiting included."""
    terms, own = pod.marking.terms, NEVER
    if pod.deadline:
        own = max(pod.ends, min(pod.created, now) + pod.deadline) if pod.node else now + pod.deadline
    return min(own, (terms.job_started or now) + terms.job_deadline) if terms.job_deadline else own


def expected_end(pod: Pod, tree: QueueTree | None, now: float) -> float | None:
    """As `end_of`, but one that has overrun its duration may now end at any time, or at its deadline."""
    end = end_of(pod, tree, now)
    if end is None or end + SLACK > now or pod.deleting:
        return end
    return hard_end(pod, now) if hard_end(pod, now) < NEVER else None


def end_if_started(pods: Iterable[Pod], tree: QueueTree | None, now: float) -> float:
    """Of a pending group. NEVER where it is not known."""
    kinds = {(id(pod.marking), pod.deadline): pod for pod in pods}.values()
    ends = (end_of(pod, tree, now) for pod in kinds)
    return max((NEVER if end is None else end for end in ends), default=now)


def is_service(pod: Pod) -> bool:
    return pod.owner is not None and pod.owner.kind in _SERVICES


def yields(pod: Pod) -> bool:
    """It has offered to be evicted, so it may run in room that is reserved for others."""
    return pod.marking.terms.sharing.protected == ""
