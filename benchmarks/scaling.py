"""Admission alone with all on, in virtual time, with ten times the nodes, the bound pods or the waiting groups."""

import gc
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import median

import psutil

from benchmarks.pairs import PAIRS
from benchmarks.teams import of_team, tree
from tests.admission.simulation import Simulation
from tests.makers import group, node, pod

BASE = {"nodes": 500, "pods": 15_000, "groups": 1000}
ROUNDS = 100
URGENT = 10  # every tenth waiting group outranks some of the bound pods


def _timed(work) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _measure(nodes: int, pods: int, groups: int) -> dict[str, float]:
    """Every node has one of its 8 GPUs taken, so groups of whole nodes wait while smaller ones pass."""
    gc.set_threshold(200_000, 10, 50)  # as in `serve`
    before, sim = psutil.Process().memory_info().rss, Simulation(tree(8 * nodes), reserve_after=1e9)
    names = [f"n{index}" for index in range(nodes)]

    def fill():
        sim.add([node(name, gpus=8, cpu=512, pods=512) for name in names])
        for index in range(pods):
            gpus = int(index < nodes)
            sim.add(
                pod(f"b{index}", cpu=1, gpus=gpus, on=names[index % nodes], priority=100 * gpus, **of_team(index)),
                settle=False,
            )
        sim.settle()

    def queue_up():
        for index in range(groups):
            sim.add(group(f"w{index}", size=4, gpus=8, priority=int(index % URGENT == 0), **of_team(index)))
        sim.wait(5)

    def come_and_go():
        for index in range(ROUNDS):
            sim.add(pod("passing", cpu=1, on=names[index]))
            sim.delete("passing")

    def free_a_node():
        for index in range(ROUNDS):
            holder = sim.pods[f"b{index}"]
            sim.delete(holder.name, settle=False)
            sim.admission.step(sim.now)
            sim.store(replace(holder, uid=f"again-{index}"))
            sim.settle()

    def pass_alone():
        for index in range(ROUNDS):
            sim.add(pod(f"lone{index}", cpu=1, **of_team(index)))
            assert sim.bind(f"lone{index}", sim.filter(f"lone{index}", names[:100]).passed[0]) == ""

    def pass_as_group():
        for index in range(ROUNDS // 10):
            members = group(f"g{index}", size=8, gpus=1, **of_team(index))
            sim.add(members)
            answers = [sim.bind(member["metadata"]["name"]) for member in members]
            assert answers[-1] == ""

    figures = {"take in nodes and pods, s": _timed(fill), "refuse each waiting group, s": _timed(queue_up)}
    gc.freeze()
    return figures | {
        "a pod comes and goes, ms": _timed(come_and_go) * 1000 / ROUNDS,
        "a node is freed and taken again, ms": _timed(free_a_node) * 1000 / ROUNDS,
        "a lone pod is bound, ms": _timed(pass_alone) * 1000 / ROUNDS,
        "a group of 8 is bound, ms": _timed(pass_as_group) * 10_000 / ROUNDS,
        "memory, MiB": (psutil.Process().memory_info().rss - before) / 2**20,
    }


def _in_a_new_process(sizes: dict[str, int]) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, **sizes).result()


def scaling() -> None:
    sizes = {"": BASE} | {axis: BASE | {axis: 10 * size} for axis, size in BASE.items()}
    runs = [{axis: _in_a_new_process(own) for axis, own in sizes.items()} for _ in range(PAIRS)]
    print(f"{', '.join(f'{size:,} {axis}' for axis, size in BASE.items())}, and the factor with ten times as many:")
    for title in runs[0][""]:
        factors = (f"{axis} {median(run[axis][title] / run[''][title] for run in runs):.1f}" for axis in BASE)
        print(f"  {title}: {median(run[''][title] for run in runs):.2f}; {', '.join(factors)}")
