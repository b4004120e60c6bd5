"""Who gets room reserved, where and for how long, and who may borrow it."""

from dataclasses import replace

import pytest

from extender.admission.planning.job import Job
from extender.model.moments import rfc3339
from extender.model.queue import Order
from tests.admission.simulation import Simulation
from tests.makers import HOST, group, node, pod
from tests.queues import queue
from tests.workloads import job, pods_of, replicated


def nodes(count, prefix="n", **fields):
    return [node(f"{prefix}{index}", gpus=8, **fields) for index in range(count)]


def one(name, gpus, duration=None, marks=None, **fields):
    return pod(name, group=name, size=1, gpus=gpus, marks={"duration": duration, **(marks or {})}, **fields)


def waiting_behind(*running, count=1, **settings):
    """The group g needs a whole node, and has room reserved."""
    sim = Simulation(nodes(count), running, reserve_after=10, **settings)
    sim.schedule()
    sim.add(one("g", 8))
    sim.wait(11)
    return sim


def reserved(sim):
    waiting = sim.admission.queue.reservations.waiting
    return {group.key.name: {tenant.node for tenant in room.tenants} for group, room in waiting.items()}


def reason(sim, name):
    sim.wait(10)
    return sim.pods[name].refusal


def closing(name, begins, until=None):
    times = {"from": begins, "until": until}
    made = node(name, gpus=8)
    made["metadata"]["annotations"] = {f"muster.sched/unavailable-{k}": rfc3339(t) for k, t in times.items() if t}
    return made


def test_room_is_reserved_where_it_is_free_soonest_and_not_where_least_must_leave():
    sim = waiting_behind(one("little", 1, "9h", on="n0"), one("much", 7, "1h", on="n1"), count=2)
    assert reserved(sim) == {"g": {"n1"}}


def test_a_group_that_is_kept_out_is_told_for_whom_and_which_duration_would_do():
    sim = waiting_behind(one("a", 4, "1h"))
    sim.add(one("long", 4, "2h"))
    told = reason(sim, "long")
    assert "reserved for group g in namespace default" in told
    sim.add(one("short", 4, told.partition("duration of ")[2].split()[0]))
    assert set(sim.schedule()) == {"a", "short"}


@pytest.mark.parametrize(("size", "named"), [(1, "g5"), (2, "g4"), (4, "g2"), (5, "g1"), (6, None)])
def test_among_many_reservations_it_is_told_of_the_first_needed_of_the_fewest_that_would_do(size, named):
    sim, hours = Simulation(reserve_after=10), range(1, 6)
    sim.add([[node(f"n{h}", gpus=8, labels={"pool": f"p{h}"}), one(f"a{h}", 4, f"{h}h", on=f"n{h}")] for h in hours])
    sim.add([one(f"g{h}", 8, nodeSelector={"pool": f"p{h}"}) for h in hours])
    sim.wait(11)
    sim.add(group("long", size=size, gpus=4, marks={"duration": "9h"}))
    assert reason(sim, "long-0").partition("reserved for group ")[2][:2] == (named or "")


def test_a_jobs_own_deadline_lets_it_borrow():
    sim = waiting_behind(one("a", 4, "5h"))
    brief = job("brief", 1, gpus=4, spec={"activeDeadlineSeconds": 600})
    sim.add(brief, pods_of(brief, 0))
    sim.filter("brief-0")
    assert sim.bind("brief-0", "n0") == ""


def test_what_the_keeper_will_not_need_is_lent_for_any_length():
    sim = Simulation(nodes(1), one("a", 4, "1h"), reserve_after=10)
    sim.schedule()
    sim.add(one("g", 6))
    sim.wait(11)
    sim.add(one("three", 3), one("two", 2), one("more", 1))
    assert set(sim.schedule()) == {"a", "two"}


def test_a_preemptible_group_borrows_and_goes_when_the_keeper_is_ready():
    sim = waiting_behind(one("a", 4, "1h"))
    sim.add(one("filler", 4, marks={"preemptible": "true"}))
    assert set(sim.schedule()) == {"a", "filler"}
    sim.wait(600)
    assert sim.evicted == []
    sim.finish("a")
    sim.wait(1)
    sim.delete(*sim.evicted)
    assert set(sim.schedule()) == {"g"}


def test_an_overrun_runs_on_until_its_eviction_starts_somebody():
    sim = Simulation(nodes(1), one("late", 4, "1m"), one("other", 4, "2h"), reserve_after=10)
    sim.schedule()
    sim.add(one("g", 8))
    sim.wait(3600)
    assert sim.evicted == []
    sim.finish("other")
    sim.wait(1)
    assert sim.evicted == ["late"]


def test_an_overrun_is_taken_back_though_nothing_else_happens_and_after_a_crash():
    sim = waiting_behind(one("late", 4, "10m"))
    sim.crash()
    sim.wait(580)
    assert sim.evicted == []
    sim.wait(15)
    assert sim.evicted == ["late"]


def test_no_room_is_reserved_behind_a_pod_that_never_ends():
    web = replicated("ReplicaSet", "web", 1, gpus=1, on="n0")
    sim = Simulation(nodes(4), web, pods_of(web, 0), group("all", size=4, gpus=8), reserve_after=10)
    sim.wait(60)
    assert "pod default/web-0 on n0 never ends" in reason(sim, "all-0")
    sim.add(one("small", 8))
    assert (reserved(sim), "small" in sim.schedule()) == ({}, True)


def test_a_group_that_is_stuck_in_one_pool_does_not_let_one_starve_in_another():
    a, b = ({"nodeSelector": {"pool": pool}} for pool in "ab")
    cluster = nodes(1, "a", labels={"pool": "a"}), nodes(1, "b", labels={"pool": "b"})
    sim = Simulation(cluster, one("x", 1, **a), one("y", 1, **b), reserve_after=10)
    sim.schedule()
    sim.add(one("old", 8, **a), one("g", 8, **b))
    sim.wait(11)
    assert reserved(sim) == {"old": {"a0"}, "g": {"b0"}}


def test_a_group_over_its_limit_holds_up_nobody():
    sim = Simulation(nodes(1), queue("a", limit={"gpu": 4}), one("x", 4, namespace="a"), reserve_after=10)
    sim.schedule()
    sim.add(one("over", 4, namespace="a"), one("g", 8))
    sim.wait(11)
    assert reserved(sim) == {"g": {"n0"}}


def test_behind_unknown_ends_room_moves_and_is_let_go_and_each_try_is_twice_as_long():
    sim = waiting_behind(one("x", 1, on="n0"), one("y", 2, on="n1"), count=2, keep_for=100)
    seen = []
    for _ in range(40):
        sim.wait(10)
        seen.append("".join(reserved(sim).get("g", "-")))
    assert seen == ["n0"] * 9 + ["n1"] * 20 + ["n0"] * 11

    sim, seen = waiting_behind(one("x", 1), keep_for=100), []
    for _ in range(40):
        sim.wait(10)
        seen.append(bool(reserved(sim)))
    assert seen == [True] * 9 + [False] * 10 + [True] * 20 + [False]


def test_a_node_before_maintenance_takes_only_groups_that_end_in_time():
    sim = Simulation(closing("n", 4600, 9000), one("short", 1, "59m"), one("long", 1, "61m"), one("open", 1))
    assert set(sim.schedule()) == {"short"}
    assert "maintenance" in reason(sim, "long")
    sim.finish("short")
    sim.wait(9000 - sim.now - 1)
    assert sim.schedule() == {}
    sim.wait(2)
    assert set(sim.schedule()) == {"long", "open"}


def test_a_pod_that_passes_through_keeps_off_a_closing_node_until_the_annotation_goes():
    sim = Simulation(closing("n", 4600), pod("lone", gpus=1))
    assert sim.filter("lone").passed == []
    sim.add(node("n", gpus=8))
    assert sim.filter("lone").passed == ["n"]


def test_short_first_lets_a_short_group_pass_only_those_that_came_a_little_earlier():
    sim = Simulation(nodes(1), one("x", 8), order=Order.SHORT_FIRST, reserve_after=1e9)
    sim.schedule()
    for name, duration, pause in ("4h", "4h", 1800), ("none", None, 0), ("1h", "1h", 1800), ("1m", "1m", 0):
        sim.add(one(name, 8, duration))
        sim.wait(pause)
    order = []
    while running := list(sim.schedule()):
        order += running
        sim.finish(*running)
    assert order == ["x", "1h", "4h", "1m", "none"]


@pytest.mark.parametrize(
    ("blocker", "settings"),
    [
        (one("x", 1, "30d", {"preemptible": "true"}), {}),
        (one("x", 1, "1s", priority=10), {}),
        (one("x", 1, "1s"), {"preempt": False}),
        ([queue("default", guaranteed={"gpu": 1}), one("x", 1, "1s", {"preemptible": "false"})], {}),
    ],
)
def test_no_room_is_reserved_behind_a_pod_that_will_not_be_evicted(blocker, settings):
    sim = Simulation(nodes(2), blocker, one("y", 8, "1h"), reserve_after=10, **settings)
    where = sim.schedule()
    sim.wait(5)
    sim.add(one("g", 8))
    sim.wait(11)
    assert (reserved(sim), sim.evicted) == ({"g": {where["y"]}}, [])


def lasts(sim, name, seconds):
    marking = sim.pods[name].marking
    terms = replace(marking.terms, sharing=marking.terms.sharing._replace(duration=seconds))
    sim.update(name, marking=replace(marking, terms=terms))


def test_editing_a_running_groups_duration_moves_the_gap():
    sim = waiting_behind(one("a", 4, "10h"))
    lasts(sim, "a", 3600)
    sim.add(one("b", 4, "5h"))
    assert set(sim.schedule()) == {"a"}
    lasts(sim, "a", 36000)
    assert set(sim.schedule()) == {"a", "b"}


def test_a_group_in_a_gap_is_held_to_the_duration_that_got_it_there():
    sim = waiting_behind(one("a", 4, "1h"))
    sim.add(one("b", 4, "10m"))
    sim.schedule()
    lasts(sim, "b", 864000)
    sim.wait(3580)
    sim.finish("a")
    sim.wait(1)
    assert sim.evicted == ["b"]


def test_a_long_deadline_does_not_get_round_the_queues_longest_duration():
    sim = waiting_behind(queue("default", maxDuration="1h"), one("a", 4, activeDeadlineSeconds=10**6))
    sim.wait(3600)
    assert sim.evicted == ["a"]


@pytest.mark.parametrize(("guaranteed", "borrows"), [({}, True), ({"gpu": 4}, False)])
def test_a_group_that_cannot_be_evicted_borrows_only_by_a_deadline(guaranteed, borrows):
    sim = waiting_behind(queue("default", guaranteed=guaranteed), one("a", 4, "1h"))
    sim.add(one("b", 4, "10m", {"preemptible": "false"}))
    assert ("b" in sim.schedule(), "activeDeadlineSeconds of" in reason(sim, "b")) == (borrows, not borrows)


def test_a_time_of_maintenance_that_cannot_be_read_closes_the_node_and_is_named():
    typo, later = closing("n0", 4600), closing("n1", 10**9, 10**9 + 1)
    typo["metadata"]["annotations"]["muster.sched/unavailable-from"] = "tomorrow"
    later["metadata"]["annotations"]["muster.sched/unavailable-until"] = "noon"
    sim = Simulation(typo, later, one("a", 8, "1h"), one("b", 8, "1h"))
    assert (sim.schedule(), "unavailable-from that cannot be read" in reason(sim, "b")) == ({"a": "n1"}, True)


def test_a_stream_of_early_ends_has_the_group_with_reserved_room_searched_for_only_now_and_then():
    sim = waiting_behind(one("a", 4, "1h", on="n0"), one("b", 8, "5h", on="n1"), count=2)
    sim.add([one(f"behind{index}", 8) for index in range(5)])
    sim.takes, before = lambda work: 0.01 * isinstance(work, Job), sim.searches
    for _ in range(100):
        sim.add(pod("passing", cpu=1, on="n0", marks={"duration": "1m"}))
        sim.wait(0.01)
        sim.delete("passing")
        sim.wait(0.01)
    assert 10 < sim.searches - before < 30
    sim.delete("a")
    sim.wait(0.2)
    assert "g" in sim.schedule()


def test_room_that_comes_free_beside_reserved_room_is_offered_though_the_node_seemed_to_have_enough():
    sim = Simulation(
        node("n0", gpus=8, cpu=10), one("a", 4, cpu=1, on="n0"), pod("b", cpu=3, on="n0"), reserve_after=10
    )
    sim.add(one("g", 8, cpu=4))
    sim.wait(11)
    sim.add(one("small", 0, cpu=4))
    assert "small" not in sim.schedule()
    sim.delete("b")
    assert "small" in sim.schedule()


@pytest.mark.parametrize("in_a_group", [True, False])
def test_reserved_room_is_not_lent_while_its_group_rests_after_an_early_end(in_a_group):
    sim = waiting_behind(one("a", 4, "1h", on="n0"), one("b", 4, "5h", on="n0"))
    sim.takes = lambda work: 0.05 * isinstance(work, Job)
    sim.add(pod("passing", cpu=1, on="n0", marks={"duration": "1m"}))
    sim.wait(2)
    sim.delete("passing")
    sim.wait(0.1)
    sim.delete("b")
    sim.add(one("late", 4, "4h") if in_a_group else pod("late", gpus=4, marks={"duration": "4h"}))
    assert in_a_group or not sim.filter("late", ["n0"]).passed
    sim.wait(5)
    assert "late" not in sim.schedule()
    sim.delete("a")
    sim.wait(2)
    assert "g" in sim.schedule()


def test_groups_with_reserved_room_do_not_end_each_others_rests():
    def waits(name, on):
        return one(name, 8, nodeSelector={HOST: on}, marks={"queue": name})

    running = one("a", 4, "1h", on="n0"), one("b", 4, "1h", on="n1")
    sim = Simulation(nodes(2), running, [queue(name, namespaces=["default"]) for name in "gh"], reserve_after=10)
    sim.add(waits("g", "n0"), waits("h", "n1"))
    sim.wait(11)
    assert reserved(sim) == {"g": {"n0"}, "h": {"n1"}}
    sim.takes, before = lambda work: 0.03 * isinstance(work, Job), sim.searches
    for _ in range(200):
        sim.add(pod("passing", cpu=1, on="n0", marks={"duration": "1m"}), settle=False)
        sim.wait(0.01)
        sim.delete("passing")
        sim.wait(0.01)
    assert 10 < sim.searches - before < 50
    sim.delete("a")
    sim.delete("b")
    sim.wait(1)
    assert sim.schedule() == {"g": "n0", "h": "n1"}
