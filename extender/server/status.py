"""The read-only listener: metrics, probes, the status API and the page."""

import asyncio
from contextlib import suppress

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from extender.exports.capacity_gauges import CapacityGauges
from extender.exports.inventory import inventory_chunks
from extender.runtime.engine import Engine
from extender.server.forwarding import forward_to_leader
from extender.server.groups import group_routes
from extender.server.page import page_routes


def status_app(engine: Engine) -> web.Application:
    async def metrics(_: web.Request) -> web.Response:
        body = await engine.scrape()
        if engine.synced:  # half a cache would show as a drop in capacity
            body += await engine.stocktaking.read(lambda taken: generate_latest(CapacityGauges(taken)))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def inventory(request: web.Request) -> web.StreamResponse:
        if not engine.synced:
            return web.json_response({"error": "not synced"}, status=503)
        chunks = await engine.stocktaking.read(lambda taken: list(inventory_chunks(taken)))
        response = web.StreamResponse(headers={"Content-Type": "application/json"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for chunk in chunks:
                await response.write(chunk)
                await asyncio.sleep(0)  # a fast reader never makes `write` wait
        return response

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if engine.synced else web.Response(status=503, text="not synced\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    app.add_routes([web.get("/api/v1/inventory", inventory)])
    app.add_routes([*group_routes(engine), *page_routes(engine)])
    forward_to_leader(app, engine)
    return app
