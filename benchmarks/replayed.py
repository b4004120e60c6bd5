"""`muster serve` against a loopback server that replays lists and events: start, memory, and the verbs' latency."""

import asyncio
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import orjson
import psutil
from aiohttp import web
from aiohttp.test_utils import TestServer, unused_port

from benchmarks.pairs import PAIRS, median_ratio
from benchmarks.teams import LEAVES, TEAMS, tree
from extender.readers.kinds import QUEUE
from tests.makers import group, kubeconfig, node, pod

PAGE = 500
RELEASE = "938b6f9"


def stored(raw: dict) -> dict:
    raw["metadata"] |= {
        "uid": raw["metadata"]["name"],
        "resourceVersion": "1",
        "generation": 1,
        "creationTimestamp": "2026-01-01T00:00:00Z",
    }
    return raw


def realistic_pod(index: int, nodes: int, replicas: int = 30) -> bytes:
    """About 5 kB, as a Deployment's running pod is with its managedFields."""
    app = f"app-{index // replicas}"
    raw = stored(
        pod(f"{app}-{index}", cpu="250m", memory="1Gi", gpus=int(index % 30 == 0), on=f"n{index * 7919 % nodes}")
    )
    raw["metadata"] |= {
        "namespace": TEAMS[index // replicas % LEAVES],
        "labels": {"app": app, "pod-template-hash": "5d9c7b8f6", "team": f"team-{index // replicas % 40}"},
        "ownerReferences": [{"kind": "ReplicaSet", "name": app, "uid": app, "controller": True}],
        "managedFields": [
            {"manager": m, "fieldsV1": {f"f:field{n}": {".": {}, "f:a": {}} for n in range(45)}} for m in "ab"
        ],
    }
    raw["spec"]["containers"][0]["env"] = [{"name": f"SETTING_{n}", "value": "some value"} for n in range(20)]
    raw["spec"]["tolerations"] = [{"key": key, "operator": "Exists", "effect": "NoExecute"} for key in ("a/b", "a/c")]
    conditions = [
        {"type": f"Type{n}", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"} for n in range(5)
    ]
    status = {"name": "main", "resources": raw["spec"]["containers"][0]["resources"], "imageID": "sha256:" + "0" * 64}
    return orjson.dumps(raw | {"status": {"phase": "Running", "conditions": conditions, "containerStatuses": [status]}})


def owners(count: int, replicas: int) -> dict[str, list[bytes]]:
    """The Deployment and the ReplicaSet of each app."""
    lists = {"/apis/apps/v1/deployments": [], "/apis/apps/v1/replicasets": []}
    for index in range(count):
        template = pod("", cpu="250m", memory="1Gi")
        deployment = stored(
            {
                "metadata": {"name": f"app-{index}", "namespace": TEAMS[index % LEAVES]},
                "spec": {"replicas": replicas, "template": template},
            }
        )
        parent = {"kind": "Deployment", "name": f"app-{index}", "uid": f"app-{index}", "controller": True}
        replica_set = deployment | {"metadata": deployment["metadata"] | {"ownerReferences": [parent]}}
        for items, one in zip(lists.values(), (deployment, replica_set), strict=True):
            items.append(orjson.dumps(one))
    return lists


class Replay:
    def __init__(self, nodes: int, pods: list[bytes], others: dict[str, list[bytes]] | None = None) -> None:
        listed = [orjson.dumps(stored(node(f"n{index}", gpus=8))) for index in range(nodes)]
        self.lists = {"/api/v1/nodes": listed, "/api/v1/pods": pods, **(others or {})}
        self.pod_events: asyncio.Queue[bytes] = asyncio.Queue(100)

    async def answer(self, request: web.Request) -> web.StreamResponse:
        if "watch" in request.query:
            response = web.StreamResponse()
            await response.prepare(request)
            events = self.pod_events if request.path == "/api/v1/pods" else asyncio.Queue()
            with suppress(TimeoutError):
                while True:
                    await response.write(await asyncio.wait_for(events.get(), int(request.query["timeoutSeconds"])))
            return response
        items = [] if request.method != "GET" or "fieldSelector" in request.query else self.lists.get(request.path, [])
        start = int(request.query.get("continue", 0))
        metadata = {"resourceVersion": "1", "continue": str(start + PAGE) if start + PAGE < len(items) else ""}
        return web.Response(
            body=b'{"metadata":%b,"items":[%b]}' % (orjson.dumps(metadata), b",".join(items[start : start + PAGE]))
        )


@asynccontextmanager
async def serving(replay: Replay, source: str | None = None):
    """Yields a session to the verbs, the process, the status URL, and the seconds that it took to be ready.

    `source` is a folder with another version of Muster.
    """
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", replay.answer)
    verbs, status = (f"127.0.0.1:{unused_port()}" for _ in range(2))
    async with TestServer(app) as server, aiohttp.ClientSession(f"http://{verbs}") as session:
        with tempfile.TemporaryDirectory() as folder:
            config = kubeconfig(server.port)
            Path(folder, "config").write_text(json.dumps(config))
            flags = [
                f"--kubeconfig={folder}/config",
                f"--listen={verbs}",
                f"--status-listen={status}",
                "--log-level=warning",
            ]
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-m", "extender", "serve", *flags], cwd=source)
            try:
                while child.poll() is None and await text(f"http://{status}/readyz") != "ok\n":
                    await asyncio.sleep(0.1)
                yield session, psutil.Process(child.pid), f"http://{status}", time.perf_counter() - start
            finally:
                child.kill()
                child.wait()


async def text(url: str) -> str:
    with suppress(aiohttp.ClientError):
        async with aiohttp.request("GET", url) as response:
            return await response.text()
    return ""


def spread_of(milliseconds: list[float]) -> str:
    return (
        f"median {statistics.median(milliseconds):.1f} ms, p99 {statistics.quantiles(milliseconds, n=100)[-1]:.1f} ms"
    )


def resident(process: psutil.Process) -> str:
    return f"{process.memory_info().rss / 2**20:.0f} MiB"


async def _start_once(replay: Replay, source: str | None = None) -> tuple[float, str]:
    async with serving(replay, source) as (_, process, _, seconds):
        return seconds, resident(process)


async def _start() -> None:
    queues = {QUEUE.path: [orjson.dumps(stored(one)) for one in tree(40_000)]}
    with tempfile.TemporaryDirectory() as release:
        subprocess.run(
            ["tar", "-x", "-C", release], input=subprocess.check_output(["git", "archive", RELEASE]), check=True
        )
        for replicas, pairs in (30, PAIRS), (1, 1):
            pods = [realistic_pod(index, 5000, replicas) for index in range(150_000)]
            replay = Replay(5000, pods, owners(len(pods) // replicas, replicas) | queues)
            runs = [(await _start_once(replay), await _start_once(replay, release)) for _ in range(pairs)]
            print(
                f"start with 5,000 nodes and 150,000 pods of {len(pods[0]) / 1000:.1f} kB, {replicas} to a Deployment:"
            )
            for title, own in zip(("now", "the release"), zip(*runs, strict=True), strict=True):
                print(f"  {title}: {', '.join(f'{seconds:.1f} s' for seconds, _ in own)}; {own[-1][1]}")
            print(f"  {median_ratio([now[0] for now, _ in runs], [then[0] for _, then in runs])}", flush=True)


async def _turnover() -> None:
    replay, readings = Replay(5000, []), []
    async with serving(replay) as (_, process, status, _):
        for round_ in range(6):
            pods = [realistic_pod(index, 5000) for index in range(20_000 * round_, 20_000 * (round_ + 1))]
            for batch in (pods[start : start + 2000] for start in range(0, len(pods), 2000)):
                for kind, count in ((b"ADDED", len(batch)), (b"DELETED", 0)):
                    await replay.pod_events.put(b"".join(b'{"type":"%b","object":%b}\n' % (kind, one) for one in batch))
                    while f"\nmuster_pods {count}.0" not in await text(f"{status}/metrics"):
                        await asyncio.sleep(0.1)
            readings.append(resident(process))
        print(f"resident after a warm-up, and after each 20,000 pods that come and go: {', '.join(readings)}")


async def _verbs() -> None:
    members, lone = list(map(stored, group("g", size=2, gpus=1))), stored(pod("lone", cpu=1, gpus=1))
    replay = Replay(5000, [realistic_pod(index, 5000) for index in range(15_000)] + list(map(orjson.dumps, members)))
    names = [f"n{index}" for index in range(5000)]
    async with serving(replay) as (session, *_):

        async def call(verb, one, offered):
            body, start = orjson.dumps({"Pod": one, "NodeNames": offered}), time.perf_counter()
            async with session.post(f"/{verb}", data=body) as response:
                reply = await response.read()
            return 1000 * (time.perf_counter() - start), reply

        while not (planned := orjson.loads((await call("filter", members[0], names))[1])["NodeNames"]):
            await asyncio.sleep(0.1)
        await asyncio.sleep(2)  # the solver is loaded just after the start
        cases = [("filter", "a planned member", members[0], planned)]
        for verb, title, one, offered in cases + [
            (verb, "a lone pod offered 5,000 names", lone, names) for verb in ("filter", "prioritize")
        ]:
            times = [(await call(verb, one, offered))[0] for _ in range(500)]
            print(f"{verb} for {title}: {spread_of(times)}")


def start() -> None:
    asyncio.run(_start())


def turnover() -> None:
    asyncio.run(_turnover())


def verbs() -> None:
    asyncio.run(_verbs())
