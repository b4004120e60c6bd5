"""A victim goes whole or loses only spare members, and it comes back whole."""

from dataclasses import replace

import pytest

from extender.admission.effects import Evict, Pardon, Resume
from extender.exports.evictions import eviction_annotation
from extender.model.eviction import Eviction
from extender.model.pod import Phase
from extender.readers.evictions import read_eviction
from extender.readers.ranks import read_rank
from tests.admission.eviction.makers import budget, evicted, indexed, nodes, running, urgent
from tests.admission.simulation import Simulation
from tests.makers import HOST, group, node, pod
from tests.workloads import (
    VOLCANO,
    VOLCANO_GROUP,
    job,
    job_set,
    job_set_labels,
    marked,
    owned_by,
    pod_group,
    pods_of,
    replicated,
)

RECORD = Eviction(1000.0, 900.0, "Preempted", "Preempted by somebody.")
KUEUE = {"labels": {"kueue.x-k8s.io/queue-name": "q"}}


def started(*objects, **settings):
    sim = Simulation(objects, **settings)
    sim.schedule()
    sim.wait(10)
    return sim


def waiting(sim):
    return sorted(name for name, one in sim.pods.items() if one.pending and not one.nominated)


def test_the_next_leader_finishes_an_eviction_that_is_recorded_on_any_member():
    sim = Simulation(nodes(3), running("v", ["n0", "n1", "n2"], gpus=8), running("w", ["n0"]))
    sim.update("v-1", eviction=RECORD)
    sim.crash()
    sim.wait(2)
    assert sorted(sim.evicted) == ["v-0", "v-1", "v-2"]


def test_a_record_that_is_taken_back_evicts_nobody():
    sim = Simulation(nodes(2), running("v", ["n0", "n1"], gpus=8))
    sim.update("v-1", eviction=RECORD)
    sim.update("v-1", eviction=None)
    sim.add(pod("v-2", group="v", size=2))
    sim.wait(60)
    assert (sim.evicted, list(sim.nominated)) == ([], ["v-2"])


def test_a_copy_of_a_victim_or_a_record_of_a_later_version_is_not_evicted():
    annotations = eviction_annotation("one", RECORD)
    later = {key: text.replace('"version":1', '"version":2') for key, text in annotations.items()}
    assert read_eviction({"uid": "one", "annotations": annotations}) == RECORD
    assert read_eviction({"uid": "other", "annotations": annotations}) is None
    assert read_eviction({"uid": "one", "annotations": later}) is None


def test_members_that_are_refused_are_asked_for_again_and_at_last_left_alone():
    sim = Simulation(nodes(2), running("v", ["n0", "n1"], gpus=8))
    sim.refuse_eviction = {"v-1"}
    sim.update("v-1", eviction=RECORD)
    sim.update("v-0", eviction=RECORD, deleting=True)
    sim.delete("v-0")
    sim.add(pod("v-2", group="v", size=2, gpus=8))
    sim.wait(100)
    assert (len(sim.orders) > 10, waiting(sim)) == (True, ["v-2"])
    sim.wait(30)
    assert (type(sim.orders[-1]), waiting(sim)) == (Pardon, [])


def test_a_preemptor_chooses_again_once_evictions_that_stayed_in_doubt_are_given_up():
    sim = Simulation(nodes(2), running("v", ["n0"], gpus=8), running("w", ["n1", "n1"], gpus=4))
    written = sim.written
    sim.written = lambda pod: None if pod.name == "v-0" else written(pod)  # neither refused nor carried out
    sim.add(urgent(gpus=8))
    sim.wait(100)
    assert sim.evicted == []
    sim.wait(60)
    assert sim.evicted == ["w-0", "w-1"]


@pytest.mark.parametrize("crash", [False, True])
def test_replacements_start_nothing_while_old_members_end_and_then_need_a_quorum(crash):
    owner = replicated("StatefulSet", "v", 3, size=3, gpus=1, spec={"podManagementPolicy": "Parallel"})
    sim = started(nodes(1, gpus=3), owner, pods_of(owner, 0, 1, 2))
    sim.add(node("spare", gpus=1))
    sim.add(urgent(gpus=3), pods_of(owner, 3, 4, 5))
    if crash:
        sim.crash()
    sim.wait(5)
    assert (len(sim.evicted), sim.nominated) == (3, {})
    assert ("v-3", "group v was evicted, and waits until its old members have ended.") in sim.events
    sim.delete(*sim.evicted)
    assert set(sim.schedule()) == {"g-0"}
    sim.delete("g-0")
    assert set(sim.schedule()) == {"v-3", "v-4", "v-5"}


def test_an_evicted_group_keeps_its_place_by_age():
    owner = job("v", 2, gpus=4)
    sim = started(nodes(1), owner, pods_of(owner, 0, 1))
    sim.add(group("younger", size=1, gpus=8))
    sim.wait(10)
    sim.add(urgent(gpus=8))
    sim.delete(*sim.evicted)
    sim.schedule()
    sim.add(pods_of(owner, 2, 3))
    sim.delete("g-0")
    assert set(sim.schedule()) == {"v-2", "v-3"}


def test_a_member_that_exits_0_as_it_is_evicted_has_not_succeeded():
    owner = job("v", 4, 4, gpus=2)
    sim = started(nodes(1), owner, pods_of(owner, 0, 1, 2, 3))
    sim.add(urgent(gpus=2), pods_of(owner, 4, 5, 6, 7))
    sim.wait(2)
    sim.update("v-0", phase=Phase.SUCCEEDED, finished=sim.now, deleting=False)
    sim.delete("v-1", "v-2", "v-3")
    sim.crash()
    assert set(sim.schedule()) == {"g-0"}


def resumed(owner, **status):
    condition = {"type": "Suspended", "status": "False", "lastTransitionTime": "1970-01-01T00:16:40Z"}
    return owner | {"status": {"conditions": [condition], **status}}


@pytest.mark.parametrize(
    ("owner", "pods", "quorum"),
    [
        (resumed(job("v", 4, 4, gpus=1), succeeded=1), 3, 3),
        (resumed(job("v", 4, 12, gpus=1), succeeded=4), 4, 4),
        (resumed(job("v", 4, 4, gpus=1, spec={"backoffLimitPerIndex": 1}), failed=1), 4, 4),
        (resumed(job("v", 5, 5, gpus=1, spec={"backoffLimitPerIndex": 0}), failed=2, failedIndexes="1-2"), 3, 3),
    ],
    ids=["one had succeeded", "a later wave", "one had failed", "two have failed for good"],
)
def test_a_job_that_was_suspended_needs_all_that_it_has_left(owner, pods, quorum):
    sim = Simulation(nodes(quorum - 1, gpus=1), owner, pods_of(owner, *range(pods)))
    assert sim.nominated == {}
    sim.add(node("last", gpus=1))
    assert len(sim.nominated) == quorum


def test_each_job_of_a_group_counts_its_own_completions():
    a, b = resumed(job("a", 2, 10, gpus=1, group="v"), succeeded=8), resumed(job("b", 2, 2, gpus=1, group="v"))
    assert Simulation(nodes(3, gpus=1), a, b, pods_of(a, 0, 1), pods_of(b, 0, 1)).nominated == {}


def test_the_next_leader_records_an_eviction_on_its_job():
    owner = job("v", 1, gpus=4)
    sim = started(nodes(1), owner, pods_of(owner, 0))
    sim.update("v-0", eviction=RECORD)
    sim.crash()
    sim.wait(2)
    assert [one.record for one in sim.orders[0].owners] == [RECORD]


def test_once_a_member_has_succeeded_since_then_it_needs_no_quorum():
    owner = resumed(job("v", 2, 4, gpus=1))
    sim = started(nodes(2, gpus=1), owner, pods_of(owner, 0, 1))
    sim.finish("v-0", "v-1")
    sim.add(pods_of(owner, 2))
    assert list(sim.nominated) == ["v-2"]


def set_of_two(attempt=0):
    jobs = [
        job(name, 1, gpus=4, labels=job_set_labels("s", name) | {"jobset.sigs.k8s.io/restart-attempt": str(attempt)})
        for name in "ab"
    ]
    whole = job_set("s", *((one, 1) for one in jobs))
    return whole, [one | {"metadata": one["metadata"] | owned_by(whole)} for one in jobs]


def test_a_job_sets_old_pods_do_not_count_for_its_next_attempt():
    whole, (a, b) = set_of_two()
    sim = started(nodes(2), whole, a, b, pods_of(a, 0), pods_of(b, 0))
    sim.delete("a-0")
    _, (a, b) = set_of_two(attempt=1)
    sim.add(pods_of(a, 1))
    assert sim.nominated == {}
    sim.add(pods_of(b, 1))
    assert set(sim.nominated) == {"a-1", "b-1"}


def suspends(sim):
    [order] = sim.orders
    return {str(owner.ref): bool(owner.record and owner.record.suspended) for owner in order.owners}


@pytest.mark.parametrize(
    ("fields", "suspended"),
    [
        ({}, True),
        ({"metadata": owned_by({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "c"}})}, True),
        ({"metadata": KUEUE}, False),
        ({"spec": {"managedBy": "kueue.x-k8s.io/multikueue"}}, False),
        ({"metadata": owned_by({"apiVersion": "ray.io/v1", "kind": "RayJob", "metadata": {"name": "r"}})}, False),
        ({"size": 1, "group": "v"}, False),
    ],
    ids=["plain", "of a CronJob", "Kueue's", "managed by another", "an operator's", "loses a spare"],
)
def test_a_whole_job_is_suspended_unless_another_looks_after_that(fields, suspended):
    owner = job("v", 2, gpus=4, **fields)
    sim = started(nodes(1), owner, pods_of(owner, 0, 1))
    sim.add(urgent(gpus=4))
    assert suspends(sim) == {"Job v": suspended}
    assert all(sim.orders[0].records[sim.pods[name].uid].untracked for name in sim.evicted)


def test_a_job_set_is_suspended_in_place_of_its_jobs():
    whole, (a, b) = set_of_two()
    sim = started(nodes(1), whole, a, b, pods_of(a, 0), pods_of(b, 0))
    sim.add(urgent(gpus=4))
    assert (suspends(sim), sum(sim.orders[0].lost.values())) == ({"JobSet s": True}, 8 * 10)


def test_only_a_job_that_muster_suspended_is_resumed_and_only_once_no_pod_of_it_runs():
    owner = job("v", 1, gpus=4, metadata={"uid": "u"})
    sim = started(nodes(1), owner, pods_of(owner, 0), job("theirs", 1, spec={"suspend": True}))
    sim.update("v-0", eviction=RECORD)
    marks = {"uid": "u", "annotations": eviction_annotation("u", replace(RECORD, suspended=True))}
    sim.add(job("v", 1, gpus=4, spec={"suspend": True}, metadata=marks))
    sim.crash()
    assert sim.orders == []
    sim.wait(1.5)
    assert [type(order) for order in sim.orders] == [Evict, Resume]
    assert sim.orders[1].ref.name == "v"


@pytest.mark.parametrize(("count", "per_node"), [(6, 1), (6, 2), (6, 6), (40, 1), (40, 2), (40, 8)])
def test_an_elastic_job_loses_its_highest_ranks(count, per_node):
    owner = job("v", count, count, group="v", size=2, gpus=1)
    sim = started(nodes(count // per_node, gpus=per_node), owner, indexed(owner, *reversed(range(count))))
    sim.add(urgent(2, gpus=1))
    assert set(sim.evicted) == {f"v-{count - 2}", f"v-{count - 1}"}


def test_an_elastic_job_goes_whole_rather_than_lose_rank_0_alone():
    owner = job("v", 3, 3, group="v", size=2, gpus=1)
    sim = started(nodes(3, gpus=1), owner, indexed(owner, 0, 1, 2))
    sim.add(urgent(gpus=1, nodeSelector={HOST: sim.bound["v-0"]}))
    assert len(sim.evicted) == 3


@pytest.mark.parametrize(
    "in_order",
    [
        [{"apps.kubernetes.io/pod-index": index} for index in ("2", "10")],
        [
            {"training.kubeflow.org/replica-index": "0", "training.kubeflow.org/replica-type": t}
            for t in ("master", "worker")
        ],
        [{"leaderworkerset.sigs.k8s.io/worker-index": w, "apps.kubernetes.io/pod-index": p} for w, p in ("07", "11")],
        [
            {"jobset.sigs.k8s.io/job-global-index": j, "batch.kubernetes.io/job-completion-index": i}
            for j, i in ("09", "10")
        ],
    ],
)
def test_ranks_are_read_from_each_operators_labels(in_order):
    first, second = (read_rank({"labels": labels}) for labels in in_order)
    assert first < second


@pytest.mark.parametrize("crash", [False, True])
def test_a_job_that_has_grown_loses_a_member_that_it_gained_and_is_not_half_bound_for_that(crash):
    owner = job("v", 2, gpus=1)
    sim = started(nodes(4, gpus=1), owner, pods_of(owner, 0, 1), evict_half_bound_after=5)
    sim.add(job("v", 5, gpus=1), pods_of(owner, 2, 3, 4))
    assert len(sim.schedule()) == 4
    if crash:
        sim.crash()
    sim.add(urgent(gpus=1))
    sim.delete(*sim.evicted)
    sim.schedule()
    sim.wait(60)
    assert sim.evicted in (["v-2"], ["v-3"])


def test_a_task_keeps_its_minimum():
    roles = {"ps": "n0", "worker": "n1", "extra": "n2"}
    members = [
        marked(role, {VOLCANO_GROUP: "v", "volcano.sh/task-spec": role}, gpus=8, on=on) for role, on in roles.items()
    ]
    cluster = nodes(3), pod_group(VOLCANO, "v", minMember=2, minTaskMember={"ps": 1}), members
    assert len(evicted(cluster, urgent(gpus=8, nodeSelector={HOST: "n0"}))) == 3


def short_of_a_node(*others, spare_rack=2, **settings):
    marks = {"topology-required": "rack", **settings.pop("marks", {})}
    owner = job("v", 2, 2, gpus=8, marks=marks, metadata=settings.pop("metadata", None))
    racks = [node(f"{rack}{i}", gpus=8, labels={"rack": rack}) for rack in "ab" for i in range(2)]
    sim = started(racks[:2], owner, pods_of(owner, 0, 1), **settings)
    sim.cache.set_node(sim.bound["v-1"], None)
    sim.delete("v-1")
    sim.add(pods_of(owner, 2), racks[2 : 2 + spare_rack], others)
    return sim, owner, racks


@pytest.mark.parametrize(
    "how",
    [
        {"marks": {"restart-after": "1m"}},
        {"metadata": {"annotations": {"muster.sched/restart-after": "60s"}}},
        {"restart_after": 60},
    ],
    ids=["on the pod", "on the Job", "by the flag"],
)
def test_a_group_that_runs_short_is_restarted_where_it_fits_whole_and_that_room_waits_for_it(how):
    sim, owner, _ = short_of_a_node(**how)
    sim.wait(59)
    assert sim.evicted == []
    sim.wait(2)
    assert (sim.evicted, sim.orders[0].kind) == (["v-0"], "Restarted")
    sim.delete("v-0", "v-2")
    sim.add(group("other", size=2, gpus=8))
    sim.add(pods_of(owner, 3, 4))
    assert sorted(sim.schedule().items()) == [("v-3", "b0"), ("v-4", "b1")]


@pytest.mark.parametrize(
    "settings",
    [{}, {"restart_after": 60, "marks": {"restart-after": "never"}}, {"restart_after": 60, "spare_rack": 1}],
    ids=["not asked for", "opted out", "fits nowhere"],
)
def test_it_is_not_restarted(settings):
    sim, _, _ = short_of_a_node(**settings)
    sim.wait(600)
    assert sim.evicted == []


def test_it_is_restarted_as_soon_as_it_fits_and_its_budget_allows():
    sim, _, racks = short_of_a_node(budget(0), restart_after=60, spare_rack=1)
    sim.wait(600)
    sim.add(racks[3])
    sim.wait(5)
    assert sim.evicted == []
    sim.add(budget(1))
    sim.wait(1)
    assert sim.evicted == ["v-0"]
