"""One watch for each kind that Muster reads."""

import asyncio
from collections.abc import Mapping

from extender.kube.client import Api
from extender.kube.pages import decode_pod, decode_whole
from extender.kube.watch import Sink, Watch
from extender.readers.kinds import KINDS, POD, RESOURCE_CLAIM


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
        """Returns once all are synced. Pods come last, or each would be filed again when its owner arrives."""
        pods = self._by_kind[POD.name]
        for wave in ([watch for watch in self._by_kind.values() if watch is not pods], [pods]):
            for watch in wave:
                tasks.create_task(watch.run())
            for watch in wave:
                await watch.synced.wait()

    async def list_grants_again(self) -> None:
        await asyncio.gather(*(self._by_kind[kind.name].list_again() for kind in (POD, RESOURCE_CLAIM)))

    def staleness(self) -> dict[str, float]:
        return {name: watch.staleness for name, watch in self._by_kind.items()}
