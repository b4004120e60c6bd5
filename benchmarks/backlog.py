"""A deep queue on the real control plane: what it costs Muster, and the groups that must pass it."""

import asyncio
import time

import aiohttp

from benchmarks.live import AT_ONCE, GATE, NODES, PODS, bench, process_of
from benchmarks.replayed import spread_of


async def _backlog(gated: bool) -> None:
    """The waiting groups pass kube-scheduler's own filters, so each of their pods is one that every bind wakes."""
    async with bench(NODES * 2 // 5) as one, aiohttp.ClientSession() as session:
        await one.muster.start()
        unfit = {"gpus": 8, "marks": {"topology-required": "kubernetes.io/hostname"}}
        await one.create(one.pods(4000 * NODES // 5000, 4, **unfit, **({"schedulingGates": GATE} if gated else {})))
        await asyncio.sleep(5)
        await one.quiet()
        muster = process_of(one.muster.muster)
        muster.cpu_percent()
        await asyncio.sleep(5)
        idle, lags = muster.cpu_percent(), []

        async def come_and_go(pause, **fields):
            while True:
                [passing] = one.pods(1, None, "c", cpu=1, **fields)
                await one.first_create_to_last_bind([passing])
                await asyncio.gather(
                    one.plane.api.delete(f"{PODS}/{passing['metadata']['name']}", AT_ONCE), asyncio.sleep(pause)
                )

        async def pass_by(delay):
            await asyncio.sleep(delay)
            [passing] = one.pods(1, None, "e", cpu=1, on="n0")
            await one.create([passing])
            await one.plane.api.delete(f"{PODS}/{passing['metadata']['name']}", AT_ONCE)

        async def events():
            """200 a second: each pod is created on a node, and then deleted."""
            await asyncio.gather(*(pass_by(index / 100) for index in range(500)))

        start, stream = time.perf_counter(), asyncio.create_task(events())
        while not stream.done():
            asked = time.perf_counter()
            async with session.get(f"http://{one.muster.status_address}/healthz") as response:
                await response.read()
            lags.append(1000 * (time.perf_counter() - asked))
            await asyncio.sleep(0.01)
        rate = 1000 / (time.perf_counter() - start)
        churn = asyncio.create_task(come_and_go(0.5))
        await asyncio.sleep(2)
        times = [await one.first_create_to_last_bind(one.pods(8, 8, gpus=1)) for _ in range(3)]
        churn.cancel()
        print(f"{NODES // 5:,} groups of 4 waiting on {NODES * 2 // 5:,} nodes, {'gated' if gated else 'not gated'}:")
        print(f"  idle: {idle:.1f}% of a core")
        print(f"  at {rate:.0f} pod events a second, /healthz answers in {spread_of(lags)}")
        print(f"  a group of 8 is bound in {', '.join(f'{seconds:.1f} s' for seconds in times)}")


def backlog() -> None:
    for gated in (False, True):
        asyncio.run(_backlog(gated))
