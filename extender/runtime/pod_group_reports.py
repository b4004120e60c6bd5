"""Keeps the status of the PodGroups whose pods Muster schedules.

It writes when its own view changes, never to undo another's write, so a controller that was left running is not fought.
"""

import asyncio
from collections.abc import Collection, Set
from dataclasses import dataclass, field

from extender.cache.cluster import Cache
from extender.exports.pod_group_status import pod_group_status
from extender.kube.pod_groups import PodGroupWrites
from extender.kube.watch import Sink
from extender.model.json import Json
from extender.model.membership import Ref
from extender.model.pod import Pod
from extender.model.workload import VOLCANO_GROUP
from extender.readers.kinds import Kind

DEBOUNCE, RETRY = 0.5, 5.0
VOLCANO = "volcano"


@dataclass(slots=True)
class _Stored:
    uid: str
    ours: bool
    seen: Json = field(default_factory=dict)  # its status
    reported: Json | None = None  # what this leader last wrote, or found there


class PodGroupReports:
    """It stands between one kind's watch and its feed."""

    def __init__(
        self, kind: Kind, feed: Sink, cache: Cache, writes: PodGroupWrites, scheduler_names: Collection[str]
    ) -> None:
        self._kind = kind
        self._feed = feed
        self._cache = cache
        self._writes = writes
        self._names = scheduler_names
        # With Volcano's name, Muster answers for a PodGroup that has no pods yet. Without, Volcano may be running too.
        self._all_ours = kind.name == VOLCANO_GROUP and VOLCANO in scheduler_names
        self._stored: dict[Ref, _Stored] = {}
        self._due: set[Ref] = set()
        self._stirred = asyncio.Event()

    def put(self, item: Json) -> None:
        self._feed.put(item)
        ref, uid = self._kind.key(item["metadata"]), item["metadata"]["uid"]
        if ref not in self._stored or self._stored[ref].uid != uid:
            self._stored[ref] = _Stored(uid, self._all_ours)
        self._stored[ref].seen = item.get("status") or {}
        self._stir(ref)

    def delete(self, item: Json) -> None:
        self._feed.delete(item)
        self._stored.pop(self._kind.key(item["metadata"]), None)
        self._due.discard(self._kind.key(item["metadata"]))

    def retain(self, uids: Set[str]) -> None:
        self._feed.retain(uids)
        self._stored = {ref: stored for ref, stored in self._stored.items() if stored.uid in uids}

    def pod_changed(self, pod: Pod | None) -> None:
        if pod and (ref := pod.marking.origin.pod_group) in self._stored:
            self._stir(ref)

    async def run(self) -> None:
        """While this replica leads."""
        for ref, stored in self._stored.items():
            stored.reported = None
            self._stir(ref)
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            due, self._due = self._due, set()
            done = await asyncio.gather(*map(self._report, due))
            await asyncio.sleep(DEBOUNCE if all(done) else RETRY)

    def _stir(self, ref: Ref) -> None:
        self._due.add(ref)
        self._stirred.set()

    async def _report(self, ref: Ref) -> bool:
        stored, pod_group = self._stored.get(ref), self._cache.workloads.pod_groups.get(ref)
        if stored is None or pod_group is None:
            return True
        pods = [self._cache.pods[uid] for uid in self._cache.workloads.readers(ref)]
        stored.ours = any(pod.scheduler in self._names for pod in pods) if pods else stored.ours
        status = pod_group_status(ref.kind, pod_group.size or 1, pods)
        if stored.reported is None and all(stored.seen.get(key, 0) == value for key, value in status.items()):
            stored.reported = status
        if not stored.ours or stored.reported == status:
            return True
        if not await self._writes.set_status(self._kind, ref, status):
            self._stir(ref)
            return False
        stored.reported = status
        return True
