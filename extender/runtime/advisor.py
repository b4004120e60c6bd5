"""Works out, in the background and one group at a time, what would make the waiting groups fit."""

import asyncio
import heapq
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

from extender.admission.core import Admission
from extender.admission.groups.group import Group, State
from extender.model.advice import Change
from extender.model.placement import Outcome
from extender.model.pod import GroupKey

SECONDS_EACH = 2.0
ADVISED_AFTER, GOOD_FOR = 2.0, 300.0
GOOD_FOR_IF_QUIET = 3600.0  # while no room changes; disruption budgets and the time still may
SHORTEST_GAP, PAUSE = 1.0, 19  # the pause is so many times the work, so advice takes a twentieth of a core at most
AT_A_TIME = 20


class _Advised(NamedTuple):
    outcome: Outcome | None
    at: float
    changes: tuple[Change, ...]
    generation: int | None  # of the cache, unless the advice is incomplete


class Advisor:
    def __init__(self, admission: Admission, thread: Executor, now: Callable[[], float]) -> None:
        self.revision = 0
        self._admission = admission
        self._thread = thread
        self._now = now
        self._advised: dict[GroupKey, _Advised] = {}

    def changes_for(self, key: GroupKey) -> tuple[Change, ...]:
        """None once the group waits for something else."""
        advised, group = self._advised.get(key), self._admission.groups.get(key)
        return advised.changes if advised and group and group.outcome == advised.outcome else ()

    async def run(self) -> None:
        """While this replica leads."""
        while True:
            await asyncio.sleep(SHORTEST_GAP)
            groups, now = self._admission.groups, self._now()
            self._advised = {key: advised for key, advised in self._advised.items() if key in groups}
            due = [group for group in self._admission.queue.unschedulable if self._is_due(group, now)]
            for group in heapq.nsmallest(AT_A_TIME, due, key=self._last_advised):
                began = time.perf_counter()
                await self._advise(group)
                await asyncio.sleep(PAUSE * min(time.perf_counter() - began, SECONDS_EACH))

    def _is_due(self, group: Group, now: float) -> bool:
        advised = self._advised.get(group.key)
        good_for = GOOD_FOR_IF_QUIET if advised and advised.generation == self._admission.cache.generation else GOOD_FOR
        current = advised and advised.outcome == group.outcome and now < advised.at + good_for
        return group.state is State.REFUSED and now > group.standing.ready_since + ADVISED_AFTER and not current

    def _last_advised(self, group: Group) -> tuple[float, int]:
        return self._advised[group.key].at if group.key in self._advised else 0.0, group.arrival

    async def _advise(self, group: Group) -> None:
        admission, ended, outcome = self._admission, threading.Event(), group.outcome
        generation: int | None = admission.cache.generation
        if case := admission.case_of(group, admission.queue.settings.topology_levels, self._now()):
            deadline, work = time.monotonic() + SECONDS_EACH, asyncio.get_running_loop().run_in_executor
            try:
                advice = await work(self._thread, case.advise, lambda: ended.is_set() or time.monotonic() > deadline)
            except Exception:  # its own search meets the same fault, and sets it aside
                changes: tuple[Change, ...] = ()
                generation = None
            else:
                changes, generation = advice.changes, None if advice.cut_short else generation
            finally:
                ended.set()
            self._advised[group.key] = _Advised(outcome, self._now(), changes, generation)
            self.revision += 1
