"""The reporter against a loopback server."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from extender.readers.cluster import load_cluster
from extender.readers.files import Document
from extender.runtime import lagrange
from extender.runtime.lagrange import Provider, reporting
from extender.runtime.stocktaking import Stocktaking
from extender.telemetry.metrics import Metrics
from tests.cli.running import muster
from tests.e2e.harness.waiting import until
from tests.makers import node

PATHS = {"/cp", "/cp/heartbeat", "/cp/summary"}


class Server:
    def __init__(self):
        self.behave(200)

    def behave(self, status):
        """None hangs."""
        self.status, self.calls = status, []

    async def handle(self, request):
        body = await request.json()
        self.calls.append((request.path, request.headers["Authorization"], body))
        if self.status is None:
            await asyncio.Event().wait()
        return web.Response(status=self.status, headers={"Location": "/elsewhere"})

    async def gets_each_call(self, times):
        async def least():
            return min(sum(call[0] == path for call in self.calls) for path in PATHS)

        await until(least, lambda count: count >= times)


@pytest.fixture
def token(tmp_path):
    (tmp_path / "token").write_text("first\n")
    return tmp_path / "token"


@asynccontextmanager
async def reporter(token, status):
    server, app, metrics = Server(), web.Application(), Metrics()
    server.behave(status)
    app.router.add_post("/{path:.*}", server.handle)
    stocktaking = Stocktaking(load_cluster([Document(node("n1", gpus=1), "test")]).cache)
    async with TestServer(app) as listening:
        provider = Provider(str(listening.make_url("/")), token, "04ab", "cp", "/ip4/127.0.0.1/tcp/1", "CA", 0.01, 0.3)
        async with reporting(provider, stocktaking, lambda: True, metrics):
            yield server, metrics


async def test_it_outlasts_a_server_that_fails_hangs_and_recovers(token, caplog):
    async with reporter(token, 500) as (server, metrics):
        await server.gets_each_call(2)
        server.behave(None)
        await server.gets_each_call(2)
        token.write_text("second")
        await server.gets_each_call(4)
        server.behave(200)
        await server.gets_each_call(3)
    assert {call[1] for call in server.calls} == {"Bearer second"}
    bodies = {path: body for path, _, body in server.calls}
    assert bodies["/cp/heartbeat"] == {"node_id": "04ab", "status": "Active"}
    assert bodies["/cp"] == {
        "name": "cp",
        "node_id": "04ab",
        "multi_address": "/ip4/127.0.0.1/tcp/1",
        "autobid": 1,
        "wallet_address": 0,
        "status": "Active",
    }
    options = "--node-id", "04ab", "--region", "CA"
    assert (
        bodies["/cp/summary"] == muster("export", "lagrange", "-", *options, stdin=json.dumps(node("n1", gpus=1))).json
    )
    assert "report was refused with status 500" in caplog.text
    assert "report got no answer within 0.3s" in caplog.text
    assert "first" not in caplog.text
    assert metrics.registry.get_sample_value("muster_lagrange_posts_total", {"call": "report", "result": "failed"}) >= 4


def test_the_wait_doubles_up_to_a_limit_and_ends_with_a_success():
    waits = [lagrange.pause(10, failures) for failures in (0, 1, 2, 3, 50, 5000)]
    for wait, most in zip(waits, (10, 20, 40, 80, 300, 300), strict=True):
        assert 0.8 * most <= wait <= most


async def test_a_redirect_is_not_followed(token):
    async with reporter(token, 307) as (server, _):
        await server.gets_each_call(2)
    assert {call[0] for call in server.calls} == PATHS


def test_bad_settings_stop_serve_before_it_starts(token, tmp_path):
    def refusal(url, *flags):
        run = muster("serve", "--kubeconfig", tmp_path / "none", "--lagrange-url", url, *flags)
        assert run.status == 2
        return run.err

    assert "needs --lagrange-token-file" in refusal("http://127.0.0.1:1")
    assert "http or https" in refusal("127.0.0.1:1", "--lagrange-token-file", token)
    assert "cannot read the Lagrange token" in refusal("http://127.0.0.1:1", "--lagrange-token-file", tmp_path / "none")
    token.write_text("two\nlines")
    assert "one line" in refusal("http://127.0.0.1:1", "--lagrange-token-file", token)
