"""Keeps the start estimates of the head of the queue up to date, on a thread of its own."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor

from extender.admission.core import Admission
from extender.admission.status.estimates import wants_estimate
from extender.cache.quota.tree import QueueTree
from extender.model.placement import Estimate
from extender.model.pod import GroupKey
from extender.placement.budget import Deadline
from extender.simulation.estimates import Forecast
from extender.telemetry.metrics import Metrics

MOST_GROUPS = 200
BUDGET = 5.0  # seconds for one round, once the cluster has been copied
SHORTEST_GAP, PAUSE = 1.0, 4  # the pause is so many times the round's time, so estimates take a fifth of a core at most
# While nothing in the cache changes, a round is due only when something has failed to end or start on time.
QUIET_GAP, LONGEST_GAP = 30.0, 600.0


class Estimator:
    def __init__(
        self,
        admission: Admission,
        thread: Executor,
        metrics: Metrics,
        now: Callable[[], float],
        stir: Callable[[], None],
    ) -> None:
        self._admission = admission
        self._thread = thread
        self._metrics = metrics
        self._now = now
        self._stir = stir
        self._good_until = 0.0

    async def run(self) -> None:
        """While this replica leads."""
        seen, last, pause = None, 0.0, SHORTEST_GAP
        while True:
            await asyncio.sleep(pause)
            state, pause = self._admission.revision, SHORTEST_GAP
            if state != seen or self._now() > max(last + QUIET_GAP, self._good_until):
                seen, last = state, self._now()
                pause = max(pause, PAUSE * await self._round())

    async def _round(self) -> float:
        """Returns how long it worked."""
        admission, began, ended = self._admission, time.perf_counter(), threading.Event()
        waiting = list(filter(wants_estimate, admission.groups.values()))
        self._good_until = 0.0
        if not waiting:
            return 0.0
        forecast = Forecast.of(admission, self._now())
        try:
            found, self._good_until = await asyncio.get_running_loop().run_in_executor(
                self._thread, _estimates, forecast, admission.cache.queue_tree, ended.is_set
            )
        finally:
            ended.set()
        for group in (group for group in waiting if group.estimate or group.key in found):
            admission.estimated(group.key, found.get(group.key), self._now())
        self._stir()
        self._metrics.estimate_seconds.observe(took := time.perf_counter() - began)
        return took


def _estimates(
    forecast: Forecast, tree: QueueTree, abandoned: Callable[[], bool]
) -> tuple[dict[GroupKey, Estimate], float]:
    """And until when they hold."""
    budget = Deadline(BUDGET)
    found = forecast.first_starts(MOST_GROUPS, BUDGET, abandoned)
    if budget.passed and budget.spent < BUDGET / 2:  # the processor was busy, so the next round may get much further
        return found, 0.0
    return found, min(forecast.now + LONGEST_GAP, forecast.holds_until(found.values(), tree))
