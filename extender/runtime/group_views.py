"""Keeps a Group object for each group that has waited a while, within a budget of writes."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator, Set
from enum import IntEnum
from typing import NamedTuple

from extender.admission.core import Admission
from extender.admission.status.inquiry import Entry
from extender.exports.group_objects import group_object, group_status, object_name
from extender.kube.calls import CONFLICT, GONE
from extender.kube.client import JSON_PATCH, Api, ApiError
from extender.kube.groups import groups_path
from extender.kube.watch import Watch
from extender.model.json import Json
from extender.model.pod import GroupKey
from extender.runtime.advisor import Advisor
from extender.runtime.inquiries import Inquiries
from extender.runtime.slices import in_slices
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

SHOWN_AFTER = 3.0
WRITES_A_SECOND = 20
DRIFTS_A_SECOND = 5  # of those, for groups that have only moved a little
SHORTEST_ROUND, LONGEST_ROUND, PAUSE = 1.0, 30.0, 20  # a round lasts so many times as long as working it out took
Place = tuple[str, str]  # an object's namespace and name


class Urgency(IntEnum):
    NEWS = 0
    MOVED = 1
    DRIFTED = 2


class _Write(NamedTuple):
    urgency: Urgency
    turn: int  # in its namespace, so that one with thousands of groups does not hold up the rest
    place: Place
    body: Json | None


class GroupViews:
    def __init__(
        self,
        api: Api,
        admission: Admission,
        inquiries: Inquiries,
        advisor: Advisor,
        metrics: Metrics,
        now: Callable[[], float],
    ) -> None:
        self._api = api
        self._admission = admission
        self._inquiries = inquiries
        self._advisor = advisor
        self._metrics = metrics
        self._now = now
        self._stored: dict[Place, tuple[str, Json]] = {}  # UID and status
        self._names: dict[GroupKey, str] = {}
        self._watch = Watch(api, (groups_path(),), self, optional=True, may_be_forbidden=True)
        self._changes = 0
        self._logged: set[int] = set()

    def put(self, item: Json) -> None:
        metadata = item["metadata"]
        place, stored = (metadata["namespace"], metadata["name"]), (metadata["uid"], item.get("status") or {})
        self._changes += self._stored.get(place) != stored
        self._stored[place] = stored

    def delete(self, item: Json) -> None:
        self._changes += bool(self._stored.pop((item["metadata"]["namespace"], item["metadata"]["name"]), None))

    def retain(self, uids: Set[str]) -> None:
        self._stored = {place: stored for place, stored in self._stored.items() if stored[0] in uids}

    async def run(self) -> None:
        """While this replica leads."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch.run())
            await self._watch.synced.wait()
            await asyncio.sleep(SHOWN_AFTER)  # until then, a new leader has no verdicts to put in place of the old ones
            seen: object = None
            while True:
                state = self._admission.revision, self._admission.retold, self._advisor.revision, self._changes
                if state != seen and self._watch.served:
                    seen = None if await self._round() else state
                else:
                    await asyncio.sleep(SHORTEST_ROUND / 2)

    async def _round(self) -> bool:
        """Whether more is due."""
        began, entries = time.thread_time(), await self._inquiries.entries(waiting_only=True)
        entries.sort(key=lambda entry: (entry.order, entry.rank))
        writes, young = await self._due(entries)
        ends = self._now() + min(max(SHORTEST_ROUND, PAUSE * (time.thread_time() - began)), LONGEST_ROUND)
        async with asyncio.TaskGroup() as tasks:
            for write in sorted(writes, key=lambda one: one[:2]):
                if self._now() >= ends:
                    break
                tasks.create_task(self._write(write.place, write.body))
                await asyncio.sleep(1 / (DRIFTS_A_SECOND if write.urgency is Urgency.DRIFTED else WRITES_A_SECOND))
        await asyncio.sleep(ends - self._now())
        return bool(writes) or young

    async def _due(self, entries: list[Entry]) -> tuple[list[_Write], bool]:
        """And whether some groups are too young for an object yet."""
        self._names = {entry.key: self._names[entry.key] for entry in entries if entry.key in self._names}
        taken, turns = {(key.namespace, name) for key, name in self._names.items()}, Counter[str]()
        writes, young, position = list[_Write](), False, 0
        async for entry in in_slices(entries):
            key, position = entry.key, position + entry.in_line
            if key not in self._names:
                self._names[key] = object_name(key, (key.namespace, key.name) in taken)
                taken.add((key.namespace, self._names[key]))
            place = key.namespace, self._names[key]
            if entry.planned or not any(pod.pending for pod in entry.pods):
                continue
            if place not in self._stored and (entry.verdict is None or self._now() < entry.since + SHOWN_AFTER):
                young = True
                continue
            status = group_status(entry, position if entry.in_line else None, self._advisor.changes_for(key))
            for urgency in _urgency(self._stored[place][1] if place in self._stored else None, status):
                turns[key.namespace] += 1
                writes.append(_Write(urgency, turns[key.namespace], place, group_object(place[1], entry, status)))
        return [*(_Write(Urgency.NEWS, 0, place, None) for place in self._stored.keys() - taken), *writes], young

    async def _write(self, place: Place, body: Json | None) -> None:
        path = groups_path(place[0])
        self._metrics.api_writes.labels("group").inc()
        try:
            if body is None:
                await self._api.delete(f"{path}/{place[1]}")
                self._stored.pop(place, None)
            elif place in self._stored:
                patch: list[Json] = [
                    {"op": "add", "path": "/status", "value": body["status"]},
                    {"op": "add", "path": "/metadata/ownerReferences", "value": body["metadata"]["ownerReferences"]},
                ]
                self.put(await self._api.patch(f"{path}/{place[1]}", patch, JSON_PATCH))
            else:
                self.put(await self._api.create(path, body))
        except ApiError as error:
            if error.status == GONE:
                self._stored.pop(place, None)
            elif error.status != CONFLICT and error.status not in self._logged:
                self._logged.add(error.status)
                log.warning("cannot write the Group %s/%s: %s", *place, error)


def _urgency(stored: Json | None, wanted: Json) -> Iterator[Urgency]:
    """Nothing if it is up to date."""
    if stored is None or stored | {"position": 0} != wanted | {"position": 0}:
        yield Urgency.NEWS
    elif moved := abs(stored.get("position", 0) - wanted.get("position", 0)):
        yield Urgency.MOVED if 10 * moved >= wanted.get("position", 0) else Urgency.DRIFTED
