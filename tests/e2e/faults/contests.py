"""Rounds in which a group evicts a Job, a Deployment or plain pods, and a process is killed in mid-eviction."""

import asyncio
import json
import random
from functools import partial

from tests.e2e.harness.objects import deployment, job, priority
from tests.makers import pod

JOBS, DEPLOYMENTS = "/apis/batch/v1/namespaces/default/jobs", "/apis/apps/v1/namespaces/default/deployments"
PODS = "/api/v1/namespaces/default/pods"
CLAIM = json.dumps([{"name": "gpu", "class": "gpu"}])
A_CARD = {"cpu": 1, "marks": {"claims": CLAIM, "queue": "c"}}
RECLAIMS = {"marks": {"claims": CLAIM, "queue": "owed"}}
PATIENCE = 90


class Contests:
    """The Job and the Deployment have three cards each, and two plain pods have the rest."""

    def __init__(self, run):
        self.run, self.api, self.checker = run, run.plane.api, run.checker

    async def play(self, rounds):
        rng, persist = random.Random(self.run.seed), self.run.persist
        await persist(self.run.plane.objects.create, priority("urgent", 10))
        training = job("job", size=3, **A_CARD)
        training["spec"]["backoffLimit"] = 0
        await persist(self.api.create, JOBS, training)
        await persist(self.api.create, DEPLOYMENTS, deployment("web", replicas=3, size=3, **A_CARD))
        for number in range(rounds):
            plain, urgent, size = f"plain{number}", f"urgent{number}", rng.choice([3, 5, 8])
            await self.create(plain, 2)
            await self.comes_to({"job": 3, "web": 3, plain: 2})
            how = RECLAIMS if number % 3 == 1 else {"priorityClassName": "urgent"}
            preempt = partial(self.mid_eviction, urgent, size, how, rng.choice([0, 0.01, 0.03]))
            await self.run.kill(["muster", "pod", "muster", "api-server"][number % 4], preempt)
            await self.create(urgent, size, **how)  # any that the kill came before
            await self.comes_to({urgent: size})
            await self.delete(plain, 2)
            await self.delete(urgent, size)
            self.run.report.contests += 1
        await self.comes_to({"job": 3, "web": 3})
        # After the API server's deaths, the garbage collector's watches can back off for longer than the run waits.
        await self.restart_controllers()
        for path in (f"{JOBS}/job", f"{DEPLOYMENTS}/web"):
            await persist(self.api.delete, path, {"propagationPolicy": "Background"})

    async def mid_eviction(self, name, size, how, delay):
        await self.create(name, size, **how)
        while name not in self.checker.preemptors:
            await asyncio.sleep(0.001)
        await asyncio.sleep(delay)

    async def create(self, name, size, **fields):
        for index in range(size):
            await self.run.persist(
                self.api.create, PODS, pod(f"{name}-{index}", group=name, size=size, **A_CARD | fields)
            )

    async def delete(self, name, size):
        for index in range(size):
            await self.run.persist(self.api.delete, f"{PODS}/{name}-{index}")

    async def restart_controllers(self):
        self.run.plane.controller_manager.kill()
        await self.run.plane.controller_manager.start()

    async def comes_to(self, expected):
        """These groups come to run, with nothing left unfinished."""
        for look in range(PATIENCE * 5):
            left = self.checker.unfinished(await self.run.persist(self.api.items, JOBS))
            if not left and all(self.checker.groups().get(name) == (n, n) for name, n in expected.items()):
                return
            # A controller whose watch was down for the whole life of its pods waits five minutes to see them.
            if look == PATIENCE * 2 and ({"job", "web"} & expected.keys()) - self.checker.groups().keys():
                await self.restart_controllers()
                self.run.report.blind_controllers += 1
            await asyncio.sleep(0.2)
        self.checker.faults += left
        raise TimeoutError
