"""One watch for each kind that Muster reads."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress

from extender.kube.client import Api
from extender.kube.pod_pages import read_pods
from extender.kube.watch import Sink, Watch
from extender.readers.kinds import KINDS, POD, RESOURCE_CLAIM, Kind

log = logging.getLogger(__name__)

DISPENSABLE_WAIT = 5.0  # once the API server has shown that it can list the rest


class Watches:
    def __init__(self, api: Api, sinks: Mapping[str, Sink]) -> None:
        """`sinks` is by the name of the kind."""
        unserved: set[str] = set()
        self._by_kind = {
            kind.name: Watch(
                api,
                kind.paths,
                sinks[kind.name],
                kind.query,
                optional=kind.optional,
                reported=unserved,
                read_page=read_pods if kind is POD else None,
                may_be_forbidden=kind.newer_role,
            )
            for kind in KINDS
        }

    async def start(self, tasks: asyncio.TaskGroup) -> None:
        """Returns once synced. Pods come last, or each would be filed again when its owner arrives."""
        others = [kind for kind in KINDS if kind is not POD]
        for kind in others:
            tasks.create_task(self._by_kind[kind.name].run())
        for kind in others:
            if not kind.dispensable:
                await self._by_kind[kind.name].synced.wait()
        async with asyncio.TaskGroup() as waits:
            for kind in others:
                waits.create_task(self._synced_or_failing(kind))
        tasks.create_task(self._by_kind[POD.name].run())
        await self._by_kind[POD.name].synced.wait()

    async def _synced_or_failing(self, kind: Kind) -> None:
        """A list that is only slow is waited for."""
        watch = self._by_kind[kind.name]
        while not watch.synced.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(watch.synced.wait(), DISPENSABLE_WAIT)
            if watch.fault and not watch.synced.is_set():
                log.warning("going on without %s until the API server lists them", kind.name)
                return

    async def list_grants_again(self) -> None:
        await asyncio.gather(*(self._by_kind[kind.name].list_again() for kind in (POD, RESOURCE_CLAIM)))

    def staleness(self) -> dict[str, float]:
        return {name: watch.staleness for name, watch in self._by_kind.items()}
