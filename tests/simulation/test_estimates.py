"""Start estimates, from files."""

import math
import time

import pytest

from extender import api
from extender.admission.status.estimates import to_tell
from extender.model.moments import rfc3339
from extender.model.placement import Estimate
from extender.simulation.estimates import Forecast
from tests.admission.simulation import Simulation
from tests.admission.time.test_backfill import closing, nodes, one
from tests.cli.running import as_yaml, muster
from tests.makers import group, pod, pool
from tests.planning import flatten
from tests.queues import queue

HOUR = 3600


def hours(*objects, **options):
    """Until each waiting group's estimated start."""
    now, groups = time.time(), api.plan(flatten(objects), **options).groups
    starts = {one.name: one.estimated_start for one in groups if one.unplaced}
    return {name: start and round((start.timestamp() - now) / HOUR, 1) for name, start in starts.items()}


def running(name, gpus, duration, ago, node="n0", **fields):
    made = one(name, gpus, duration, on=node, **fields)
    scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": rfc3339(time.time() - ago)}
    return made | {"status": {"phase": "Running", "conditions": [scheduled]}}


def test_each_starts_when_those_ahead_have_ended_or_in_a_gap():
    waiting = one("large", 8, "2h"), one("long", 4, "5h"), one("gap", 4, "1h")
    cluster = nodes(1), running("a", 4, "4h", HOUR), running("b", 4, "2h", HOUR)
    assert hours(cluster, waiting) == {"large": 3, "long": 5, "gap": 1}


def test_a_limit_is_waited_for_though_nodes_are_free():
    mine = {"namespace": "a"}
    cluster = nodes(2), queue("a", limit={"gpu": 8}), running("x", 8, "2h", 0, **mine)
    assert hours(cluster, one("y", 1, **mine)) == {"y": 2}


def test_a_counter_is_waited_for():
    seats = pool("seats", {"name": "s", "capacity": {"seats": 1}}, driver="x.io")
    claim = {"claims": "[{name: s, driver: x.io, each: {seats: 1}}]"}
    assert hours(nodes(1), seats, one("x", 0, "3h", claim), one("y", 0, "1h", claim)) == {"y": 3}


def test_maintenance_puts_a_start_off_until_it_is_over():
    node = closing("n0", time.time() + 3 * HOUR, time.time() + 6 * HOUR)
    assert hours(node, running("x", 8, "1h", 0), one("long", 4, "3h"), one("short", 4, "1h")) == {"long": 6, "short": 1}


@pytest.mark.parametrize("other", ["1h", None])
def test_there_is_none_behind_an_unknown_end_and_explain_names_the_pod(other):
    objects = nodes(1), running("a", 4, other, 0), running("b", 4, None, HOUR), one("g", 8)
    told = muster("explain", "g", "-", stdin=as_yaml(objects)).out
    assert (hours(objects), "pod default/b is in its way and has no known end" in told) == ({"g": None}, True)


def test_explain_gives_the_estimate():
    told = muster("explain", "g", "-", stdin=as_yaml(nodes(1), running("a", 8, "150m", 30), one("g", 8))).out
    assert "starts in 2h" in told.splitlines()[0]


@pytest.mark.parametrize(
    ("told", "found", "wanted"),
    [
        (None, 1021, 1025),
        (None, 5001, 5040),
        (5040, 5200, 5040),
        (5040, 5400, 5400),
        (995, 1003, 1005),
        (None, 1000, None),
    ],
)
def test_an_estimate_is_rounded_and_small_moves_are_not_told(told, found, wanted):
    assert to_tell(told and Estimate(told), Estimate(found), now=1000).start == wanted


def test_what_if_nodes_come_or_go():
    daemon = pod("daemon", cpu=60, on="n0")
    daemon["metadata"]["ownerReferences"] = [{"kind": "DaemonSet", "name": "d", "uid": "u", "controller": True}]
    objects = [*nodes(2), daemon, running("x", 8, "2h", 0), *group("g", size=2, gpus=8, cpu=4)]
    assert hours(objects) == {"g": 2}
    [grown] = api.plan(objects, add_nodes={"n0": 1}).groups
    assert {member.node for member in grown.members} == {"n1", "n0-new-1"}
    run = muster("plan", "-", "--without-node", "n0", "--add-nodes", "n1=0", "-o", "json", stdin=as_yaml(objects))
    assert run.groups["g"]["verdict"] == "never-fits"
    hungry = api.plan([*objects[:4], *group("g", size=2, cpu=5, gpus=8)], add_nodes={"n0": 3})
    assert not hungry.all_placed


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--without-node", "n00"], "there is no node n00"),
        (["--add-nodes", "n0"], "NAME=COUNT"),
        (["--add-nodes", "n0=-1"], "NAME=COUNT"),
        (["--add-nodes", "n0=1000000"], "at most 10,000"),
    ],
)
def test_a_what_if_that_makes_no_sense_is_refused(flags, words):
    run = muster("plan", "-", *flags, stdin=as_yaml(nodes(1)))
    assert (run.status, words in run.err) == (2, True)


@pytest.mark.parametrize("teams", ["a", "abc"])
def test_a_window_of_a_long_backlog_gives_the_first_starts_that_all_of_it_would(teams):
    waiting = [one(f"w{n}", 8, f"{60 + n}m", namespace=teams[n % len(teams)]) for n in range(60)]
    sim = Simulation(nodes(1), [queue(team) for team in teams], one("r", 8, "1h", on="n0"), waiting, usage_half_life=0)
    forecast = Forecast.of(sim.admission, sim.now)
    everyone = forecast.starts([key for line in forecast.lines.values() for key in line])
    first = dict(sorted(everyone.items(), key=lambda item: item[1].start)[:10])
    assert (len(everyone), forecast.first_starts(10)) == (60, first)


@pytest.mark.parametrize(
    ("durations", "start", "until"),
    [(["2h", "1h"], 3, 1), (["2h", None], 0.5, 0.5), (["1s", "2h"], None, 2), (["1s", None], None, math.inf)],
)
def test_estimates_hold_until_the_next_end_or_start_that_is_due(durations, start, until):
    sim = Simulation(nodes(1))
    sim.add([one(f"r{index}", 4, duration, on="n0") for index, duration in enumerate(durations)])
    sim.wait(10)
    forecast, estimate = Forecast.of(sim.admission, sim.now), Estimate(start and sim.now + start * HOUR)
    holds = forecast.holds_until([estimate], sim.cache.queue_tree)
    assert (holds - sim.now) / HOUR == pytest.approx(until, abs=0.01)
