"""Answers questions about the queue without holding up the event loop or the scheduler's own search."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import orjson

from extender.admission.core import Admission
from extender.admission.groups.group import State
from extender.admission.status.estimates import to_tell, wants_estimate
from extender.admission.status.inquiry import Entry, entry_of, find, in_line, place_among
from extender.admission.status.queues import QueueReport, Tally
from extender.exports.groups import explanation_json, groups_json
from extender.exports.queues import queues_json
from extender.model.advice import Advice
from extender.model.errors import MusterError
from extender.model.json import Json
from extender.runtime.slices import in_slices
from extender.simulation.estimates import Forecast

EXPLAIN_SECONDS, ESTIMATE_SECONDS = 8.0, 3.0
MOST_EXPLAINS = 4  # one runs, and the others wait for it


class Busy(MusterError):
    """Asking again later may work."""


class Inquiries:
    def __init__(self, admission: Callable[[], Admission], levels: tuple[str, ...], now: Callable[[], float]) -> None:
        """`admission` gives the present one, since each term as leader has its own."""
        self.levels = levels
        self.now = now
        self._admission = admission
        self._explains = 0
        self._explain_turn = asyncio.Lock()
        self._list_turn = asyncio.Lock()
        self._explainer = ThreadPoolExecutor(1, "explain")

    async def entries(self, waiting_only: bool, before: Iterable[Entry] = ()) -> list[Entry]:
        """One that equals an entry of `before` is that very entry."""
        known = {entry.key: entry for entry in before}
        admission, entries = self._admission(), []
        groups = list(admission.groups.values())
        order = admission.queue.order(filter(in_line, groups))
        async for group in in_slices(groups):
            if group.roster.members and not (waiting_only and group.state is State.IDLE):
                entry, old = entry_of(group, admission.queue, order(group)), known.get(group.key)
                entries.append(old if old and old == entry else entry)
        return entries

    async def groups(self, waiting_only: bool) -> bytes:
        async with self._list_turn:
            groups = groups_json(await self.entries(waiting_only), self.now())
            return await asyncio.to_thread(lambda: b'{"groups":[%s]}\n' % b",".join(map(orjson.dumps, groups)))

    def queues(self) -> Json:
        return queues_json(self.queue_reports())

    def queue_reports(self) -> list[QueueReport]:
        return self._admission().queue_reports()

    async def queue_reports_in_slices(self) -> list[QueueReport]:
        """For what asks again and again."""
        admission = self._admission()
        if (quota := admission.cache.quota(fleeting=False)) is None:
            return []
        tally = Tally(quota)
        async for group in in_slices(list(admission.groups.values())):
            tally.add(group)
        return [report async for report in in_slices(tally.reports())]

    async def explain(self, name: str, kind: str = "") -> Json:
        """Raises UnknownGroup or Busy. Cancelling it ends the trials too."""
        if self._explains >= MOST_EXPLAINS:
            raise Busy(f"Muster is working on {MOST_EXPLAINS} explanations already; ask again in a moment")
        self._explains += 1
        abandoned = threading.Event()
        try:
            async with self._explain_turn:
                return await self._explained(name, kind, abandoned)
        finally:
            abandoned.set()
            self._explains -= 1

    async def _explained(self, name: str, kind: str, abandoned: threading.Event) -> Json:
        admission, now, work = self._admission(), self.now(), asyncio.get_running_loop().run_in_executor
        groups, queue = admission.groups.values(), admission.queue
        group = find(groups, name, kind)
        entry, place, case = (
            entry_of(group, queue),
            place_among(group, groups, queue),
            admission.case_of(group, self.levels, now),
        )
        estimate, advice = group.estimate, Advice()
        if case and wants_estimate(group) and not (estimate and (estimate.start or estimate.hangs_on)):
            forecast = Forecast.of(admission, now)
            found = await work(self._explainer, forecast.of_one, group.key, case, ESTIMATE_SECONDS, abandoned.is_set)
            estimate = to_tell(None, found, now)
            entry = replace(entry, estimated_start=estimate and estimate.start)
        if case:
            deadline = time.monotonic() + EXPLAIN_SECONDS
            advice = await work(self._explainer, case.advise, lambda: abandoned.is_set() or time.monotonic() > deadline)
        return explanation_json(entry, place, advice, self.now(), estimate.hangs_on if estimate and case else "")
