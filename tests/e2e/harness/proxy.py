"""A loopback HTTP proxy that records calls, and fails, holds or loses the ones that a test chooses."""

import asyncio
import math
import re
from collections.abc import Callable
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import aiohttp
import orjson
from aiohttp import web

from tests.e2e.harness.waiting import until

FORWARDED_HEADERS = ("Accept", "Authorization", "Content-Type")
EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}


@dataclass
class Call:
    verb: str  # the HTTP method, or WATCH
    path: str
    body: bytes  # JSON with no spaces
    reply: bytes | None = None  # once it is answered

    def matches(self, pattern, containing=""):
        """`pattern` is searched for in a line such as `POST /api/v1/namespaces/x/pods/y/binding`."""
        return bool(re.search(pattern, f"{self.verb} {self.path}")) and containing.encode() in self.body


@dataclass
class Fault:
    pattern: str
    containing: str
    times: float
    answer: Callable
    hits: int = 0
    released: asyncio.Event = field(default_factory=asyncio.Event)

    async def hit(self, times=1):
        async def hits():
            return self.hits

        await until(hits, lambda count: count >= times)

    def release(self):
        """End the fault, and let held calls go on."""
        self.times = 0
        self.released.set()


class Proxy:
    def __init__(self, url, upstream, session):
        self.url = url
        self.calls = []
        self._upstream = upstream
        self._session = session
        self._faults = []
        self._watches = {}
        self._swallowed = set()

    def reset(self):
        """End every fault. Calls that are held are lost."""
        for fault in self._faults:
            fault.release()
        self._faults.clear()
        self.calls.clear()

    def seen(self, pattern, containing=""):
        return [call for call in self.calls if call.matches(pattern, containing)]

    async def replies(self, pattern, containing=""):
        """The JSON replies to such calls, once there is one. Unlike a pod's condition, nothing overwrites them."""
        __tracebackhide__ = True

        async def replies():
            return [orjson.loads(call.reply) for call in self.seen(pattern, containing) if call.reply]

        return await until(replies)

    def fail(self, pattern, containing="", *, status=500, times=1, message="injected fault"):
        """Answer with an error, without passing the call on."""

        async def answer(request, fault):
            return web.json_response({"kind": "Status", "code": status, "message": message}, status=status)

        return self._add(Fault(pattern, containing, times, answer))

    def hold(self, pattern, containing=""):
        """Keep calls back until `release()`."""

        async def answer(request, fault):
            await fault.released.wait()
            return await self._forward(request) if any(fault is one for one in self._faults) else _hang_up(request)

        return self._add(Fault(pattern, containing, math.inf, answer))

    def drop_reply(self, pattern, containing="", *, times=1):
        """Pass the call on, then hang up on the caller."""

        async def answer(request, fault):
            await self._forward(request)
            return _hang_up(request)

        return self._add(Fault(pattern, containing, times, answer))

    def cut_watches(self, path):
        for request in self._watches.values():
            if request.path == path:
                _hang_up(request)

    @contextmanager
    def missing_events(self, path):
        """Events of this collection are lost meanwhile. Afterwards the watch is told that it has expired."""

        async def answer(request, fault):
            return web.Response(body=orjson.dumps(EXPIRED) + b"\n", content_type="application/json")

        self._swallowed.add(path)
        try:
            yield
        finally:
            self._add(Fault(f"WATCH {path}$", "", 1, answer))
            self.cut_watches(path)
            self._swallowed.discard(path)

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    async def handle(self, request):
        body = await request.read()
        compact = orjson.dumps(orjson.loads(body)) if body and "json" in request.content_type else body
        call = Call("WATCH" if "watch" in request.query else request.method, request.path, compact)
        self.calls.append(call)
        response = await self._answer(call, request)
        call.reply = getattr(response, "body", None)  # a watch's stream has none
        return response

    async def _answer(self, call, request):
        for fault in self._faults:
            if fault.hits < fault.times and call.matches(fault.pattern, fault.containing):
                fault.hits += 1
                return await fault.answer(request, fault)
        return await self._forward(request)

    async def _forward(self, request):
        headers = {name: request.headers[name] for name in FORWARDED_HEADERS if name in request.headers}
        url, body = self._upstream + request.raw_path, await request.read()
        try:
            async with self._session.request(request.method, url, headers=headers, data=body or None) as reply:
                if "watch" in request.query:
                    return await self._stream(request, reply)
                return web.Response(status=reply.status, body=await reply.read(), content_type=reply.content_type)
        except (aiohttp.ClientError, ConnectionError):
            return _hang_up(request)

    async def _stream(self, request, reply):
        response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
        self._watches[id(request)] = request
        try:
            await response.prepare(request)
            async for line in reply.content:
                if request.path not in self._swallowed:
                    await response.write(line)
        finally:
            del self._watches[id(request)]
        return response


def _hang_up(request):
    if request.transport:
        request.transport.abort()
    return web.Response(status=502)


@asynccontextmanager
async def open_proxy(address, upstream, tls=True):
    connector = aiohttp.TCPConnector(limit=0, ssl=tls)
    async with aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session:
        proxy = Proxy(f"http://{address}", upstream, session)
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", proxy.handle)
        # Cancellation passes a caller's disconnect on to the server behind.
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        host, port = address.split(":")
        await web.TCPSite(runner, host, int(port), backlog=2048).start()
        try:
            yield proxy
        finally:
            await runner.cleanup()
