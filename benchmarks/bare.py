"""The floor of `throughput`: an extender that makes Muster's calls with Muster's libraries, and decides nothing.

It keeps no cache and checks nothing. Members take the next node in turn, eight to a node, and every lone pod passes.
It is started with the flags of `muster serve`.
"""

import asyncio
import gc
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path

import orjson
import uvloop
from aiohttp import web

from extender.kube.calls import BINDINGS_AT_ONCE, MARKS_AT_ONCE, named_pod_path
from extender.kube.client import STRATEGIC_PATCH
from extender.kube.connection import connect
from extender.kube.watch import Watch
from extender.model import names

TO_A_NODE = 8


class Bare:
    def __init__(self, api, tasks):
        self._api, self._tasks = api, tasks
        self._marking, self._binding = asyncio.Semaphore(MARKS_AT_ONCE), asyncio.Semaphore(BINDINGS_AT_ONCE)
        self._places = count()
        self._members = defaultdict(dict)  # by group, then by UID
        self._planned = {}  # by UID: the node, and the barrier of its group
        self._lifted = set()

    def put(self, pod):
        metadata = pod["metadata"]
        marks, uid = metadata.get("annotations") or {}, metadata["uid"]
        if names.GROUP not in marks or pod["spec"].get("nodeName"):
            return
        if uid not in self._planned:
            members = self._members[marks[names.GROUP]]
            members[uid] = metadata
            if len(members) == int(marks[names.GROUP_SIZE]):
                self._steer(members.values())
        elif names.PLAN in marks and pod["spec"].get("schedulingGates") and uid not in self._lifted:
            self._lifted.add(uid)
            self._tasks.create_task(self._patch(metadata, "", {"spec": {"schedulingGates": None}}))

    def delete(self, pod):
        pass

    def retain(self, uids):
        pass

    def _steer(self, members):
        barrier = asyncio.Barrier(len(members))
        for metadata in members:
            node = f"n{next(self._places) // TO_A_NODE}"
            self._planned[metadata["uid"]] = node, barrier
            patch = {"metadata": {"annotations": {names.PLAN: node}}, "status": {"nominatedNodeName": node}}
            self._tasks.create_task(self._patch(metadata, "/status", patch))

    async def _patch(self, metadata, part, patch):
        async with self._marking:
            await self._api.patch(
                named_pod_path(metadata["namespace"], metadata["name"]) + part, patch, STRATEGIC_PATCH
            )

    async def filter(self, body):
        metadata, passed = body["Pod"]["metadata"], body["NodeNames"]
        if names.GROUP in metadata.get("annotations", ()):
            node, _ = self._planned.get(metadata["uid"], (None, None))
            passed = [node] if node in passed else []
        return {"NodeNames": passed}

    async def prioritize(self, body):
        return [{"Host": node, "Score": 0} for node in body["NodeNames"]]

    async def bind(self, body):
        if body["PodUID"] in self._planned:
            await self._planned[body["PodUID"]][1].wait()
        binding = {"metadata": {"name": body["PodName"]}, "target": {"kind": "Node", "name": body["Node"]}}
        async with self._binding:
            await self._api.create(f"{named_pod_path(body['PodNamespace'], body['PodName'])}/binding", binding)
        return {"Error": ""}


def _route(verb):
    async def handle(request):
        return web.Response(body=orjson.dumps(await verb(orjson.loads(await request.read()))))

    return web.post(f"/{verb.__name__}", handle)


async def _ready(request):
    return web.Response()


async def _serve(flags):
    async with connect(Path(flags["--kubeconfig"])) as api, asyncio.TaskGroup() as tasks:
        bare, app = Bare(api, tasks), web.Application()
        watch = Watch(api, ("/api/v1/pods",), bare)
        tasks.create_task(watch.run())
        await watch.synced.wait()
        app.add_routes([*map(_route, (bare.filter, bare.prioritize, bare.bind)), web.get("/readyz", _ready)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        for flag in ("--listen", "--status-listen"):
            host, port = flags[flag].split(":")
            await web.TCPSite(runner, host, int(port), backlog=8192).start()


if __name__ == "__main__":
    gc.disable()
    uvloop.run(_serve(dict(flag.split("=", 1) for flag in sys.argv[2:])))
