"""When waiting groups will start: the real order and search, run forward over known ends with no new arrivals."""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest

from extender.admission.core import Admission
from extender.admission.queue.order import rank_of
from extender.admission.settings import Settings
from extender.admission.status.estimates import wants_estimate
from extender.admission.status.inquiry import Case
from extender.cache.contents import Contents
from extender.cache.ends import NEVER, SLACK, end_of
from extender.cache.quota.tree import QueueTree
from extender.model.placement import Estimate, Verdict
from extender.model.pod import GroupKey, Pod
from extender.placement.budget import Deadline
from extender.placement.explain.unknown_ends import unknown_end_in_the_way
from extender.simulation.playback import Playback

LONGEST_SEARCH = 1.0  # one hard group must not use up the time for all estimates
WINDOW = 2  # times the groups that are estimated: so many wait at once
SHARE_STEP = 0.002  # of the half-life of past use: 20 minutes by default


@dataclass(frozen=True, slots=True)
class Forecast:
    """A copy of all that decides starts, so another thread may work on it."""

    contents: Contents
    settings: Settings
    now: float
    past_use: Mapping[str, float]
    by_calendar: bool  # a Queue gives durations, or a node has a maintenance window
    lines: Mapping[str, Sequence[GroupKey]] = field(default_factory=dict)  # by queue: those that may start, in order
    unfit: Collection[GroupKey] = ()

    @staticmethod
    def of(admission: Admission, now: float) -> "Forecast":
        cache, queue = admission.cache, admission.queue
        settings = replace(queue.settings, search_budget=min(queue.settings.search_budget, LONGEST_SEARCH))
        by_calendar = cache.queue_tree.has_durations or bool(cache.table.windows)
        waiting, lines = [one for one in admission.groups.values() if one.standing.pending], dict[str, list[GroupKey]]()
        for group in sorted(
            (one for one in waiting if wants_estimate(one) or not (one.outcome or one.plan)), key=rank_of
        ):
            lines.setdefault(group.standing.queue, []).append(group.key)
        unfit = {one.key for one in waiting if one.outcome and one.outcome.verdict is Verdict.NEVER_FITS}
        return Forecast(Contents.of(cache), settings, now, dict(queue.meter.past), by_calendar, lines, unfit)

    def has_dates(self) -> bool:
        """If not, no start can be foretold."""
        return self.by_calendar or any(
            pod.deadline or pod.marking.terms.job_deadline or pod.marking.terms.sharing.duration is not None
            for pod in self.contents.pods.values()
        )

    def starts(
        self, wanted: Collection[GroupKey], seconds: float = math.inf, abandoned: Callable[[], bool] = lambda: False
    ) -> dict[GroupKey, Estimate]:
        """For those that it gets to in that time. The head of the queue is the last to go without."""
        if not (wanted and self.has_dates()):
            return {}
        forward = _Forward(self, set(wanted), abandoned)
        deadline = Deadline(seconds)
        return forward.run(lambda: abandoned() or deadline.passed)

    def first_starts(
        self, most: int, seconds: float = math.inf, abandoned: Callable[[], bool] = lambda: False
    ) -> dict[GroupKey, Estimate]:
        """For the heads of all queues, and for whichever groups start first. Its cost does not grow with the backlog.

        Only a window of each queue waits. When one of its groups starts, the next joins.
        """
        in_turn = [key for row in zip_longest(*self.lines.values()) for key in row if key]
        if not (in_turn and self.has_dates()):
            return {}
        behind = set(in_turn[max(WINDOW * most, len(self.lines)) :])
        step = self.settings.usage_half_life * SHARE_STEP if behind else 0.0
        coarse, several = replace(self, settings=replace(self.settings, share_step=step)), len(self.lines) > 1
        forward = _Forward(coarse, set(in_turn[:most]), abandoned, behind, most * several)
        deadline, enough = Deadline(seconds), math.inf if not behind else most if several else WINDOW * most
        return forward.run(lambda: abandoned() or deadline.passed or forward.starts >= enough)

    def holds_until(self, estimates: Iterable[Estimate], tree: QueueTree) -> float:
        """If nothing changes: until a pod fails to end on time, or a group to start."""
        ends = ((pod, end_of(pod, tree, self.now)) for pod in self.contents.pods.values() if pod.occupies)
        coming = (end for pod, end in ends if end is not None and (end + SLACK > self.now or pod.deleting))
        return min(chain(coming, (one.start for one in estimates if one.start is not None)), default=NEVER)

    def of_one(self, key: GroupKey, case: Case, seconds: float, abandoned: Callable[[], bool]) -> Estimate | None:
        if self.has_dates():
            return self.starts([key], seconds, abandoned).get(key)
        return Estimate(None, unknown_end_in_the_way(case.snapshot, case.request))


class _Forward(Playback):
    def __init__(
        self,
        forecast: Forecast,
        wanted: set[GroupKey],
        abandoned: Callable[[], bool],
        behind: Collection[GroupKey] = (),
        first: int = 0,
    ) -> None:
        """`behind` join later. The `first` groups to start are estimated, wanted or not."""
        contents, settings, now = forecast.contents, forecast.settings, forecast.now
        super().__init__(contents.without_pods(), settings, now)
        self.starts = 0
        self._wanted, self._first = wanted, first
        self._found: dict[GroupKey, Estimate] = {}
        self._behind: dict[GroupKey, list[Pod]] = {key: [] for key in behind}
        self._next_of: dict[GroupKey, deque[GroupKey]] = {}  # for each group that has yet to start: its queue's rest
        for line in forecast.lines.values():
            rest = deque(key for key in line if key in behind)
            self._next_of.update((key, rest) for key in line)
        for pod in contents.pods.values():
            if abandoned():
                break
            if pod.node:
                self._add_bound(pod)
            elif pod.pending and (settings.plan_every_pod or pod.scheduler in settings.scheduler_names):
                if pod.group_key in behind:
                    self._behind[pod.group_key].append(pod)
                elif pod.group_key not in forecast.unfit or pod.group_key in wanted:
                    self._add_pending([pod])
        self.admission.queue.meter.resume(forecast.past_use, now)
        self._openings = sorted({until for _, until in self.cache.table.windows.values() if now < until < NEVER})

    def _add_bound(self, pod: Pod) -> None:
        self.admission.add_existing(pod, self.now)
        if pod.occupies:
            end = end_of(pod, self.cache.queue_tree, self.now)
            if end is not None and (end > self.now or pod.deleting):  # past its duration, it runs on until evicted
                self.ends_at(pod, end)

    def _add_pending(self, pods: list[Pod]) -> None:
        self.add(replace(pod, created=self.now) if pod.created > self.now else pod for pod in pods)

    def started(self, pod: Pod) -> None:
        key, end = pod.group_key, end_of(pod, self.cache.queue_tree, self.now)
        if end is not None:
            self.ends_at(pod, end)
        rest = self._next_of.pop(key, None)
        self.starts += rest is not None
        if key in self._wanted or (rest is not None and self.starts <= self._first):
            self._wanted.discard(key)
            in_time = end is None or end > self.now  # or its Job's deadline has ended it by then
            self._found[key] = Estimate(self.now if in_time else None)
        if rest:
            self._add_pending(self._behind.pop(rest.popleft()))

    def run(self, give_up: Callable[[], bool]) -> dict[GroupKey, Estimate]:
        while self._wanted:
            if give_up():
                return self._found
            if self.turn():
                continue
            self._openings = [until for until in self._openings if until > self.now]
            event = min(self.next_ending, *self._openings[:1], self.admission.next_eviction)
            if event == math.inf:  # other timers would only go round
                break
            self.move_to(min(event, self.admission.next_deadline))
        for key in self._wanted & self.admission.groups.keys():
            if wants_estimate(group := self.admission.groups[key]) and not give_up():
                request = group.request()
                snapshot = self.cache.snapshot(request.pods, fleeting=True)
                self._found[key] = Estimate(None, unknown_end_in_the_way(snapshot, request))
        return self._found
