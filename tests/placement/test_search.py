"""The search, situation by situation."""

import pytest

from benchmarks.tight import tight_group
from tests.makers import HOST, ZONE, apart, group, near, node, pod, prefer, spread
from tests.planning import decide, decision, load, where

TAINT = {"key": "gpu", "value": "only", "effect": "NoSchedule"}


def holes(*free):
    return [node(f"free{count}-{index}", gpus=count) for index, count in enumerate(free)]


@pytest.mark.parametrize("sizes", [(30, 50), (50, 30)])
def test_members_are_placed_by_their_own_requests_in_either_order(sizes):
    members = [pod(f"cpu{cpu}", cpu=cpu, group="g", size=2) for cpu in sizes]
    assert where(decision(node("a", cpu=53), node("b", cpu=31), members)) == {"cpu50": "a", "cpu30": "b"}


def test_a_fit_that_largest_first_misses_is_found():
    members = [pod(f"p{index}", cpu=cpu, group="g", size=6) for index, cpu in enumerate([4, 4, 3, 3, 3, 3])]
    assert load(decision(node("a", cpu=10), node("b", cpu=10), members)) == {"a": 3, "b": 3}


def test_past_its_budget_the_search_is_undecided_and_never_says_no():
    members = [pod(f"p{index}", cpu=cpu, group="g", size=6) for index, cpu in enumerate([4, 4, 3, 3, 3, 3])]
    result = decision(node("a", cpu=10), node("b", cpu=10), members, budget=0)
    assert result.verdict == "undecided"
    assert "without finding a fit or ruling one out" in result.reason


@pytest.mark.parametrize("seed", range(0, 120, 4))
def test_tight_groups_are_placed_within_each_node(seed):
    nodes, members = tight_group(seed)
    result = decision(nodes, members)
    assert len(result.tenants) == len(members)
    for one in nodes:
        here = [t.pod.demand.requests for t in result.tenants if t.node == one["metadata"]["name"]]
        for resource, room in one["status"]["allocatable"].items():
            assert sum(asked.get(resource, 0) for asked in here) <= int(room) * (1000 if resource == "cpu" else 1)


def test_a_large_exact_fit_is_decided_over_classes():
    nodes = [node(f"n{index}", cpu=10) for index in range(300)]
    members = [pod(f"p{index}", cpu=3 if index % 3 else 4, group="g", size=900) for index in range(900)]
    assert set(load(decision(nodes, members)).values()) == {3}


def test_amounts_near_the_top_of_int64_stay_exact():
    unit = 2**59
    nodes = [node(name, resources={"x.io/y": 10 * unit + 7}) for name in "ab"]
    sizes = [4 * unit + 1, 4 * unit + 1, *[3 * unit + 3] * 4]

    def members(extra):
        return [
            pod(f"p{i}", resources={"x.io/y": s + extra * (i == 0)}, group="g", size=6) for i, s in enumerate(sizes)
        ]

    assert decision(nodes, members(0)).verdict == "placed"
    assert decision(nodes, node("c", resources={"x.io/y": 1}), members(1)).verdict == "never-fits"


def test_the_smallest_holes_are_filled_and_large_ones_stay_whole():
    assert load(decision(holes(8, 2, 4, 8), group("g", size=3, gpus=2))) == {"free2-1": 1, "free4-2": 2}


def test_a_launcher_keeps_off_nodes_with_free_gpus():
    assert where(decision(node("gpu", gpus=8, cpu=8), node("plain", cpu=128), pod("p", cpu=1))) == {"p": "plain"}


def test_a_preference_outranks_packing_and_yields_when_it_must():
    nodes = [node("snug", gpus=2), node("liked", gpus=4, labels={"disk": "ssd"})]
    assert load(decision(nodes, group("g", size=1, gpus=2, affinity=prefer(disk="ssd")))) == {"liked": 1}
    assert load(decision(nodes, group("g", size=3, gpus=2, affinity=prefer(disk="ssd")))) == {"liked": 2, "snug": 1}


def test_the_exact_search_weighs_preferences_too():
    nodes = [node(f"n{index}", cpu=10, labels={"disk": "ssd" if index > 1 else "hdd"}) for index in range(4)]
    shared = {"group": "g", "size": 7, "affinity": prefer(disk="ssd") | near("disk", app="g"), "labels": {"app": "g"}}
    members = [pod(f"p{index}", cpu=cpu, **shared) for index, cpu in enumerate([4, 4, 3, 3, 3, 3, 0])]
    assert set(load(decision(nodes, members))) == {"n2", "n3"}


def test_a_soft_taint_is_avoided():
    soft = node("soft", gpus=1, taints=[TAINT | {"effect": "PreferNoSchedule"}])
    assert where(decision(soft, node("large", gpus=8), pod("p", gpus=1))) == {"p": "large"}
    assert where(decision(soft, pod("p", gpus=1))) == {"p": "soft"}


@pytest.mark.parametrize(
    ("expression", "field", "expected"),
    [
        ({"key": "gen", "operator": "Gt", "values": ["3"]}, "matchExpressions", {"new"}),
        ({"key": "gen", "operator": "Lt", "values": ["4"]}, "matchExpressions", {"old"}),
        ({"key": "gen", "operator": "NotIn", "values": ["3"]}, "matchExpressions", {"new", "bare", "odd"}),
        ({"key": "gen", "operator": "Exists"}, "matchExpressions", {"old", "new", "odd"}),
        ({"key": "gen", "operator": "DoesNotExist"}, "matchExpressions", {"bare"}),
        ({"key": "metadata.name", "operator": "In", "values": ["odd"]}, "matchFields", {"odd"}),
    ],
)
def test_required_node_affinity(expression, field, expected):
    labels = {"old": {"gen": "3"}, "new": {"gen": "4"}, "bare": {}, "odd": {"gen": "x"}}
    nodes = [node(name, gpus=1, labels=own) for name, own in labels.items()]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{field: [expression]}]}}
    members = group("g", size=1, members=4, gpus=1, affinity={"nodeAffinity": required})
    assert set(load(decision(nodes, members))) == expected


def test_a_leader_goes_where_its_workers_fit_too():
    nodes = [node("snug", cpu=1, zone="a"), node("b1", gpus=1, zone="b"), node("b2", gpus=1, zone="b")]
    leader = pod("leader", cpu=1, group="g", size=3, labels={"role": "leader"})
    workers = group("g", size=3, members=2, gpus=1, affinity=near(ZONE, role="leader"))
    assert set(load(decision(nodes, leader, workers))) == {"b1", "b2"}


def test_members_with_affinity_to_their_own_kind_never_split():
    nodes = [node("a", gpus=2, zone="a"), node("b", gpus=2, zone="b")]
    result = decision(nodes, group("g", size=4, gpus=1, labels={"app": "g"}, affinity=near(ZONE, app="g")))
    assert result.verdict == "never-fits"
    assert f"room for 2 under their affinity over {ZONE}" in result.reason


def test_affinity_to_a_pod_that_is_yet_to_come_is_waiting_not_never():
    result = decision(node("a"), pod("p", affinity=near(HOST, app="db")))
    assert (result.verdict, "1 lacks a pod with app=db" in result.reason) == ("waiting", True)


def test_a_pod_follows_one_that_is_listed_after_it():
    placed = decide(
        node("a"), node("b", gpus=1), pod("p", affinity=near(HOST, app="db")), pod("db", gpus=1, labels={"app": "db"})
    )
    assert where(placed["p"]) == {"p": "b"}


def test_affinity_sees_other_namespaces_only_when_asked():
    team = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "other", "labels": {"team": "ml"}}}
    cluster = [node("a"), node("b"), team, pod("db", on="a", namespace="other", labels={"app": "db"})]
    rule = apart(HOST, app="db")
    assert where(decision(cluster, pod("p", affinity=rule))) == {"p": "a"}
    [term] = rule["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    term["namespaceSelector"] = {"matchLabels": {"team": "ml"}}
    assert where(decision(cluster, pod("p", affinity=rule))) == {"p": "b"}


def test_a_group_spreads_over_zones():
    nodes = [node(f"{zone}{index}", gpus=8, zone=zone) for zone in "ab" for index in (1, 2)]
    members = group("g", size=8, gpus=1, labels={"app": "g"}, topologySpreadConstraints=[spread(ZONE, {"app": "g"})])
    assert load(decision(nodes, members)) == {"a1": 4, "b1": 4}


@pytest.mark.parametrize(("policy", "verdict"), [("Ignore", "never-fits"), ("Honor", "placed")])
def test_spread_counts_a_tainted_zone_unless_told_otherwise(policy, verdict):
    rule = spread(ZONE, {"app": "g"}, nodeTaintsPolicy=policy)
    members = group("g", size=2, labels={"app": "g"}, topologySpreadConstraints=[rule])
    assert decision(node("a", zone="a"), node("b", zone="b", taints=[TAINT]), members).verdict == verdict


def volume(name, on, claim=None, storage_class="local"):
    terms = [{"matchExpressions": [{"key": HOST, "operator": "In", "values": [on]}]}]
    spec = {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}, "storageClassName": storage_class}
    return {"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec | {"capacity": {"storage": "1Gi"}}}


def volume_claim(annotations=None, **spec):
    return {"kind": "PersistentVolumeClaim", "metadata": {"name": "data", "annotations": annotations}, "spec": spec}


LOCAL = {
    "kind": "StorageClass",
    "metadata": {"name": "local"},
    "provisioner": "kubernetes.io/no-provisioner",
    "volumeBindingMode": "WaitForFirstConsumer",
}


@pytest.mark.parametrize(
    ("storage", "expected"),
    [
        ([volume("v", on="b"), volume_claim(volumeName="v")], "b"),
        ([volume_claim({"volume.kubernetes.io/selected-node": "b"})], "b"),
        ([LOCAL, volume("v", on="b"), volume_claim(storageClassName="local")], "b"),
        ([], "waits for PersistentVolumeClaim data, which does not exist"),
        ([volume_claim()], "waits for PersistentVolumeClaim data, which is not bound yet"),
        ([LOCAL, volume_claim(storageClassName="local")], "waits for a free PersistentVolume of class local"),
    ],
)
def test_volumes_tie_a_pod_to_nodes(storage, expected):
    mounts = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    result = decision(node("a"), node("b"), storage, pod("p", volumes=mounts))
    if result.tenants:
        assert where(result) == {"p": expected}
    else:
        assert (result.verdict, result.reason) == ("waiting", f"pod p {expected}.")


@pytest.mark.parametrize(
    ("objects", "verdict", "reason"),
    [
        ([group("g", size=1)], "never-fits", "needs 1 x (no requests); there are no nodes."),
        (
            [holes(8, 2, 2, 2), pod("t", gpus=2, on="free8-0"), group("g", size=2, gpus=4)],
            "waiting",
            "needs 2 x (4 nvidia.com/gpu); there is room for 1. Of 4 nodes, 3 lack 4 nvidia.com/gpu free.",
        ),
        (
            [holes(8, 8), group("g", size=1, gpus=16)],
            "never-fits",
            "needs 1 x (16 nvidia.com/gpu); even on empty nodes there is room for none. "
            "Of 2 nodes, 2 lack 16 nvidia.com/gpu (the most is 8).",
        ),
        (
            [
                node("a", zone="z", taints=[TAINT]),
                node("b", zone="z", unschedulable=True),
                node("c"),
                group("g", size=1, nodeSelector={ZONE: "z"}),
            ],
            "never-fits",
            "needs 1 x (no requests); even on empty nodes there is room for none. "
            f"Of 3 nodes, 1 fails to match {ZONE}=z; 1 bears the taint gpu=only; 1 stands cordoned.",
        ),
        (
            [node("a"), node("b"), pod("t", on="a", ports=[80]), group("g", size=2, ports=[80])],
            "waiting",
            "needs 2 x (no requests); there is room for 1 under their host port 80/TCP. "
            "Of 2 nodes, 1 already uses host port 80/TCP.",
        ),
        (
            [node("a", cpu=4), pod("x", cpu=3, group="g", size=2), pod("y", cpu="1500m", group="g", size=2)],
            "never-fits",
            "needs 1 x (3 cpu) + 1 x (1500m cpu); even on empty nodes that is 4500m cpu in all, "
            "and the nodes that could take them have 4.",
        ),
        (
            [holes(6, 6), group("g", size=3, members=2, gpus=4), pod("g-2", gpus=3, group="g", size=3)],
            "never-fits",
            "needs 2 x (4 nvidia.com/gpu) + 1 x (3 nvidia.com/gpu); even on empty nodes the room adds up, "
            "but no arrangement over the nodes holds them all.",
        ),
    ],
)
def test_a_refusal_says_why_in_words_and_numbers(objects, verdict, reason):
    result = decision(objects)
    assert (result.verdict, result.reason) == (verdict, f"group g {reason}")


def test_a_reason_ignores_changes_that_are_not_its_cause():
    cluster = [holes(4, 4), pod("t", gpus=4, on="free4-0"), group("g", size=2, gpus=4, cpu=1)]
    assert decision(cluster).reason == decision(cluster, pod("other", cpu=7, on="free4-1")).reason
