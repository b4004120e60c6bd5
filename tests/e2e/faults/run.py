"""Groups with shares and counters come and go while Muster, kube-scheduler and the API server are killed."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from extender.kube.client import ApiError
from extender.sandbox.control_plane import control_plane
from tests.e2e.faults.checker import CheckedWatch, Checker
from tests.e2e.faults.contests import Contests
from tests.e2e.harness.replicas import holder, start_replicas
from tests.makers import node, pod, pool
from tests.queues import queue

NODES, CARDS, CPUS, MEMORY, SEATS = 4, 2, 8, 24, 20
IN_FLIGHT = 8
# Thousandths of a card, for the queues a and b and for their parent. Queue c has no limit.
LIMITS = {("a",): 6000, ("b",): 6500, ("a", "b"): 7000}
PODS = "/api/v1/namespaces/default/pods"
PATIENCE = 90  # seconds in which a quiet cluster must finish what is left


@dataclass
class Report:
    groups: int = 0
    pods: int = 0
    kills: Counter = field(default_factory=Counter)
    half_bound_seen: int = 0  # groups that a kill caught in mid-commit
    contests: int = 0  # preemptions that a kill interrupted
    blind_controllers: int = 0  # times that kube-controller-manager made no new pods until it was restarted
    terms: int = 0
    resumed_after: list = field(default_factory=list)  # seconds from the Lease changing hands to the next Binding
    faults: list = field(default_factory=list)


def cluster_objects():
    cards = [{"name": f"gpu-{index}", "capacity": {"memory": MEMORY}} for index in range(CARDS)]
    seats = pool("licences", {"name": "server", "capacity": {"seats": SEATS}}, driver="licences.example.com")
    objects = [
        seats,
        *(one for n in range(NODES) for one in (node(f"n{n}", cpu=CPUS), pool(f"n{n}", *cards, on=f"n{n}"))),
    ]
    objects += [queue("ab", namespaces=[], limit={"gpu": LIMITS["a", "b"] // 1000}), queue("c", namespaces=["default"])]
    objects += [queue(q, namespaces=["default"], parent="ab", limit={"gpu": f"{LIMITS[q,]}m"}) for q in "ab"]
    objects += [queue("owed", namespaces=["default"], guaranteed={"gpu": NODES * CARDS})]
    capacities = {(f"n{n}", card["name"], "memory"): MEMORY for n in range(NODES) for card in cards}
    return objects, capacities | {(f"n{n}", "cpu"): CPUS for n in range(NODES)} | {
        ("licences", "server", "seats"): SEATS
    }


def members(name, size, cpu, memory, seats, team="c"):
    claims = [{"name": "gpu", "class": "gpu"} | ({"each": {"memory": memory}} if memory else {})]
    claims += [{"name": "licence", "each": {"seats": seats}}] if seats else []
    return [
        pod(f"{name}-{i}", group=name, size=size, cpu=cpu, marks={"claims": json.dumps(claims), "queue": team})
        for i in range(size)
    ]


class FaultRun:
    def __init__(self, plane, replicas, checker, seed, kill_every):
        self.plane, self.replicas, self.checker = plane, replicas, checker
        self.seed, self.kill_every = seed, kill_every
        self.report = Report()
        self.restarts = set()

    async def persist(self, call, *arguments):
        while True:
            try:
                return await call(*arguments)
            except ApiError as error:
                if error.status in (404, 409):
                    return None
                await asyncio.sleep(0.2)

    async def live(self, name, pods, seconds):
        await asyncio.gather(*(self.persist(self.plane.api.create, PODS, one) for one in pods))
        while self.checker.groups().get(name) != (len(pods), len(pods)):
            await asyncio.sleep(0.05)
        await asyncio.sleep(seconds)
        await asyncio.gather(
            *(self.persist(self.plane.api.delete, f"{PODS}/{one['metadata']['name']}") for one in pods)
        )
        self.report.groups += 1

    async def workload(self, count):
        rng, slots = random.Random(self.seed), asyncio.Semaphore(IN_FLIGHT)

        async def one(name, pods, seconds):
            async with slots:
                await self.live(name, pods, seconds)

        shapes = [
            (rng.randint(2, 6), rng.randint(1, 2), rng.choice([0, 6, 8, 12]), rng.randint(0, 3)) for _ in range(count)
        ]
        await asyncio.gather(
            *(one(f"g{i}", members(f"g{i}", *s, "abc"[i % 3]), rng.uniform(0.1, 0.8)) for i, s in enumerate(shapes))
        )

    async def havoc(self):
        rng = random.Random(-self.seed)
        while True:
            for victim in rng.sample(["muster", "kube-scheduler", "api-server", "pod"], 4):
                await self.progress(self.kill_every)
                await self.kill(victim, self.mid_commit)
                await asyncio.sleep(0.3)
                self.report.half_bound_seen += sum(0 < bound < size for size, bound in self.checker.groups().values())

    async def kill(self, victim, moment):
        name, _ = await holder(self.plane.api)
        leader = next((replica for replica in self.replicas if replica.name == name), self.replicas[0])
        with suppress(TimeoutError):
            async with asyncio.timeout(3):
                await moment()
        both = [leader.muster, leader.kube_scheduler]
        for process in {"muster": both[:1], "kube-scheduler": both[1:], "pod": both}.get(
            victim, [self.plane.api_server]
        ):
            process.kill()
        self.report.kills[victim] += 1

    async def progress(self, groups):
        goal = self.report.groups + groups
        while self.report.groups < goal:
            await asyncio.sleep(0.05)

    async def mid_commit(self):
        seen = len(self.checker.grants_seen)
        while len(self.checker.grants_seen) == seen:
            await asyncio.sleep(0.001)

    async def supervise(self):
        """As a kubelet would. kube-scheduler also ends by itself when it loses the Lease."""
        processes = [self.plane.api_server, *(p for r in self.replicas for p in (r.muster, r.kube_scheduler))]
        while True:
            await asyncio.sleep(0.5)
            for process in (process for process in processes if not process.running):
                process.kill()
                self.restarts.add(asyncio.create_task(self.restart(process)))

    async def restart(self, process):
        with suppress(Exception):  # it may be killed again before it is ready
            await process.start()

    async def time_handovers(self):
        """Only where the API server and the new leader's Muster were up, which is what a standby is for."""
        last = await holder(self.plane.api)
        while True:
            await asyncio.sleep(0.05)
            name, term = await holder(self.plane.api)
            if name and term > last[1]:
                handed_over, last, self.report.terms = name != last[0], (name, term), term
                start = time.monotonic()
                await self.mid_commit()
                if handed_over:
                    self.report.resumed_after.append(round(time.monotonic() - start, 1))

    async def finish(self):
        """A group that needs every card and seat proves that none has leaked."""
        everything = members("all", NODES * CARDS, CPUS // CARDS, 0, 0)
        everything[0] = members("all", NODES * CARDS, CPUS // CARDS, 0, SEATS)[0]
        async with asyncio.timeout(PATIENCE):
            await self.live("all", everything, 0)
        self.report.groups -= 1

    async def stalled(self):
        while True:
            done = self.report.groups, self.report.contests
            await asyncio.sleep(2 * PATIENCE)
            if (self.report.groups, self.report.contests) == done:
                raise TimeoutError


def tracebacks(replica):
    """Each with the log line that it belongs to."""
    records = re.split(r"^(?=\d{4}-\d\d-\d\d )", replica.muster.log.read_text(), flags=re.M)
    return [f"Muster {replica.name} logged: {record}" for record in records if "Traceback" in record]


async def fault_run(seed, groups, kill_every, contests=0):
    objects, capacities = cluster_objects()
    async with control_plane() as plane:
        for one in objects:
            await plane.objects.create(one)
        checker = Checker(capacities, LIMITS)
        run = FaultRun(plane, await start_replicas(plane), checker, seed, kill_every)
        try:
            async with asyncio.TaskGroup() as tasks:
                work = [
                    CheckedWatch(plane.api, (PODS,), checker).run(),
                    run.supervise(),
                    run.time_handovers(),
                    run.stalled(),
                ]
                background, havoc = list(map(tasks.create_task, work)), tasks.create_task(run.havoc())
                await run.workload(groups)
                havoc.cancel()
                await Contests(run).play(contests)
                await run.finish()
                for task in background:
                    task.cancel()
        except* TimeoutError:
            checker.faults.append(f"stuck, with (size, bound) by group: {checker.groups()}")
            for replica in run.replicas:
                print(*replica.muster.log.read_text().splitlines()[-25:], sep="\n")
        for task in run.restarts:
            task.cancel()
        run.report.pods = len(checker.grants_seen)
        run.report.faults = checker.faults + [text for replica in run.replicas for text in tracebacks(replica)]
        return run.report
