"""The real control plane with Muster and with kube-scheduler alone, client rate limits lifted, and what they spend."""

import asyncio
import os
import time
from collections import Counter
from contextlib import asynccontextmanager
from itertools import count

import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.teams import namespaces, of_team, tree
from extender.kube.watch import Watch
from extender.readers.kinds import POD, QUEUE
from extender.sandbox.control_plane import control_plane
from extender.sandbox.credentials import STOCK_SCHEDULER
from extender.sandbox.schedulers import muster_pod
from tests.makers import gating_webhook, node, pod

NODES = int(os.environ.get("BENCH_NODES", 5000))
LANES = 16
RACK, RACK_SIZE = "rack", 4
UNLIMITED = {"qps": 100_000, "burst": 100_000}
GATE = [{"name": "muster.sched/group"}]
AT_ONCE = {"gracePeriodSeconds": 0}


def pods_in(namespace):
    return f"/api/v1/namespaces/{namespace}/pods"


def path_of(one):
    return f"{pods_in(one['metadata']['namespace'])}/{one['metadata']['name']}"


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

    async def create(self, objects, path=None):
        left = iter(objects)

        async def lane():
            for one in left:
                await self.plane.api.create(path or pods_in(one["metadata"]["namespace"]), one)

        await asyncio.gather(*(lane() for _ in range(LANES)))

    async def first_create_to_last_bind(self, pods) -> float:
        names, start = {one["metadata"]["name"] for one in pods}, time.perf_counter()
        await self.create(pods)
        async with asyncio.timeout(300):
            while not names <= self.bound:
                await asyncio.sleep(0.01)
        return time.perf_counter() - start

    def pods(self, total, size, prefix="p", marks=None, **fields):
        """Each group is of the next team, and so is each run of 8 lone pods."""
        run = f"{prefix}{next(self._runs)}"
        return [
            pod(
                f"{run}-{i}",
                group=size and f"{run}-g{i // size}",
                size=size,
                **of_team(i // (size or 8), marks) | fields,
            )
            for i in range(total)
        ]

    async def add_webhook(self):
        """As the chart does. Call it before Muster starts."""
        address, keys = self.plane.workspace.free_address(), self.plane.credentials
        flags = f"--webhook-listen={address}", f"--webhook-cert={keys.certificate}", f"--webhook-key={keys.key}"
        self.muster.muster.command = self.muster.muster_command(flags)
        path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
        await self.plane.api.create(path, gating_webhook(address, keys.authority))

    async def quiet(self):
        """Until the API server has worked off what the last step left it."""
        server = process_of(self.plane.api_server)
        server.cpu_percent()
        while True:
            await asyncio.sleep(0.5)
            if server.cpu_percent() < 15:
                return

    async def writes(self) -> Counter:
        """Of pods, Events and Muster's own objects, as the API server counts them. Refused ones count too."""
        text, found = (await self.plane.api.get_encoded("/metrics", "text/plain")).decode(), Counter()
        lines = "\n".join(line for line in text.splitlines() if line.startswith("apiserver_request_total"))
        for sample in (sample for family in text_string_to_metric_families(lines) for sample in family.samples):
            verb, resource, part = (sample.labels[key] for key in ("verb", "resource", "subresource"))
            if verb in ("POST", "PUT", "PATCH") and resource in ("pods", "events", "groups", "queues"):
                found[part if part and resource == "pods" else resource] += sample.value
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
        for namespace in {one["metadata"]["namespace"] for one in pods}:
            await self.plane.api.delete(pods_in(namespace), AT_ONCE)
        return seconds


def process_of(process) -> psutil.Process:
    [found] = (child for child in psutil.Process().children() if child.cmdline() == process.command)
    return found


def cpu_by_process() -> Counter:
    spent = Counter({"the benchmark": time.process_time()})
    for child in psutil.Process().children():
        if child.status() != psutil.STATUS_ZOMBIE:
            spent["the extender" if "serve" in child.cmdline() else child.name()] += sum(child.cpu_times()[:2])
    return spent


@asynccontextmanager
async def bench(nodes, gpus=8, queues=True):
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
        racked = [node(f"n{index}", gpus=gpus, labels={RACK: f"r{index // RACK_SIZE}"}) for index in range(nodes)]
        await one.create(racked, "/api/v1/nodes")
        await one.create(namespaces(), "/api/v1/namespaces")
        await one.create(tree(nodes * gpus) if queues else [], QUEUE.path)
        watch = asyncio.create_task(
            Watch(plane.api, (POD.path,), one.bound, {"fieldSelector": "spec.nodeName!="}).run()
        )
        with plane.kubelet.paused():
            yield one
        watch.cancel()
