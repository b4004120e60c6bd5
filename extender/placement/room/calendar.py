"""When room comes free, as far as the pods' ends are known."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from extender.cache.ends import NEVER, end_if_started, expected_end
from extender.cache.mix import NO_MIX
from extender.cache.snapshot import Snapshot
from extender.model.placement import Request, Tenant
from extender.placement.budget import Budget
from extender.placement.problem.limits import passed_caps
from extender.placement.problem.shapes import pose
from extender.placement.room.endings import expected_ends
from extender.placement.search import tenants_of
from extender.placement.solver.arrange import arrange

MOST_SHAPES_TO_COUNT = 4


def soonest_place(
    snapshot: Snapshot, request: Request, budget: Budget, evictable: Container[str] = ()
) -> tuple[float, tuple[Tenant, ...]] | None:
    """The first time at which it fits if only pods with known ends leave, and those UIDs, and where.

    Raises Undecided.
    """
    times, leaving = _endings(snapshot, request, evictable)
    not_before, snapshot = _enough_by_count(snapshot, request, times, leaving), replace(snapshot, mix=NO_MIX)
    found: dict[float, tuple[Tenant, ...]] = {}

    def fits(time: float) -> bool:
        then = replace(snapshot.vacated(leaving[: bisect_right(times, time)]), now=time)
        problem = pose(then, request, budget.deadline)
        solution = arrange(problem, budget, any_will_do=True)
        tenants = tuple(tenants_of(problem, solution)) if solution else ()
        found[time] = () if passed_caps(then, tenants) else tenants
        return bool(found[time])

    # Room only grows, except where a node closes for maintenance.
    for start, stop in pairwise(_turning_points(snapshot, request, not_before)):
        moments = [start, *dict.fromkeys(times[bisect_right(times, start) : bisect_left(times, stop)])]
        if fits(start):
            return start, found[start]
        if len(moments) > 1 and fits(moments[-1]):
            time = moments[bisect_left(moments, True, 1, len(moments) - 1, key=fits)]
            return time, found[time]
    return None


def sparing(before: Snapshot, after: Snapshot, needed_at: Mapping[str, float]) -> Snapshot:
    """`after` has room reserved on these nodes. Pods that end in time cover part of that, so the rest is spare now."""
    free = {resource: column.copy() for resource, column in after.free.items()}
    for node in needed_at.keys() & before.nodes.index.keys():
        index, ending = before.nodes.index[node], Counter[str]()
        for pod in (tenant.pod for tenant in before.tenants.get(node, ())):
            if (end := expected_end(pod, before.tree, before.now)) is not None and end <= needed_at[node]:
                ending.update(pod.demand.requests)
        for resource in ending.keys() & free.keys():
            free[resource][index] = min(
                int(free[resource][index]) + ending[resource], int(before.free[resource][index])
            )
    return replace(after, free=free)


def _endings(snapshot: Snapshot, request: Request, evictable: Container[str]) -> tuple[list[float], list[Tenant]]:
    """In order."""
    now, own = snapshot.now, request.members[0].pod.group_key
    everyone, ends = expected_ends(snapshot)
    if evictable:
        ends[[tenant.pod.uid in evictable for tenant in everyone]] = now
    if request.running:
        ends[[tenant.pod.running and tenant.pod.group_key == own for tenant in everyone]] = np.nan
    ends = ends.clip(now)  # NaN sorts last
    order = np.argsort(ends, kind="stable")[: np.count_nonzero(ends < NEVER)]
    return ends[order].tolist(), list(map(everyone.__getitem__, order.tolist()))


def _enough_by_count(snapshot: Snapshot, request: Request, times: Sequence[float], leaving: Sequence[Tenant]) -> float:
    """It cannot fit sooner. This counts requests alone. It is right for most, so one search confirms it."""
    shapes, free = Counter(pod.demand.requests for pod in request.pods), snapshot.free
    if len(shapes) > MOST_SHAPES_TO_COUNT or not all(requests.keys() <= free.keys() for requests in shapes):
        return snapshot.now
    rooms = {
        r: np.minimum.reduce([free[name].clip(0) // n for name, n in r.items()]).clip(0, c) for r, c in shapes.items()
    }
    totals, gained = {requests: int(room.sum()) for requests, room in rooms.items()}, dict[int, Counter[str]]()
    time = snapshot.now
    for end, tenant in zip(times, leaving, strict=True):
        if sum(min(totals[requests], count) for requests, count in shapes.items()) >= request.quorum:
            return time
        time = end
        if (index := snapshot.nodes.index.get(tenant.node)) is not None:
            own = gained.setdefault(index, Counter())
            own.update(tenant.pod.demand.requests)
            for requests, room in rooms.items():
                fitting = min(max(int(free[name][index]) + own[name], 0) // n for name, n in requests.items())
                totals[requests] += min(fitting, shapes[requests]) - int(room[index])
                room[index] = min(fitting, shapes[requests])
    return time


def _turning_points(snapshot: Snapshot, request: Request, start: float) -> list[float]:
    length = end_if_started(request.pods, snapshot.tree, snapshot.now) - snapshot.now
    changes = {time for begins, until in snapshot.nodes.windows.values() for time in (begins - length, until)}
    return [start, *sorted(time for time in changes if start < time < NEVER), NEVER]
