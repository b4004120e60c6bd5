"""`muster simulate` on Microsoft's Philly trace. BENCH_CASE picks runs by a part of their title."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.pairs import PAIRS, median_ratio
from extender import api
from extender.exports.simulation.plot import simulation_svg
from tests.makers import node
from tests.shared_data import DATA

PHILLY, DAY = DATA / "philly", 86400
BASELINES = Path(os.environ.get("MUSTER_BASELINES") or DATA.parent / "baselines")  # prints EASY's waits


def read(name: str) -> list[dict]:
    with (PHILLY / name).open(newline="") as file:
        return list(csv.DictReader(file))


def fortnight(first_day: int) -> list[dict]:
    return [row for row in read("jobs.csv") if 0 <= int(row["submit_s"]) - first_day * DAY < 14 * DAY]


def declaring(rows: list[dict], declared) -> list[dict]:
    draw = random.Random(1)
    return [row | {"declared_s": declared(int(row["duration_s"]), draw)} for row in rows]


def cases():
    rows, short = read("fortnight.csv"), {"order": "short-first"}
    yield "by age", rows, 144, {}
    yield "short first", rows, 144, short
    for name, some, nodes in ("120 nodes", rows, 120), ("day 84", fortnight(84), 176), ("day 98", fortnight(98), 160):
        yield f"{name}, by age", some, nodes, {}
        yield f"{name}, short first", some, nodes, short
    too_long = declaring(rows, lambda true, draw: round(true * draw.uniform(1, 5)))
    missing = declaring(rows, lambda true, draw: true if draw.random() < 0.5 else "")
    for name, some in ("1 to 5 times too long", too_long), ("half missing", missing):
        yield f"{name}, by age", some, 144, {}
        yield f"{name}, short first", some, 144, short
    yield "a queue for each team", rows, 144, {"queue_per_namespace": True}
    yield "estimates", rows, 144, {"estimate_every": 100}


def easy(rows: list[dict], nodes: int) -> str:
    with tempfile.NamedTemporaryFile("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
        file.flush()
        printed = subprocess.check_output([sys.executable, BASELINES, file.name, str(nodes)], text=True)
    return " ".join(printed.splitlines()[-1].split()[1:])


def waits() -> None:
    if not PHILLY.is_dir():
        print(f"Skipped: there is no {PHILLY}; MUSTER_TEST_DATA names its parent")
        return
    print("Seconds: mean, p99, longest, and the mean of jobs with 32 GPUs or more")
    for title, rows, nodes, options in cases():
        if os.environ.get("BENCH_CASE", "") not in title:
            continue
        began = time.process_time()
        result = api.simulate([node(f"n{index}", gpus=8) for index in range(nodes)], rows, **options)
        told, took = result.to_json(), time.process_time() - began
        every, large = told["waits"], told["waitsBySize"].get("large", {})
        figures = every["meanSeconds"], every["p99Seconds"], every["longestSeconds"], large.get("meanSeconds", 0)
        print(
            f"{title}: {len(rows)} jobs on {nodes} nodes: {' '.join(f'{one:.0f}' for one in figures)};",
            f"{told['evictions']} evictions; {told['reservedIdleGpuHours']:.0f} idle GPU-hours; {took:.0f} s of CPU",
            told["estimates"] or "",
            flush=True,
        )
        if title.endswith("by age") and "declared_s" not in rows[0] and BASELINES.exists():
            print(f"  EASY: {easy(rows, nodes)}", flush=True)
        if options.get("queue_per_namespace") and (plot := os.environ.get("BENCH_PLOT")):
            Path(plot).write_text(simulation_svg(result), encoding="utf-8")


def _simulated(times: int) -> float:
    """Each copy of a job comes at another hour, so that they do not start and end together."""
    rows = read("fortnight.csv")
    jobs = [row | {"submit_s": int(row["submit_s"]) + 3607 * copy} for copy in range(times) for row in rows]
    began = time.process_time()
    api.simulate([node(f"n{index}", gpus=8) for index in range(144 * times)], jobs)
    seconds = time.process_time() - began
    print(f"{len(jobs):,} jobs on {144 * times:,} nodes: {seconds:.0f} s of CPU", flush=True)
    return seconds


def simulate() -> None:
    """Two at a time, each in a new process."""
    if not PHILLY.is_dir():
        print(f"Skipped: there is no {PHILLY}; MUSTER_TEST_DATA names its parent")
        return
    with ProcessPoolExecutor(2, max_tasks_per_child=1) as pool:
        seconds = list(pool.map(_simulated, [10] * PAIRS + [1] * PAIRS))
    print(f"  {median_ratio(seconds[:PAIRS], seconds[PAIRS:])}")
