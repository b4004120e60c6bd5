"""The read-only listener: metrics and probes."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from extender.runtime.engine import Engine


def status_app(engine: Engine) -> web.Application:
    async def metrics(_: web.Request) -> web.Response:
        engine.refresh_gauges()
        return web.Response(
            body=generate_latest(engine.metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST}
        )

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n") if engine.ready else web.Response(status=503, text="not synced\n")

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", healthz), web.get("/readyz", readyz)])
    return app
