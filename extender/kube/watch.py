"""List a collection, then follow it for good."""

import asyncio
import logging
import time
from collections.abc import Set
from contextlib import aclosing
from typing import Protocol

from extender.kube.client import NO_ANSWER, Api, ApiError, Query, causes_of
from extender.kube.pages import Decode, ReadPage, decode_whole
from extender.model.json import Json

log = logging.getLogger(__name__)

WATCH_SECONDS = 90  # above the minute between bookmarks
DEAD_AFTER = WATCH_SECONDS + 10.0  # the server ends each watch in time, so a longer silence is a dead connection
FIRST_RETRY, LAST_RETRY = 0.2, 2.0
UNSERVED_POLL = 5.0
FORBIDDEN, NOT_SERVED, EXPIRED = 403, 404, 410


class Sink(Protocol):
    def put(self, item: Json) -> None:
        """The object exists, in this state."""

    def delete(self, item: Json) -> None:
        """The object is gone."""

    def retain(self, uids: Set[str]) -> None:
        """A list has ended, and any object outside `uids` is gone."""


class Watch:
    def __init__(
        self,
        api: Api,
        paths: tuple[str, ...],
        sink: Sink,
        query: Query | None = None,
        optional: bool = False,
        reported: set[str] | None = None,
        decode: Decode = decode_whole,
        may_be_forbidden: bool = False,
        read_page: ReadPage | None = None,
    ) -> None:
        """It follows the first of `paths` that is served. An optional collection is empty while none is.

        `reported` holds the API versions that the log has called missing. Watches share it, so each is named once.
        """
        self._reported = set() if reported is None else reported
        self._api = api
        self._decode, self._read_page = decode, read_page
        self._paths = paths
        self._path = paths[0]
        self._optional = optional
        self._may_be_forbidden = may_be_forbidden
        self._served = True
        self._sink = sink
        self._query = dict(query or {})
        self._version: str | None = None
        self._known: set[str] = set()  # UIDs
        self._heard = time.monotonic()
        self.synced = asyncio.Event()
        self.fault = ""  # the latest, until a watch has run its course
        self._relist, self._restarted, self._listed = asyncio.Event(), asyncio.Event(), asyncio.Event()

    @property
    def served(self) -> bool:
        return self._served

    @property
    def staleness(self) -> float:
        """Seconds since the API server last showed that the sink is up to date. A quiet watch ends after 90."""
        return time.monotonic() - self._heard

    async def run(self) -> None:
        while True:
            self._relist.clear()
            async with asyncio.TaskGroup() as tasks:
                following = tasks.create_task(self._list_and_follow())
                await self._relist.wait()
                following.cancel()
            self._version = None
            self._listed.clear()
            self._restarted.set()

    async def list_again(self) -> None:
        """Returns once the sink holds a list that was begun after this call."""
        self._restarted.clear()
        self._relist.set()
        await self._restarted.wait()
        await self._listed.wait()

    async def _list_and_follow(self) -> None:
        delay = FIRST_RETRY
        while True:
            try:
                if self._version is None:
                    await self._list_any()
                    self._listed.set()
                    self._heard = time.monotonic()
                await (self._follow() if self._served else asyncio.sleep(UNSERVED_POLL))
                delay, self.fault, self._heard = FIRST_RETRY, "", time.monotonic()
            except ApiError as error:
                # A restored or lagging API server answers "too large" for a version that it has not reached.
                if error.status == EXPIRED or "ResourceVersionTooLarge" in error.causes:
                    log.info("the watch of %s expired; listing again", self._path)
                    self._version = None
                elif error.status == NOT_SERVED and self._version is not None:
                    self._version = None
                elif str(error) != self.fault:
                    self.fault = str(error)
                    log.warning("cannot watch %s: %s", self._path, error)
                await asyncio.sleep(max(delay, error.retry_after))
                delay = min(delay * 2, LAST_RETRY)

    async def _list_any(self) -> None:
        for path in self._paths:
            self._path = path
            try:
                await self._list()
            except ApiError as error:
                if error.status == FORBIDDEN and self._may_be_forbidden:
                    if self._served:
                        log.warning("Muster's role does not let it read %s; going on without them until it does", path)
                        self._sink.retain(frozenset())
                    self._served = False
                    break
                if error.status != NOT_SERVED or (path == self._paths[-1] and not self._optional):
                    raise
                continue
            if not self._served:
                log.info("the API server now serves %s", self._path)
            self._served = True
            return
        if self._served:
            # A kind that has moved between versions may be missing from one that is served.
            missing = self._paths[0] if len(self._paths) > 1 else self._paths[0].rpartition("/")[0]
            if missing not in self._reported:
                self._reported.add(missing)
                log.info("the API server does not serve %s; going on without it until it does", missing)
            self._sink.retain(frozenset())
        self._served = False
        self.synced.set()

    async def _list(self) -> None:
        """In a later list, new objects wait until the gone ones are dropped: they may be taken for their siblings."""
        uids: set[str] = set()
        new: list[Json] = []
        async with aclosing(self._api.pages(self._path, self._query, self._decode, self._read_page)) as batches:
            async for batch in batches:
                version, items = batch
                for item in items:
                    if not (uid := (item.get("metadata") or {}).get("uid")):
                        raise ApiError(NO_ANSWER, f"the list of {self._path} is garbled")
                    uids.add(uid)
                    if self._known and uid not in self._known:
                        new.append(item)
                    else:
                        self._sink.put(item)
        self._sink.retain(uids)
        for item in new:
            self._sink.put(item)
        self._known, self._version = uids, version
        self.synced.set()

    async def _follow(self) -> None:
        query = {
            **self._query,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version or "",
            "timeoutSeconds": str(WATCH_SECONDS),
        }
        async with aclosing(self._api.lines(self._path, query, silence=DEAD_AFTER)) as events:
            async for event in events:
                kind, item = event["type"], event["object"]
                if kind == "ERROR":
                    raise ApiError(
                        item.get("code", 500), item.get("message", "the watch failed"), causes=causes_of(item)
                    )
                if kind == "DELETED":
                    self._known.discard(item["metadata"]["uid"])
                    self._sink.delete(item)
                elif kind != "BOOKMARK":
                    self._known.add(item["metadata"]["uid"])
                    self._sink.put(item)
                self._version, self._heard = item["metadata"]["resourceVersion"], time.monotonic()
