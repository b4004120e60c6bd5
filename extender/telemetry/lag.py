"""How late the event loop runs. Every call from kube-scheduler waits that long."""

import asyncio
import time

from prometheus_client import Histogram

INTERVAL = 0.05


async def measure_lag(lag_seconds: Histogram) -> None:
    while True:
        due = time.monotonic() + INTERVAL
        await asyncio.sleep(INTERVAL)
        lag_seconds.observe(max(0.0, time.monotonic() - due))
