"""Pods with no group. The shipped profile turns kube-scheduler's inter-pod filters off, so Muster must match them."""

from tests.e2e.harness.cluster import AT_ONCE, reason_of
from tests.e2e.harness.waiting import HOLD, until
from tests.makers import HOST, ZONE, apart, group, near, node, pod, spread

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
NODES = {
    "a0": {"zone": "a", "labels": {"pool": "main"}},
    "a1": {"zone": "a", "labels": {"pool": "main"}},
    "b0": {"zone": "b", "labels": {"pool": "main"}},
    "c0": {"zone": "c", "taints": [{"key": "dedicated", "effect": "NoSchedule"}]},
    "zoneless": {},
}


def with_term(affinity, **fields):
    (rules,) = affinity.values()
    rules[REQUIRED][0].update(fields)
    return affinity


def two_terms(first, second):
    return {"podAffinity": {REQUIRED: first["podAffinity"][REQUIRED] + second["podAffinity"][REQUIRED]}}


def spreading(app, key=ZONE, on=(), pod_fields=None, **fields):
    probe = {"labels": {"app": app}, "topologySpreadConstraints": [spread(key, {"app": app}, **fields)]}
    return [(name, {"labels": {"app": app}}) for name in on], probe | (pod_fields or {})


# Each case is (the pods already running, the pod to place). Cases share no label values, so they can run at once.
CASES = {
    "near-by-zone": ([("a0", {"labels": {"app": "1"}})], {"affinity": near(ZONE, app="1")}),
    "near-by-host": ([("a0", {"labels": {"app": "2"}})], {"affinity": near(HOST, app="2")}),
    "near-nobody": ([], {"affinity": near(ZONE, app="3")}),
    "first-of-its-kind": ([], {"labels": {"app": "4"}, "affinity": near(ZONE, app="4")}),
    "second-of-its-kind": (
        [("b0", {"labels": {"app": "5"}})],
        {"labels": {"app": "5"}, "affinity": near(ZONE, app="5")},
    ),
    "its-kind-has-no-zone": (
        [("zoneless", {"labels": {"app": "6"}})],
        {"labels": {"app": "6"}, "affinity": near(ZONE, app="6")},
    ),
    "two-terms-met-by-different-pods": (
        [
            ("a0", {"labels": {"app": "7"}}),
            ("a1", {"labels": {"tier": "7"}}),
            ("b0", {"labels": {"app": "7", "tier": "7"}}),
        ],
        {"affinity": two_terms(near(ZONE, app="7"), near(ZONE, tier="7"))},
    ),
    "near-in-another-namespace": (
        [("a0", {"labels": {"app": "8"}})],
        {"affinity": with_term(near(ZONE, app="8"), namespaces=["kube-system"])},
    ),
    "near-in-any-namespace": (
        [("a0", {"labels": {"app": "9"}})],
        {"affinity": with_term(near(ZONE, app="9"), namespaces=["kube-system"], namespaceSelector={})},
    ),
    "apart-by-zone": ([("a0", {"labels": {"app": "10"}})], {"affinity": apart(ZONE, app="10")}),
    "apart-from-its-own-version": (
        [("a0", {"labels": {"app": "11", "version": "1"}}), ("b0", {"labels": {"app": "11", "version": "2"}})],
        {"labels": {"version": "2"}, "affinity": with_term(apart(ZONE, app="11"), matchLabelKeys=["version"])},
    ),
    "shunned-by-a-running-pod": ([("a1", {"affinity": apart(ZONE, app="12")})], {"labels": {"app": "12"}}),
    "spread-by-zone": spreading("13", on=["a0"]),
    "spread-by-host": spreading("14", HOST, on=["a0", "a0", "b0"], max_skew=2),
    "spread-without-counting-itself": spreading("15", on=["a0", "a1", "b0"], pod_fields={"labels": {}}),
    "spread-over-too-few-domains": spreading("16", on=["a0", "b0", "c0"], minDomains=4),
    "spread-over-selected-nodes": spreading("17", on=["a0", "b0"], pod_fields={"nodeSelector": {"pool": "main"}}),
    "spread-ignoring-its-selector": spreading(
        "18", on=["a0", "b0"], pod_fields={"nodeSelector": {"pool": "main"}}, nodeAffinityPolicy="Ignore"
    ),
    "spread-counting-tainted-nodes": spreading("19", on=["a0", "b0"]),
    "spread-honouring-taints": spreading("20", on=["a0", "b0"], nodeTaintsPolicy="Honor"),
}


def only_on(name):
    """A resource that one node has. Unlike a node selector, it leaves the domains of a spread as they are."""
    return f"example.com/{name}"


async def test_inter_pod_rules_accept_and_refuse_the_same_nodes_as_kube_scheduler_alone(cluster):
    await cluster.create(*(node(name, resources={only_on(name): 100}, **fields) for name, fields in NODES.items()))
    await cluster.create_many(
        [
            pod(f"{case}-{index}", on=on, **fields)
            for case, (running, _) in CASES.items()
            for index, (on, fields) in enumerate(running)
        ]
    )

    async def answers():
        pods = await cluster.pods()
        return {
            case: "accepted" if pods[case]["spec"].get("nodeName") else reason_of(pods[case]) and "refused"
            for case in CASES
        }

    async def ask(scheduler, name, accept, hold=0.0):
        probes = [
            pod(case, resources={only_on(name): 1}, schedulerName=scheduler, **fields)
            for case, (_, fields) in CASES.items()
        ]
        await cluster.create_many(probes)
        result = await until(answers, accept, hold=hold)
        for case in CASES:
            await cluster.api.delete(f"/api/v1/namespaces/{cluster.namespace}/pods/{case}", AT_ONCE)
        return result

    for name in ("a0", "a1", "b0", "zoneless"):
        expected = await ask("default-scheduler", name, lambda answers: all(answers.values()))
        assert set(expected.values()) == {"accepted", "refused"}
        print(f"kube-scheduler alone on {name}: {expected}")
        await ask("muster", name, expected.__eq__, hold=HOLD)


async def test_a_burst_of_lone_pods_that_avoid_each_other_never_shares_a_node(cluster):
    await cluster.add_nodes(4)
    await cluster.create_many(
        [pod(f"p{index}", labels={"app": "web"}, affinity=apart(HOST, app="web")) for index in range(6)]
    )

    async def used_nodes():
        return sorted(filter(None, (await cluster.nodes_of_pods()).values()))

    await until(used_nodes, lambda names: names == ["n0", "n1", "n2", "n3"], hold=HOLD)


async def test_a_lone_pod_is_steered_to_the_one_node_that_will_do(cluster):
    await cluster.add_nodes(250, zone="shunned")
    await cluster.create(node("elsewhere", zone="open"))
    await cluster.submit(pod("recluse", on="n0", affinity=apart(ZONE, app="web")))
    await until(cluster.pods, lambda pods: pods["recluse"]["status"]["phase"] == "Running")
    await cluster.submit(*(pod(f"p{index}", labels={"app": "web"}) for index in range(3)))
    placed = await cluster.settles({"recluse": 1, "p0": 1, "p1": 1, "p2": 1})
    assert {placed["p0"], placed["p1"], placed["p2"]} == {"elsewhere"}


async def test_lone_pods_are_packed_so_that_a_whole_node_stays_free(cluster):
    await cluster.add_nodes(2, gpus=8)
    for index in range(4):
        await cluster.submit(pod(f"p{index}", cpu=4, gpus=1))
        await until(cluster.nodes_of_pods, lambda nodes: all(nodes.values()))
    await cluster.submit(*group("whole", size=2, gpus=4, labels={"app": "w"}, affinity=near(HOST, app="w")))
    await cluster.settles({"p0": 1, "p1": 1, "p2": 1, "p3": 1, "whole": 2})
