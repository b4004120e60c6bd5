"""What the client sends and hands back."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from extender.kube.connection import connect
from extender.schemas.scalars import WrittenFloat
from tests.makers import kubeconfig


@pytest.fixture
async def api(tmp_path):
    async def echo(request):
        return web.json_response({"sent": await request.text(), "as": request.content_type})

    async def listing(request):
        return web.json_response({"metadata": {"resourceVersion": "7"}, "items": [{"a": 1}, {"a": 2}]})

    app = web.Application()
    app.add_routes([web.post("/things", echo), web.get("/things", listing)])
    async with TestServer(app) as server:
        (tmp_path / "config").write_text(json.dumps(kubeconfig(server.port)))
        async with connect(tmp_path / "config") as api:
            yield api


@pytest.mark.parametrize(
    "value", [WrittenFloat(0.5, "0.50"), 2**70, "\u00e9\ud800"], ids=["float", "huge", "surrogate"]
)
async def test_a_body_may_hold_any_value_that_a_file_can(api, value):
    reply = await api.create("/things", {"value": value})
    assert (json.loads(reply["sent"]), reply["as"]) == ({"value": value}, "application/json")


async def test_decode_is_given_one_object_at_a_time(api):
    pages = api.pages("/things", decode=lambda raw: {"b": json.loads(bytes(raw))["a"]})
    assert [page async for page in pages] == [("7", [{"b": 1}, {"b": 2}])]
