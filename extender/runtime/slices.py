"""Long walks on the event loop, in slices. Every call from kube-scheduler waits for the slice that is under way."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

T = TypeVar("T")

SLICE = 0.001


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """A slice is measured in time, the caller's work included, since one item may cost a hundred times another."""
    ends = time.monotonic() + SLICE
    for item in items:
        yield item
        if time.monotonic() > ends:
            await asyncio.sleep(0)
            ends = time.monotonic() + SLICE
