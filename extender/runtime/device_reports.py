"""Tells the cluster about its devices: each pool's status, faults in the log, and collisions as Events.

It looks at the cache at most twice a second, so a burst of grants costs a pool one write. The cache's catalog and
ledger never change once made, which lets a thread do the work.
"""

import asyncio
import hashlib
import logging
from collections.abc import Mapping, Set
from dataclasses import dataclass

import orjson

from extender.cache.catalog import Catalog
from extender.cache.cluster import Cache
from extender.cache.collisions import collisions
from extender.cache.faults import device_faults
from extender.exports.pool_status import pool_status
from extender.kube.events import Events
from extender.kube.statuses import StatusWrites
from extender.kube.watch import Sink
from extender.model.device import Grant, PoolKey
from extender.model.frozen import FrozenMap
from extender.model.json import Json
from extender.model.pool import Pool
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

DEBOUNCE, LONGEST_RETRY = 0.5, 8.0
BATCH = 32  # statuses in memory at once
_NO_GRANTS: FrozenMap[Grant, int] = FrozenMap()

Basis = tuple[Pool, FrozenMap[Grant, int], str]  # all that a status follows from: the pool, its grants and its fault


@dataclass(slots=True)
class _Stored:
    """A DevicePool as the watch last showed it."""

    uid: str
    version: str
    generation: int
    digest: bytes  # of its status, which is too large to keep for every pool
    basis: Basis | None = None  # of the status that is known to be there
    written: bool = False  # the watch is about to show a newer version


class DeviceReports:
    """It stands between the DevicePool watch and that kind's feed, to see the statuses that the feed ignores."""

    def __init__(self, cache: Cache, feed: Sink, writes: StatusWrites, events: Events, metrics: Metrics) -> None:
        self._cache = cache
        self._feed = feed
        self._writes = writes
        self._events = events
        self._metrics = metrics
        self._stored: dict[str, _Stored] = {}
        self._stirred = asyncio.Event()
        self._catalog: Catalog | None = None
        self._faults: set[str] = set()
        self._announced: set[str] = set()  # nodes with a collision

    def put(self, item: Json) -> None:
        self._feed.put(item)
        metadata = item["metadata"]
        self._stored[metadata["name"]] = _Stored(
            metadata["uid"], metadata["resourceVersion"], metadata["generation"], _digest(item.get("status"))
        )
        self.stir()

    def delete(self, item: Json) -> None:
        self._feed.delete(item)
        self._stored.pop(item["metadata"]["name"], None)

    def retain(self, uids: Set[str]) -> None:
        self._feed.retain(uids)
        self._stored = {name: stored for name, stored in self._stored.items() if stored.uid in uids}

    def stir(self) -> None:
        self._stirred.set()

    async def run(self) -> None:
        """To be started once the cache is whole."""
        delay = DEBOUNCE
        while True:
            await self._stirred.wait()
            await asyncio.sleep(delay)
            self._stirred.clear()
            if all([await self._report_collisions(), await self._report_pools()]):
                delay = DEBOUNCE
            else:
                delay = min(delay * 2, LONGEST_RETRY)
                self.stir()

    async def _report_collisions(self) -> bool:
        found = collisions(self._cache)
        self._metrics.card_collisions.set(len(found))
        self._announced &= found.keys()
        for node in sorted(found.keys() - self._announced):
            by_resource, by_claim = (f"{pod.namespace}/{pod.name}" for pod in found[node])
            message = (
                f"The cards of node {node} are held both by extended resource ({by_resource}) and by claim"
                f" ({by_claim}), so one card may serve both. Taint the node, or run no device plugin on it."
            )
            log.warning("%s", message)
            if await self._events.warn_of_collision(node, message):
                self._announced.add(node)
        return self._announced == found.keys()

    async def _report_pools(self) -> bool:
        devices = self._cache.devices
        catalog, grants = devices.catalog(self._cache.table), devices.ledger.grants
        current = [(self._stored[name], pool) for name, pool in devices.pools.items()]
        if catalog is not self._catalog:
            self._catalog = catalog
            self._log_new(await asyncio.to_thread(device_faults, catalog))
        due = _due(current, grants, catalog.shelves.set_aside)
        succeeded = True
        for start in range(0, len(due), BATCH):
            changed = await asyncio.to_thread(_changed, due[start : start + BATCH])
            succeeded &= all(await asyncio.gather(*(self._write(*each) for each in changed)))
        return succeeded

    async def _write(self, stored: _Stored, basis: Basis, status: Json) -> bool:
        version = await self._writes.set_pool_status(basis[0].key.name, stored.version, status)
        if version == stored.version:  # an older CRD dropped all that was new, so the watch will show nothing
            stored.basis = basis
        elif version is not None:
            stored.written = True
        return version is not None

    def _log_new(self, faults: list[str]) -> None:
        for fault in faults:
            if fault not in self._faults:
                log.warning("%s", fault)
        self._faults = set(faults)


def _due(
    current: list[tuple[_Stored, Pool]], grants: Mapping[PoolKey, FrozenMap[Grant, int]], faults: Mapping[PoolKey, str]
) -> list[tuple[_Stored, Basis]]:
    bases = ((s, (pool, grants.get(pool.key, _NO_GRANTS), faults.get(pool.key, ""))) for s, pool in current)
    return [(stored, basis) for stored, basis in bases if not stored.written and stored.basis != basis]


def _changed(due: list[tuple[_Stored, Basis]]) -> list[tuple[_Stored, Basis, Json]]:
    changed = []
    for stored, basis in due:
        status = pool_status(*basis) | {"observedGeneration": stored.generation}
        if _digest(status) == stored.digest:
            stored.basis = basis
        else:
            changed.append((stored, basis, status))
    return changed


def _digest(status: Json | None) -> bytes:
    return hashlib.blake2b(orjson.dumps(status, option=orjson.OPT_SORT_KEYS), digest_size=16).digest()
