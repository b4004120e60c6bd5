"""Keeps each Queue's status. It stands between their watch and their feed."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Set
from itertools import count

from extender.admission.status.queues import QueueReport
from extender.exports.queues import queue_status
from extender.kube.statuses import StatusWrites
from extender.kube.watch import Sink
from extender.model.json import Json
from extender.model.moments import rfc3339
from extender.runtime.slices import in_slices

SHORTEST_GAP, BUSY_GAP, RETRY = 0.5, 2.0, 5.0
FIGURES_A_SECOND = 5
PAUSE = 20  # times as long as working out the reports took


class QueueReports:
    def __init__(self, feed: Sink, writes: StatusWrites, reports: Callable[[], Awaitable[list[QueueReport]]]) -> None:
        self._feed = feed
        self._writes = writes
        self._reports = reports
        self._stored: dict[str, Json] = {}
        self._statuses: dict[str, tuple[Json, QueueReport, Json]] = {}  # each with what it was worked out from
        self._stirred = asyncio.Event()
        self._turns: dict[str, int] = {}  # the round in which each was last written
        self._rounds = count(1)

    def put(self, item: Json) -> None:
        self._feed.put(item)
        self._stored[item["metadata"]["name"]] = item
        self.stir()

    def delete(self, item: Json) -> None:
        self._feed.delete(item)
        self._stored.pop(item["metadata"]["name"], None)
        self.stir()

    def retain(self, uids: Set[str]) -> None:
        self._feed.retain(uids)
        self._stored = {name: item for name, item in self._stored.items() if item["metadata"]["uid"] in uids}

    def stir(self) -> None:
        if self._stored:
            self._stirred.set()

    async def run(self) -> None:
        """While this replica leads."""
        self.stir()
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            began = time.thread_time()
            # A report must be judged against the Queue that it was made from, or a stale one would pass as observed.
            stored, reports = dict(self._stored), await self._reports()
            known = ((report, stored[report.spec.name]) for report in reports if report.spec.name in stored)
            due = [one async for report, item in in_slices(known) if (one := self._due(report, item))]
            pause = min(max(SHORTEST_GAP, PAUSE * (time.thread_time() - began)), RETRY)
            written = self._within_budget(due, pause)
            if not all(await asyncio.gather(*(self._writes.set_queue_status(*one) for one in written))):
                pause = RETRY
                self.stir()
            elif len(written) < len(due):
                pause = max(pause, BUSY_GAP)
                self.stir()
            await asyncio.sleep(pause)

    def _due(self, report: QueueReport, item: Json) -> tuple[Json, Json] | None:
        """The Queue's metadata and its new status, if that differs."""
        name = report.spec.name
        known = self._statuses.get(name)
        if not (known and known[0] is item and known[1] == report):
            before, now = item.get("status") or {}, rfc3339(time.time())
            known = self._statuses[name] = (
                item,
                report,
                queue_status(report, item["metadata"]["generation"], before, now),
            )
        return (item["metadata"], known[2]) if known[2] != item.get("status") else None

    def _within_budget(self, due: list[tuple[Json, Json]], pause: float) -> list[tuple[Json, Json]]:
        """Conditions and edits go at once. Figures take turns, since the API server spends milliseconds on each."""
        urgent, routine = list[tuple[Json, Json]](), list[tuple[Json, Json]]()
        for metadata, status in sorted(due, key=lambda one: self._turns.get(one[0]["name"], 0)):
            before = self._stored.get(metadata["name"], {}).get("status") or {}
            same = all(status[key] == before.get(key) for key in ("conditions", "observedGeneration"))
            (routine if same else urgent).append((metadata, status))
        chosen, turn = urgent + routine[: round(FIGURES_A_SECOND * max(pause, BUSY_GAP))], next(self._rounds)
        self._turns = {name: last for name, last in self._turns.items() if name in self._stored}
        self._statuses = {name: known for name, known in self._statuses.items() if name in self._stored}
        self._turns.update((metadata["name"], turn) for metadata, _ in chosen)
        return chosen
