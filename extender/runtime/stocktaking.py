"""Reads the inventory away from the event loop."""

import asyncio
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from extender.cache.cluster import Cache
from extender.cache.inventory import Inventory, Memo

T = TypeVar("T")


class Stocktaking:
    """One reader at a time, so that many scrapes cannot crowd `filter` out of the interpreter."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._memo: Memo = {}
        self._turn = asyncio.Lock()
        self._worker = ThreadPoolExecutor(1, "inventory")

    async def read(self, render: Callable[[Inventory], T]) -> T:
        """`render` runs in a thread, on the cache as it is when its turn comes."""
        async with self._turn:
            taken = [Inventory(self._cache, self._memo)]
            return await asyncio.get_running_loop().run_in_executor(self._worker, _rendered, render, taken)


def _rendered(render: Callable[[Inventory], T], taken: list[Inventory]) -> T:
    """Its many short-lived objects would set off full collections, which stop every thread.

    They form no cycles. The list hands over the only reference, so they are gone before the collector runs again.
    """
    gc.disable()
    try:
        return render(taken.pop())
    finally:
        gc.enable()
