"""The read-only page at /, and the one request that feeds it."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from aiohttp import web
from cachetools import TTLCache

from extender.exports.overview import overview_json
from extender.runtime.engine import Engine
from extender.server.groups import NOT_SYNCED, STANDS_BY, json_reply

FRESH_SECONDS = 1.5  # viewers share one answer for this long
_ASSETS = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def page_routes(engine: Engine) -> list[web.RouteDef]:
    answers: TTLCache[str, bytes] = TTLCache(4, FRESH_SECONDS)

    async def overview(request: web.Request) -> web.Response:
        if not engine.ready:
            return json_reply(STANDS_BY if engine.synced else NOT_SYNCED, 503)
        by, inquiries = request.query.get("by", ""), engine.inquiries
        body = answers.get(by)
        if body is None:
            entries, now = await inquiries.entries(waiting_only=True), inquiries.now()
            body = answers[by] = await engine.stocktaking.read(
                lambda taken: overview_json(taken, entries, inquiries.levels, by, now)
            )
        return web.Response(body=body, content_type="application/json")

    return [web.get("/overview.json", overview), *(web.get(path, _asset(*one)) for path, one in _ASSETS.items())]


def _asset(name: str, content_type: str) -> Callable[[web.Request], Awaitable[web.Response]]:
    body = (files("extender.server") / "static" / name).read_bytes()

    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)

    return handle
