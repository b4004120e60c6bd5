"""The way to the API server: the environment's proxy, unless the host is exempt or the kubeconfig names one."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from extender.kube.connection import connect
from tests.makers import kubeconfig


def answering(name):
    async def answer(request):
        return web.json_response({"by": name, "token": request.headers["Authorization"]})

    app = web.Application()
    app.router.add_get("/who", answer)
    return TestServer(app)


@pytest.mark.parametrize(
    ("in_environment", "exempt", "in_kubeconfig", "expected"),
    [
        (False, "", False, "server"),
        (True, "", False, "proxy"),
        (True, "127.0.0.1", False, "server"),
        (False, "", True, "proxy"),
    ],
)
async def test_the_proxy(tmp_path, monkeypatch, in_environment, exempt, in_kubeconfig, expected):
    async with answering("server") as server, answering("proxy") as proxy:
        via = f"http://127.0.0.1:{proxy.port}"
        monkeypatch.setenv("http_proxy", via if in_environment else "")
        monkeypatch.setenv("no_proxy", exempt)
        config = kubeconfig(server.port, **({"proxy-url": via} if in_kubeconfig else {}))
        (tmp_path / "config").write_text(json.dumps(config))
        async with connect(tmp_path / "config") as api:
            assert await api.get("/who") == {"by": expected, "token": "Bearer t"}
