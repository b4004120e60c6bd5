"""Hundreds of waiting pods must not slow down or displace the one whose turn it is."""

from extender.admission.effects import Milestone
from tests.admission.simulation import Simulation
from tests.makers import group, node, pod

FULL = "0/1 nodes are available: 1 Insufficient nvidia.com/gpu."


def backlog(count, nodes=1):
    sim = Simulation([(node(f"n{index}", gpus=1), pod(f"t{index}", gpus=1, on=f"n{index}")) for index in range(nodes)])
    sim.add([pod(f"w{index}", gpus=1) for index in range(count)])
    for index in range(count):
        sim.update(f"w{index}", refusal=FULL)
    sim.wait(10)
    return sim


def test_pods_that_never_reach_filter_do_not_make_the_one_behind_them_look_vetoed():
    sim = backlog(40)
    sim.delete("t0")
    for index in range(1, 40):
        sim.wait(0.2)
        sim.update(f"w{index}", refusal=f"{FULL} Again.")
    assert Milestone.VETOED not in sim.reports
    assert sim.schedule() == {"w0": "n0"}


def test_freed_room_that_the_first_in_line_takes_costs_the_rest_no_search():
    sim = backlog(40, nodes=2)
    before = sim.searches
    sim.delete("t0", "t1")
    assert (sim.searches, set(sim.nominated)) == (before + 2, {"w0", "w1"})
    sim.delete("w0")
    assert (sim.searches, set(sim.nominated)) == (before + 3, {"w1", "w2"})


def test_freed_room_that_the_first_in_line_cannot_use_goes_to_the_next():
    cluster = node("n0", gpus=1), node("n1", gpus=1), pod("t0", gpus=1, on="n0"), pod("t1", gpus=1, on="n1")
    sim = Simulation(cluster, group("pair", size=2, gpus=1), group("one", size=1, gpus=1))
    sim.delete("t0")
    assert sim.nominated == {"one-0": "n0"}


def test_a_plain_pod_keeps_kube_schedulers_own_reason_and_gets_musters_as_an_event():
    sim = backlog(3)
    assert (sim.marks, sim.pods["w0"].refusal) == ([], FULL)
    assert "there is room for none" in dict(sim.events)["w0"]


def test_reasons_that_kube_scheduler_overwrote_are_restored_a_few_at_a_time():
    sim = Simulation(node("n0"), group("g", size=100, gpus=1))
    sim.wait(10)
    reason, before = sim.pods["g-0"].refusal, len(sim.marks)
    for name in list(sim.pods):
        sim.update(name, refusal="0/1 nodes are available: 1 Insufficient nvidia.com/gpu.")
    sim.wait(1)
    assert 10 < len(sim.marks) - before < 30
    sim.wait(5)
    assert {one.refusal for one in sim.pods.values()} == {reason}
