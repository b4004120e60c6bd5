"""From the first create to the last bind, beside kube-scheduler alone in the same run."""

import asyncio
import os
import random
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.live import GATE, NODES, bench
from benchmarks.pairs import PAIRS, median_ratio

PODS = 1024
ALONE = "kube-scheduler alone"
CASES = {
    "in groups of 64": (64, {}),
    "in groups of 8": (8, {}),
    "as lone pods": (None, {}),
    "in gated groups of 64": (64, {"schedulingGates": GATE}),
}


def _bare(one):
    """In Muster's place."""
    command = one.muster.muster_command()
    command[command.index("extender")] = "benchmarks.bare"
    ready = one.plane.probe(f"http://{one.muster.status_address}/readyz")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    return one.plane.workspace.add_process("bare", command, ready, environment)


async def _throughput() -> None:
    seconds, spent, written = defaultdict(list), defaultdict(Counter), defaultdict(Counter)
    async with bench(NODES) as one:
        runs = {ALONE: ([one.stock], None, {"schedulerName": "default-scheduler"})}
        cases = {title: case for title, case in CASES.items() if os.environ.get("BENCH_CASE", "") in title}
        for kind, extender in ("", one.muster.muster), (", the floor", _bare(one)):
            runs |= {title + kind: ([extender, one.muster.kube_scheduler], *case) for title, case in cases.items()}
        for number in range(PAIRS):
            # The control plane may drift during a run, so no case always has the same turn.
            for title in random.Random(number).sample(list(runs), len(runs)):
                processes, size, fields = runs[title]
                seconds[title].append(await one.timed(processes, one.pods(PODS, size, gpus=1, **fields)))
                spent[title] += one.spent
                written[title] += one.written
    print(f"{PODS:,} pods on {NODES:,} nodes:")
    for title in runs:
        times = seconds[title]
        print(f"  {title}: {', '.join(f'{s:.1f} s' for s in times)}")
        if title != ALONE:
            print(f"    {median_ratio(times, seconds[ALONE])}")
        print(f"    CPU seconds: {_means(spent[title], PAIRS)}")
        print(f"    writes for each pod: {_means(written[title], PAIRS * PODS)}")


def _means(totals: Counter, count: int) -> str:
    return ", ".join(f"{name} {totals[name] / count:.2f}" for name in sorted(totals))


def throughput() -> None:
    asyncio.run(_throughput())
