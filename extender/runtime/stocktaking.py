"""Reads the inventory away from the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from extender.cache.cluster import Cache
from extender.cache.inventory import Inventory

T = TypeVar("T")


class Stocktaking:
    """One reader at a time, so that many scrapes cannot crowd `filter` out of the interpreter."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._last: Inventory | None = None
        self._turn = asyncio.Lock()
        self._worker = ThreadPoolExecutor(1, "inventory")

    async def read(self, render: Callable[[Inventory], T]) -> T:
        """`render` runs in a thread, on the cache as it is when its turn comes."""
        async with self._turn:
            self._last = Inventory(self._cache, self._last)
            return await asyncio.get_running_loop().run_in_executor(self._worker, render, self._last)
