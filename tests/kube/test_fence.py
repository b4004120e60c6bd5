"""The real API server's answers to the fence are in tests/e2e. This is about a leader that is deposed within it."""

import asyncio
import gc
from types import SimpleNamespace

from extender.kube.fence import fence_claims


async def test_a_fence_that_is_cancelled_ends_its_touches_and_logs_nothing(caplog):
    begun, ended = asyncio.Event(), []

    async def unmark(claim):
        begun.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.append(claim.name)

    claim = SimpleNamespace(namespace="default", name="c", marked=True, allocation=None)
    fencing = asyncio.create_task(fence_claims(SimpleNamespace(unmark=unmark), [claim]))
    await begun.wait()
    fencing.cancel()
    await asyncio.wait([fencing])
    del fencing
    await asyncio.sleep(0)
    gc.collect()  # asyncio reports an exception that nobody retrieved only when its future is freed
    assert (ended, [text for text in caplog.messages if "Gathering" in text or "fenc" in text]) == (["c"], [])
