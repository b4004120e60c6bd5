"""Where each queue stands, for its status, its gauges and `muster queues`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from extender.admission.groups.group import Group
from extender.cache.quota.guarantees import Share
from extender.cache.quota.tree import ROOT
from extender.cache.quota.view import Quota
from extender.model.frozen import Amounts
from extender.model.placement import Cause, Tenant
from extender.model.queue import GPU, QueueSpec, format_charge
from extender.model.words import listed


class Condition(NamedTuple):
    kind: str
    holds: bool
    reason: str
    message: str = ""


@dataclass(frozen=True, slots=True)
class QueueReport:
    spec: QueueSpec
    depth: int
    implicit: bool
    guaranteed: Amounts  # in force
    used: Mapping[str, int]
    share: Share
    waiting: int  # groups, with those below it
    owed_since: float | None  # of the longest wait for room by a group that its guarantee covers
    conditions: tuple[Condition, ...]


class Tally:
    """Counts the waiting groups one at a time, so that a caller can pause between them."""

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self._waiting, self._owed = Counter[str](), dict[str, float]()

    def add(self, group: Group) -> None:
        standing, owed = group.standing, self._owed
        if (standing.pending or standing.held) and not group.plan:
            for name in self._quota.tree.chain(standing.queue):
                self._waiting[name] += 1
            if standing.ready_since < owed.get(standing.queue, math.inf) and _is_owed(group, self._quota):
                owed[standing.queue] = standing.ready_since

    def reports(self) -> Iterator[QueueReport]:
        """Each parent before its children. An implicit queue is listed while it has pods."""
        quota, tree, guarantees = self._quota, self._quota.tree, self._quota.guarantees
        busy = {book for book, use in quota.base.items() if use and ":" not in book}.union(self._waiting)
        tops = [*tree.children.get(ROOT, ()), *tree.faults, *sorted(busy - tree.specs.keys())]
        for name in _depth_first(tops, tree.children):
            yield QueueReport(
                tree.spec(name),
                len(tree.chain(name)) - 1,
                name not in tree.specs,
                guarantees.of(name),
                quota.used(name),
                guarantees.share(name, quota.used(name)),
                self._waiting[name],
                self._owed.get(name),
                tuple(_conditions(name, quota)),
            )


def queue_reports(quota: Quota, groups: Iterable[Group]) -> list[QueueReport]:
    tally = Tally(quota)
    for group in groups:
        tally.add(group)
    return list(tally.reports())


def _depth_first(names: Iterable[str], children: Mapping[str, list[str]]) -> Iterator[str]:
    for name in names:
        yield name
        yield from _depth_first(children.get(name, ()), children)


def _is_owed(group: Group, quota: Quota) -> bool:
    """Only cards from the device plugin are counted, since what a claim costs is not known before it is placed."""
    standing, used = group.standing, quota.used(group.standing.queue)
    if not (group.outcome and group.outcome.cause is Cause.ROOM and quota.guarantees.is_under(standing.queue, used)):
        return False
    needed = quota.charges.together([Tenant(pod, "") for pod in standing.pending[: standing.quorum]])
    within = all(used.get(r, 0) + needed[r] <= most for r, most in quota.guarantees.bounds(standing.queue).items())
    return within and not (standing.started and not standing.missing)


def _conditions(name: str, quota: Quota) -> Iterator[Condition]:
    spec, fault = quota.tree.spec(name), quota.tree.faults.get(name)
    yield (
        Condition("Ready", False, *fault) if fault else Condition("Ready", True, "Stopped" if spec.stopped else "Ready")
    )
    above = f"queue {spec.parent} is guaranteed" if spec.parent else "the cluster has"
    shrunk = [
        f"its guarantee of {r} shrinks to {format_charge(r, quota.guarantees.of(name)[r])}, since the guarantees "
        f"at its level add up to {format_charge(r, together)} and {above} {format_charge(r, bound)}"
        for r, together, bound in quota.guarantees.shrunk.get(name, ())
    ]
    yield Condition("GuaranteeFits", not shrunk, "Overcommitted" if shrunk else "Fits", listed(shrunk, "; "))
    unknown = sorted({*spec.guaranteed, *spec.limit} - {GPU, *quota.guarantees.capacity})
    message = f"no node or pool has {listed(unknown, ', ')}" if unknown else ""
    yield Condition("ResourcesKnown", not unknown, "UnknownResource" if unknown else "Known", message)
