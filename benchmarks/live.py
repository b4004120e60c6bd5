"""Muster beside kube-scheduler alone, on the real control plane, with client rate limits lifted."""

import asyncio
import os
import statistics
import time
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from itertools import count

import aiohttp
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.replayed import spread_of
from extender.kube.watch import Watch
from extender.sandbox.control_plane import control_plane
from extender.sandbox.credentials import STOCK_SCHEDULER
from extender.sandbox.schedulers import muster_pod
from tests.makers import node, pod

NODES = int(os.environ.get("BENCH_NODES", 5000))
PAIRS = int(os.environ.get("BENCH_PAIRS", 3))
PODS = "/api/v1/namespaces/default/pods"
LANES = 16
UNLIMITED = {"qps": 100_000, "burst": 100_000}
GATE = [{"name": "muster.sched/group"}]
AT_ONCE = {"gracePeriodSeconds": 0}


class Bound(set):
    """A watch's sink: the names of the pods that have a node."""

    def put(self, one):
        if one["spec"].get("nodeName"):
            self.add(one["metadata"]["name"])

    def delete(self, one):
        self.discard(one["metadata"]["name"])

    def retain(self, uids):
        pass


class Bench:
    def __init__(self, plane, muster, stock):
        self.plane, self.muster, self.stock = plane, muster, stock
        self.bound = Bound()
        self.spent = Counter()  # CPU seconds in the last timed run
        self.written = Counter()  # and its writes, by kind
        self._runs = count()

    async def create(self, objects, path=PODS):
        left = iter(objects)

        async def lane():
            for one in left:
                await self.plane.api.create(path, one)

        await asyncio.gather(*(lane() for _ in range(LANES)))

    async def first_create_to_last_bind(self, pods) -> float:
        names, start = {one["metadata"]["name"] for one in pods}, time.perf_counter()
        await self.create(pods)
        async with asyncio.timeout(300):
            while not names <= self.bound:
                await asyncio.sleep(0.01)
        return time.perf_counter() - start

    def pods(self, total, size, prefix="p", **fields):
        run = f"{prefix}{next(self._runs)}"
        return [pod(f"{run}-{i}", group=size and f"{run}-g{i // size}", size=size, **fields) for i in range(total)]

    async def quiet(self):
        """Until the API server has worked off what the last step left it."""
        server = process_of(self.plane.api_server)
        server.cpu_percent()
        while True:
            await asyncio.sleep(0.5)
            if server.cpu_percent() < 15:
                return

    async def writes(self) -> Counter:
        """Of pods and Events, as the API server counts them. Refused ones count too."""
        text, found = (await self.plane.api.get_encoded("/metrics", "text/plain")).decode(), Counter()
        lines = "\n".join(line for line in text.splitlines() if line.startswith("apiserver_request_total"))
        for sample in (sample for family in text_string_to_metric_families(lines) for sample in family.samples):
            verb, resource, part = (sample.labels[key] for key in ("verb", "resource", "subresource"))
            if verb in ("POST", "PUT", "PATCH") and resource in ("pods", "events"):
                found[part or resource] += sample.value
        return found

    async def timed(self, processes, pods) -> float:
        """Only the scheduler that is measured runs, since each one pays for watching every pod."""
        await asyncio.gather(*(process.start() for process in processes))
        await self.first_create_to_last_bind(self.pods(1, None, schedulerName=pods[0]["spec"]["schedulerName"]))
        await self.quiet()
        written, spent = await self.writes(), cpu_by_process()
        seconds = await self.first_create_to_last_bind(pods)
        self.spent = cpu_by_process() - spent
        await self.quiet()
        self.written = await self.writes() - written
        for process in processes:
            process.kill()
        await self.plane.api.delete(PODS, AT_ONCE)
        return seconds


def process_of(process) -> psutil.Process:
    [found] = (child for child in psutil.Process().children() if child.cmdline() == process.command)
    return found


def cpu_by_process() -> Counter:
    spent = Counter({"the benchmark": time.process_time()})
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE:
            spent["Muster" if "serve" in child.cmdline() else child.name()] += sum(child.cpu_times()[:2])
    return spent


@asynccontextmanager
async def bench(nodes, gpus=8):
    async with control_plane() as plane:
        plane.controller_manager.kill()  # neither side needs it, nor pods marked Running
        muster = await muster_pod(plane)
        config = muster.shipped_config()
        config["clientConnection"] |= UNLIMITED
        muster.write_config(config)
        kubeconfig = plane.credentials.kubeconfig("stock", plane.url, plane.credentials.tokens[STOCK_SCHEDULER])
        plain = {key: config[key] for key in ("apiVersion", "kind", "leaderElection")}
        plain["clientConnection"] = UNLIMITED | {"kubeconfig": str(kubeconfig)}
        flags = [f"--config={plane.workspace.write('stock.yaml', yaml.safe_dump(plain))}"]
        one = Bench(plane, muster, plane.add_component("stock", "kube-scheduler", flags))
        await one.create([node(f"n{index}", gpus=gpus) for index in range(nodes)], "/api/v1/nodes")
        watch = asyncio.create_task(Watch(plane.api, (PODS,), one.bound, {"fieldSelector": "spec.nodeName!="}).run())
        with plane.kubelet.paused():
            yield one
        watch.cancel()


async def _throughput() -> None:
    cases = {"in groups of 64": 64, "in groups of 8": 8, "as one group": 1024, "as lone pods": None}
    async with bench(NODES) as one:
        ratios, alone, spent = {title: [] for title in cases}, [], defaultdict(Counter)
        for _ in range(PAIRS):
            alone.append(await one.timed([one.stock], one.pods(1024, None, gpus=1, schedulerName="default-scheduler")))
            spent["alone"] += one.spent
            for title, size in cases.items():
                seconds = await one.timed([one.muster.muster, one.muster.kube_scheduler], one.pods(1024, size, gpus=1))
                ratios[title].append(seconds / alone[-1])
                spent[title] += one.spent
        print(f"1,024 pods on {NODES:,} nodes, kube-scheduler alone: {', '.join(f'{s:.1f} s' for s in alone)}")
        for title, own in ratios.items():
            print(f"  {title}: median {statistics.median(own):.2f} times that ({', '.join(f'{r:.2f}' for r in own)})")
        for title, own in spent.items():
            print(f"  CPU {title}: {', '.join(f'{name} {own[name] / PAIRS:.1f} s' for name in sorted(own))}")


def throughput() -> None:
    asyncio.run(_throughput())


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
