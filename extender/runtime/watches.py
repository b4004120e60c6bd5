"""One watch for each kind that Muster reads."""

import asyncio
import logging
from collections.abc import Iterable, Mapping

from extender.kube.client import Api
from extender.kube.pages import decode_pod, decode_whole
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
                optional=kind.optional,
                reported=unserved,
                decode=decode_pod if kind is POD else decode_whole,
            )
            for kind in KINDS
        }

    async def start(self, tasks: asyncio.TaskGroup) -> None:
        """Returns once synced. Pods come last, or each would be filed again when its owner arrives."""
        others = [kind for kind in KINDS if kind is not POD]
        for kind in others:
            tasks.create_task(self._by_kind[kind.name].run())
        await self._synced(kind for kind in others if not kind.dispensable)
        while late := {
            kind: self._by_kind[kind.name] for kind in others if not self._by_kind[kind.name].synced.is_set()
        }:
            try:
                await asyncio.wait_for(self._synced(late), DISPENSABLE_WAIT)
            except TimeoutError:
                failing = [kind.name for kind, watch in late.items() if watch.fault and not watch.synced.is_set()]
                others = [kind for kind in late if kind.name not in failing]  # a list that is only slow is waited for
                if failing:
                    log.warning("going on without %s until the API server lists them", ", ".join(failing))
        tasks.create_task(self._by_kind[POD.name].run())
        await self._synced([POD])

    async def _synced(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            await self._by_kind[kind.name].synced.wait()

    async def list_grants_again(self) -> None:
        await asyncio.gather(*(self._by_kind[kind.name].list_again() for kind in (POD, RESOURCE_CLAIM)))

    def staleness(self) -> dict[str, float]:
        return {name: watch.staleness for name, watch in self._by_kind.items()}
