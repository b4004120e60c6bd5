"""A deep queue on the real control plane: what it costs Muster, and the groups that must pass it."""

import asyncio
import statistics
import time
from collections import Counter

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.live import AT_ONCE, NODES, RACK, RACK_SIZE, bench, path_of, process_of
from benchmarks.pairs import PAIRS
from benchmarks.replayed import text
from extender.admission.settings import Settings

EVENT_SECONDS = 20
IDLE_SECONDS = 70


async def _samples(one, name) -> list:
    families = text_string_to_metric_families(await text(f"http://{one.muster.status_address}/metrics"))
    return [sample for family in families for sample in family.samples if sample.name == name]


async def _lags(one) -> Counter:
    """Muster's own histogram of its event loop's lag, by upper bound."""
    return Counter({float(s.labels["le"]): s.value for s in await _samples(one, "muster_loop_lag_seconds_bucket")})


async def _searches_end(one) -> None:
    """Groups look for victims, and have room reserved, only some time after they were first refused."""
    await asyncio.sleep(Settings().reserve_after)
    before = None
    while before != (before := await _samples(one, "muster_searches_total")):
        await asyncio.sleep(10)


async def _stream_of_events(one) -> float:
    """Pods are created on nodes that have room for a waiting member, and deleted. Returns the events a second."""
    start, total = time.perf_counter(), 100 * EVENT_SECONDS
    async with asyncio.TaskGroup() as passing:
        for index in range(total):
            await asyncio.sleep(start + index / 100 - time.perf_counter())
            passing.create_task(_pass_by(one, f"n{1 + RACK_SIZE * (index % 10)}"))
    return 2 * total / (time.perf_counter() - start)


async def _pass_by(one, node) -> None:
    [passing] = one.pods(1, None, "e", cpu=1, on=node)
    await one.create([passing])
    await one.plane.api.delete(path_of(passing), AT_ONCE)


async def _come_and_go(one, **asks) -> None:
    while True:
        [passing] = one.pods(1, None, "c", **asks)
        await one.first_create_to_last_bind([passing])
        await asyncio.gather(one.plane.api.delete(path_of(passing), AT_ONCE), asyncio.sleep(0.5))


async def _group_of_8(one, **asks) -> float:
    """The median wait while other pods come and go."""
    churn = asyncio.create_task(_come_and_go(one, **asks))
    await asyncio.sleep(2)
    times = [await one.first_create_to_last_bind(one.pods(8, 8, gpus=1)) for _ in range(5)]
    churn.cancel()
    return statistics.median(times)


async def _backlog() -> None:
    """Each group needs a whole rack, and each rack has one GPU taken. So three nodes in four pass kube-scheduler's
    own filters, and every pod event wakes every waiting pod that is not gated."""
    nodes, groups = NODES * 2 // 5, NODES // 5
    async with bench(nodes) as one:
        blockers = one.pods(nodes // RACK_SIZE, None, "t", gpus=1)  # of many teams, so that none can be reclaimed
        for rack, blocker in enumerate(blockers):
            blocker["spec"]["nodeName"] = f"n{rack * RACK_SIZE}"
        await one.create(blockers)
        await one.add_webhook()
        await one.muster.start()
        empty = await _group_of_8(one, gpus=1)
        await one.create(one.pods(groups * RACK_SIZE, RACK_SIZE, gpus=8, cpu=48, marks={"topology-required": RACK}))
        await _searches_end(one)
        await one.quiet()
        muster = process_of(one.muster.muster)
        muster.cpu_percent()
        await asyncio.sleep(IDLE_SECONDS)
        print(f"{groups:,} unmarked groups of {RACK_SIZE} waiting on {nodes:,} nodes, with the webhook:")
        print(f"  idle: {muster.cpu_percent():.1f}% of a core")
        for _ in range(PAIRS):
            before, rate = await _lags(one), await _stream_of_events(one)
            busy, lags = muster.cpu_percent(), await _lags(one) - before
            p99 = min(bound for bound, count in lags.items() if count >= 0.99 * max(lags.values()))
            print(f"  at {rate:.0f} pod events a second: lag at p99 is within {1000 * p99:g} ms, {busy:.0f}% of a core")
        for title, asks in (("CPU", {"cpu": 1}), ("GPU", {"gpus": 1})):
            print(f"  while {title} pods come and go, a group of 8 is bound in {await _group_of_8(one, **asks):.2f} s")
        print(f"  with nothing waiting, in {empty:.2f} s")


def backlog() -> None:
    asyncio.run(_backlog())
