"""The page in a real browser, on the real routes over an admission in virtual time."""

import asyncio
import os
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from extender.readers.pods import read_pod
from extender.server import page
from tests.admission.simulation import Simulation
from tests.makers import group, node, pod
from tests.page.browser import CHROMIUM, open_tab
from tests.page.clusters import engine_of, four_teams, racks, serving
from tests.queues import cards, queue, share
from tests.workloads import job, pods_of

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")

NAMES = "#queue .name"
FOCUS = "document.activeElement.querySelector('.name, b')?.textContent"


@pytest.fixture(scope="module")
async def tab(tmp_path_factory):
    async with open_tab(tmp_path_factory.mktemp("chromium")) as tab:
        yield tab


@pytest.fixture(autouse=True)
def always_fresh(monkeypatch):
    monkeypatch.setattr(page, "FRESH_SECONDS", 0)


@asynccontextmanager
async def showing(tab, sim, query="", **window):
    engine = engine_of(sim)
    async with serving(engine) as server:
        await tab.open(f"{server.make_url('/')}?{query}", **window)
        await tab.shows("#summary")
        yield engine
        await tab.open("about:blank")
    assert not tab.faults


def contains(text):
    return lambda texts: text in "".join(texts)


def a_queue_of(*names):
    """Behind a pod that fills the only node."""
    return Simulation(node("n", gpus=8), pod("old", gpus=8, on="n"), [group(name, size=1, gpus=8) for name in names])


async def test_the_overview_shows_the_queue_the_teams_the_nodes_and_the_timeline(tab):
    """With MUSTER_SCREENSHOT=docs/page.png, this takes the README's picture."""
    async with showing(tab, four_teams(), width=1400, height=1120):
        if path := os.environ.get("MUSTER_SCREENSHOT"):
            Path(path).write_bytes(await tab.screenshot())
        assert (await tab.each(NAMES))[:2] == ["language/long-context", "vision/video"]
        assert (await tab.each("#nodes h3"))[3].endswith("rack r4 6 nodes · 0 of 48 GPUs free · 16 unavailable")
        assert (await tab.each(".team .meters small"))[0] == "116 GPUs · 128 guaranteed · limit 176"
        _, _, (owed, borrowed, guarantee), *_ = await tab.each(".team .meter", "[...e.children].map(b => b.offsetLeft)")
        assert owed == 0 < borrowed == pytest.approx(guarantee, abs=2)

        async def edges(name):
            bars = f"#timeline a[href$='{name}'] i"
            return await tab.each(bars, "[e.classList[0], e.offsetLeft, e.offsetLeft + e.offsetWidth]")

        [(_, _, freed)], (_, (_, starts, _)) = await edges("distil"), await edges("video")
        assert starts == pytest.approx(freed, abs=2)
        assert [kind for kind, *_ in await edges("long-context")] == ["reserved", "expected"]
        assert "gpu-21, gpu-22" in await tab.each("#timeline .name")

        await tab.click("#teams a[href*=students]")
        await tab.shows(NAMES, lambda names: names == ["students/homework"])


async def test_the_view_is_in_the_url_and_survives_a_reload_and_going_back(tab):
    async with showing(tab, four_teams()):
        await tab.click("#views a[href*=nodes]")
        await tab.shows("#queue", lambda panels: not panels)
        await tab.choose("#by", "rack")
        await tab.choose("#sort", "free")
        await tab.search("vision")
        await tab.shows("#nodes h3", lambda names: [name[:7] for name in names] == ["rack r2", "rack r4"])
        await tab.click(".node")
        await tab.becomes("location.search", "?view=nodes&by=rack&sort=free&q=vision&node=gpu-10")

        await tab.reload()
        await tab.shows("#details", contains("vision/segmenter"))
        assert await tab.each("#filter, #by, #sort", "e.value") == ["vision", "rack", "free"]
        await tab.run("history.go(-2)")
        await tab.shows("#nodes h3", lambda names: len(names) == 4)
        assert await tab.each("#filter, #details", "e.value ?? e.hidden") == ["", True]


async def test_a_keyboard_reaches_the_shares_of_a_card_which_are_drawn_to_scale(tab):
    sim = Simulation(cards("n", 1), share("half", 0.5), share("fifth", 0.2))
    sim.schedule()
    async with showing(tab, sim, "view=nodes"):
        assert await tab.each(".node .card i", "e.offsetHeight / e.parentElement.offsetHeight") == [0.5, 0.2]
        for _ in range(20):
            if await tab.run("document.activeElement.matches('.node')"):
                break
            await tab.press("Tab")
        await tab.press("Enter")
        half, fifth = await tab.shows("#details .share")
        assert ("half pod 50%" in half, "fifth pod 20%" in fifth) == (True, True)
        assert await tab.run("document.activeElement.id") == "details"
        await tab.press("Escape")
        assert await tab.run(FOCUS) == "n"
        await tab.press("/")
        assert await tab.run("document.activeElement.id") == "filter"


async def test_rows_hold_still_under_the_pointer_and_keep_the_focus_when_they_move(tab):
    sim = a_queue_of("a", "b", "c")
    async with showing(tab, sim):
        await tab.run("document.querySelector('#queue li:last-child a').focus()")
        await tab.point_at("#queue li:last-child")
        sim.delete("a-0")
        sim.update("c-0", priority=1, preempts=False)
        await tab.shows(".group.gone")
        assert await tab.each(NAMES) == ["default/a", "default/b", "default/c"]
        assert await tab.each(".place") == ["", "2", "1"]
        await tab.point_at("h1")
        await tab.shows(NAMES, lambda names: names == ["default/c", "default/b"])
        assert await tab.run(FOCUS) == "default/c"


async def test_an_open_explanation_names_those_ahead_and_follows_the_queue(tab):
    sim = a_queue_of("first", "second")
    async with showing(tab, sim, "group=default/second"):
        [text] = await tab.shows("#explanation", contains("offered freed room firstdefault/first"))
        assert "once default/old has finished, unless the group ahead takes that room" in text
        sim.delete("first-0")
        await tab.shows("#explanation", lambda texts: "ahead" not in texts[0].lower() and "It would fit" in texts[0])
        sim.delete("second-0")
        await tab.shows("#details", contains("neither waiting nor running"))


async def test_a_link_finds_a_job_by_its_name_alone(tab):
    train = job("train", 2, gpus=8)
    async with showing(tab, Simulation(node("n", gpus=8), train, pods_of(train, 0, 1)), "group=default/train"):
        await tab.shows("#explanation", contains("2 x (8 nvidia.com/gpu)"))
        assert await tab.run("location.search") == "?group=Job:default/train"


async def test_memory_is_shown_in_few_digits(tab):
    held = pod("held", memory="20879104Ki", on="n")
    team = queue("default", limit={"memory": "1Ti"})
    sim = Simulation(node("n", memory="32863420Ki"), team, held, group("g", size=1, memory="16Gi"))
    async with showing(tab, sim, "view=teams&group=default/g"):
        await tab.shows("#teams", contains("19.9Gi memory · limit 1Ti"))
        [text] = await tab.shows("#explanation", contains("memory: needs 16Gi, 11.4Gi free, 4.5Gi short"))
        assert "19.9Gi memory on n" in text
        await tab.run("location.search = 'node=n'")
        await tab.shows("#details", contains("19.9Gi of 31.3Gi"))


async def test_a_lone_pod_and_a_group_of_one_name_are_told_apart(tab):
    sim = Simulation(node("n", gpus=8), group("x", size=2, gpus=8), pod("x", gpus=9), plan_every_pod=True)
    async with showing(tab, sim):
        assert await tab.each(NAMES) == ["default/x", "default/x pod"]
        await tab.click("#queue li:last-child a")
        await tab.shows("#explanation", contains("1 x (9 nvidia.com/gpu)"))
        await tab.click("#queue li:first-child a")
        await tab.shows("#explanation", contains("2 x (8 nvidia.com/gpu)"))


async def test_no_two_named_holders_have_one_colour_and_a_chosen_one_stands_out(tab):
    held = [pod(f"p{n}", gpus=8 if n <= 12 else 1, on=f"gpu-{n}") for n in range(1, 21)]
    async with showing(tab, Simulation(racks(1, 20), held), "view=nodes&group=pod:default/p20"):
        colours = await tab.each(".node .card:first-child i", "getComputedStyle(e).backgroundColor")
        assert len(set(colours[:13])) == 13
        assert set(colours[12:]) == {colours[12]}
        assert "8 others" in await tab.each("#legend > span")
        assert await tab.each(".concerned b") == ["gpu-20"]


async def test_the_page_says_when_it_is_not_up_to_date(tab):
    async def lost():
        return "Muster has lost the API server (no answer)."

    async with showing(tab, a_queue_of("a")) as engine:
        engine.contact = SimpleNamespace(trouble=lost)
        await tab.shows("#trouble", contains("Not up to date: Muster has lost the API server"))
        engine.contact = SimpleNamespace(trouble=(thawed := asyncio.Event()).wait)
        await tab.shows("#trouble", contains("Muster does not answer"))
        engine.ready = False
        await tab.shows("#trouble", contains("this Muster stands by"))
        assert await tab.each(NAMES) == ["default/a"]
        engine.ready, engine.contact = True, engine_of(Simulation()).contact
        thawed.set()
        await tab.shows("#trouble", lambda texts: texts == [""])


async def test_nothing_is_wider_than_a_phone_and_long_names_can_be_read(tab):
    long = "x" * 63
    machines = [cards(f"{long}.{long}{n}", **{"topology.kubernetes.io/zone": long}) for n in range(2)]
    running = pod(long, gpus=8, on=f"{long}.{long}0", namespace=long, marks={"duration": "1h"})
    sim = Simulation(machines, queue(long, limit={"gpu": 64}), running, group(long, size=2, gpus=8, namespace=long))
    too_wide = "[document.documentElement, details].filter(e => e.scrollWidth > e.clientWidth).length"
    async with showing(tab, sim, width=360, height=700):
        assert await tab.run(too_wide) == 0
        for opener, name, part in (".node", f"{long}.{long}0", ".share"), (".group", f"{long}/{long}", ".points"):
            await tab.click(opener)
            await tab.shows(f"#details {part}")
            assert await tab.each("#details h2") == [name]
            assert await tab.run(too_wide) == 0
            await tab.click(".close")
            await tab.becomes("document.activeElement.className.split(' ')[0]", opener[1:])


async def test_names_and_annotations_stay_text(tab):
    markup = "<b id=injected>bold<br>"
    nodes = [node(f"n{index}", gpus=1, zone=markup, labels={markup: str(index // 2)}) for index in range(3)]
    held = pod("held", gpus=1, on="n0", group=markup + "1", size=1)
    waiting = group(markup + "2?&#/..", size=3, gpus=1), pod("bad", marks={"objective": markup})
    async with showing(tab, Simulation(nodes, held, waiting)):
        await tab.click(".group")
        await tab.shows("#explanation", contains(markup + "1"))
        for selector in ("#nodes h3", "#legend", ".node", NAMES, ".reason", "#by", "#timeline", "#details h2"):
            assert markup in "".join(await tab.each(selector)), selector
        await tab.run(f"location.search = new URLSearchParams({{team: {markup!r}, node: {markup!r}}})")
        await tab.shows("#team", contains(markup))
        assert await tab.each("#details h2") == [markup]
        assert await tab.each("#injected") == []


async def test_of_5000_nodes_and_10000_groups_one_page_is_drawn_and_any_can_be_found(tab):
    sim = Simulation(racks(125, 40), [pod(f"p{n}", gpus=3, on=f"gpu-{n}") for n in range(1, 5000, 10)])
    like = read_pod(pod("any", gpus=9, group="any", size=1))
    for n in range(1, 10001):
        marking = replace(like.marking, group=f"g{n}")
        sim.store(replace(like, uid=f"u{n}", name=f"worker-{n}", marking=marking, created=sim.now))
    sim.admission.step(sim.now)
    async with showing(tab, sim, "view=queue"):
        assert await tab.each("#summary b") == ["40,000", "5,000", "500", "10,000"]
        await tab.click("[aria-label='Last page']")
        assert len(await tab.shows(".place", lambda places: places[-1] == "10,000")) == 50
        await tab.search("worker-987")
        await tab.shows(NAMES, lambda names: len(names) == 11)
        await tab.click("#exact")
        await tab.shows(".place", lambda places: places == ["987"])

        await tab.click("#views a[href*=nodes]")
        await tab.search("p4991")
        await tab.shows(".node b", lambda names: names == ["gpu-4991"])
        await tab.search("a")
        await tab.shows(".node", lambda tiles: len(tiles) == 240)
