"""What the inventory costs on a large cluster, and how long it keeps the event loop waiting."""

import asyncio
import gc
import json
import sys
import time
from collections.abc import Callable

from prometheus_client import generate_latest

from extender.cache.cluster import Cache
from extender.cache.inventory import Inventory
from extender.exports.capacity_gauges import CapacityGauges
from extender.exports.inventory import inventory_chunks
from extender.exports.lagrange import report_bytes
from extender.readers.nodes import read_node
from extender.readers.pods import read_pod
from extender.runtime.stocktaking import Stocktaking

NODES, CARDS, HELD = 5000, 8, 4


def inventory() -> None:
    """Time the inventory of 5,000 nodes, each with 8 cards of which 4 are claimed."""
    sys.setswitchinterval(0.001)  # as in `serve`
    cache = _cluster()
    gc.freeze()
    asyncio.run(_measure(Stocktaking(cache)))


def _cluster() -> Cache:
    cache = Cache()
    labels = {
        "nvidia.com/gpu.product": "NVIDIA-H100",
        "nvidia.com/gpu.count": str(CARDS),
        "nvidia.com/gpu.memory": "81559",
    }
    room = {"cpu": "96", "memory": "1Ti", "pods": "110"}
    for name in (f"n{number}" for number in range(NODES)):
        cache.set_node(name, read_node({"metadata": {"name": name, "labels": labels}, "status": {"allocatable": room}}))
        for card in range(HELD):
            grant = {"claim": "gpu", "driver": "gpu.nvidia.com", "pool": f"{name}/cards", "device": f"gpu-{card}"}
            annotations = {"muster.sched/allocation": json.dumps({"version": 1, "devices": [grant]})}
            spec = {"nodeName": name, "containers": [{"resources": {"requests": {"cpu": "4"}}}]}
            pod = read_pod({"metadata": {"name": f"{name}-{card}", "annotations": annotations}, "spec": spec})
            cache.set_pod(pod.uid, pod)
    cache.snapshot([])
    return cache


async def _measure(stocktaking: Stocktaking) -> None:
    readers: dict[str, Callable[[Inventory], object]] = {
        "first gauges": lambda taken: generate_latest(CapacityGauges(taken)),
        "later gauges": lambda taken: generate_latest(CapacityGauges(taken)),
        "JSON": lambda taken: list(inventory_chunks(taken)),
        "Lagrange report": lambda taken: report_bytes(taken, "", ""),
    }
    for name, reader in readers.items():
        start, waits = time.perf_counter(), []
        reading = asyncio.create_task(stocktaking.read(reader))
        while not reading.done():
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            waits.append((time.perf_counter() - before) * 1000 - 1)
        await reading
        waits.sort()
        print(
            f"{name}: {time.perf_counter() - start:.2f} s; the loop waits"
            f" {waits[len(waits) // 2]:.1f} ms at the median and {waits[-1]:.0f} ms at most"
        )
