"""The page in a real browser, on the real routes over an admission in virtual time."""

import os
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiohttp import test_utils, web

from extender.admission.settings import DEFAULT_LEVELS
from extender.runtime.inquiries import Inquiries
from extender.runtime.stocktaking import Stocktaking
from extender.server.groups import group_routes
from extender.server.page import page_routes
from tests.admission.simulation import Simulation
from tests.makers import ZONE, group, node, nvidia_labels, pod
from tests.page.browser import CHROMIUM, open_tab

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

H100 = nvidia_labels("NVIDIA-H100-80GB-HBM3", 8, 81559)


@pytest.fixture(scope="module")
async def tab(tmp_path_factory):
    async with open_tab(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


@asynccontextmanager
async def showing(tab, sim):
    inquiries = Inquiries(lambda: sim.admission, DEFAULT_LEVELS, lambda: sim.now)
    engine = SimpleNamespace(ready=True, synced=True, inquiries=inquiries, stocktaking=Stocktaking(sim.cache))
    app = web.Application()
    app.add_routes([*page_routes(engine), *group_routes(engine)])
    async with test_utils.TestServer(app) as server:
        await tab.open(str(server.make_url("/")))
        await tab.shows(".node")
        yield engine
        await tab.open("about:blank")
    assert not tab.faults


def racks(count, size):
    labels = [H100 | {"rack": f"r{index // size + 1}"} for index in range(count * size)]
    return [node(f"gpu-{index + 1}", gpus=8, zone="a", labels=own) for index, own in enumerate(labels)]


async def test_the_page_shows_holders_and_reasons_and_follows_the_cluster(tab):
    """With MUSTER_SCREENSHOT=docs/page.png, this takes the README's picture."""
    in_a_rack = {"topology-required": "rack"}
    sim = Simulation(racks(5, 4), reserve_after=300)
    for running in (
        group("pretrain", size=4, gpus=8, marks=in_a_rack, namespace="research"),
        group("distil", size=3, gpus=8, marks=in_a_rack, namespace="research"),
        group("finetune", size=5, gpus=4, marks=in_a_rack, namespace="vision"),
        group("serve", size=8, gpus=2, marks=in_a_rack, namespace="search"),
        group("embed", size=3, gpus=6, marks=in_a_rack, namespace="search"),
        group("notebooks", size=5, marks={"claims": "[{name: gpu, class: gpu, fraction: 0.6}]"}, namespace="lab"),
    ):
        sim.add(running)
        sim.schedule()
    sim.add(group("train", size=4, gpus=8, marks=in_a_rack, namespace="speech"))
    sim.wait(420)
    sim.add(pod("eval", gpus=1, marks={"gpu-selector": 'device.memory >= quantity("80Gi")'}, namespace="vision"))
    sim.wait(15)
    async with showing(tab, sim) as engine:
        assert (await tab.each("h3"))[0] == "zone a › rack r1 · 4 nodes, 0 cards free"  # noqa: RUF001
        cards = await tab.each(".node .card:not(.free)", "[e.title.split('\\n')[1], e.style.cssText]")
        assert len(cards) == 32 + 24 + 20 + 16 + 18 + 5
        assert len(dict(cards)) == len({style for _, style in cards}) == 6
        assert await tab.each(".group b") == ["speech/train", "vision/eval"]
        assert "needs 4 x (8 nvidia.com/gpu) in one rack" in (await tab.each(".reason"))[0]
        await tab.run("document.querySelector('.group summary').click()")
        await tab.shows(".group pre", lambda texts: f"in one {ZONE} instead of one rack" in texts[0])
        if path := os.environ.get("MUSTER_SCREENSHOT"):
            Path(path).write_bytes(await tab.screenshot())

        sim.finish(*(f"pretrain-{index}" for index in range(4)))
        sim.schedule()
        await tab.shows(".group b", lambda names: names == ["vision/eval"])
        assert "speech/train" in await tab.each("#legend span")
        engine.ready = False
        await tab.shows("#trouble", lambda texts: "Not up to date: this Muster stands by" in texts[0])


async def test_names_and_annotations_stay_text(tab):
    markup = "<b id=injected>bold<br>"
    nodes = [node(f"n{index}", gpus=1, zone=markup, labels={markup: str(index // 2)}) for index in range(3)]
    held = pod("held", gpus=1, on="n0", group=markup + "1", size=1)
    waiting = pod("waits", gpus=2, group=markup + "2", size=1), pod("bad", marks={"objective": markup})
    async with showing(tab, Simulation(nodes, held, waiting)):
        await tab.run("document.querySelector('.group summary').click()")
        await tab.shows(".group pre", lambda texts: "Shortfall" in texts[0])
        for selector in ("h3", "#legend", ".group b", ".reason", "#by"):
            assert markup in "".join(await tab.each(selector)), selector
        assert await tab.each("#injected") == []


async def test_of_5000_nodes_only_those_near_the_window_are_drawn_and_any_can_be_found(tab):
    running = [pod(f"p{index}", gpus=3, on=f"gpu-{index + 1}") for index in range(0, 5000, 2)]
    async with showing(tab, Simulation(racks(125, 40), running)):
        assert await tab.each("#summary") == ["5,000 nodes · 32,500 of 40,000 cards free · 0 groups waiting"]
        assert len(await tab.each(".node")) < 500
        await tab.run("setInterval(() => scrollTo(0, document.body.scrollHeight), 100)")
        drawn = await tab.shows(".node", lambda names: "gpu-5000" in names and "gpu-1" not in names)
        assert len(drawn) < 500
        await tab.enter("#by", "rack", "change")
        await tab.shows("h3", lambda names: len(names) == 125)
        await tab.enter("#filter", "default/p3456", "input")
        await tab.shows(".node", lambda names: names == ["gpu-3457"])
