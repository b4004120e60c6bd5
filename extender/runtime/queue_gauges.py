"""The queue's gauges, set when they are scraped."""

from collections import Counter

from extender.admission.core import Admission
from extender.admission.groups.group import State
from extender.admission.reservations.idle import idle_room
from extender.admission.status.inquiry import in_line
from extender.admission.status.queues import QueueReport
from extender.cache.cluster import Cache
from extender.exports.queues import use_of
from extender.model.placement import Verdict
from extender.telemetry.metrics import Metrics

NO_VERDICT = "none"


def set_queue_gauges(metrics: Metrics, admission: Admission, cache: Cache, now: float) -> None:
    states = Counter(group.state for group in admission.groups.values())
    for state in State:
        metrics.groups.labels(state.value).set(states[state])
    metrics.binds_waiting.set(admission.binds_waiting)
    metrics.half_bound.set(admission.half_bound)
    depths: Counter[str] = Counter()
    oldest = now
    for group in admission.groups.values():
        if (group.standing.pending or group.standing.held) and not group.plan:
            verdict = group.outcome.verdict if group.outcome else NO_VERDICT
            depths[verdict] += 1
            if in_line(group) and verdict not in (Verdict.NEVER_FITS, Verdict.INVALID):
                oldest = min(oldest, group.standing.ready_since)
    for label in (NO_VERDICT, *(verdict.value for verdict in Verdict if verdict is not Verdict.PLACED)):
        metrics.queue_depth.labels(label).set(depths[label])
    metrics.queue_oldest_seconds.set(now - oldest)
    for resource, amount in idle_room(cache, admission.queue.reservations.waiting.values()).items():
        metrics.kept_idle.labels(resource).set(amount)


def set_by_queue(metrics: Metrics, reports: list[QueueReport], now: float) -> None:
    """Any one thread may do it."""
    amounts = metrics.queue_used, metrics.queue_guaranteed, metrics.queue_limit
    figures = metrics.queue_share, metrics.queue_ready, metrics.queue_waiting, metrics.queue_owed_seconds
    for gauge in (*amounts, *figures):
        gauge.clear()
    for report in reports:
        for gauge, own in zip(amounts, (use_of(report), report.guaranteed, report.spec.limit), strict=True):
            for resource, amount in own.items():
                gauge.labels(report.spec.name, resource).set(amount / 1000)
        values = float(report.share), report.conditions[0].holds, report.waiting, now - (report.owed_since or now)
        for gauge, value in zip(figures, values, strict=True):
            gauge.labels(report.spec.name).set(value)
