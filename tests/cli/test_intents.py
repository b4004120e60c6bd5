import pytest

from extender.readers.flare.regions import lies_in
from tests.cli.running import ROOT, muster, plan
from tests.makers import device, flare, node, pod, pool

USUAL = {"gpu/model": "nvidia-a100", "gpu/count": 4, "gpu/memory-per-gpu": "40Gi", "location/region": "eu-west-1"}
USUAL |= {"cost/hourly-rate": 4, "cost/currency": "EUR"}


def offer(name, values=None, **fields):
    body = node(name, **fields)
    body["metadata"]["annotations"] = flare(USUAL | (values or {}))
    return body


def intent(gpu=None, constraints=None, objective="Cost_Minimization", **workload):
    workload = {"name": "w", "type": "batch", "resources": {"cpu": 1, "gpu": gpu or {}}} | workload
    return {"intent": {"objective": objective, "workload": workload, "constraints": constraints or {}}}


def nodes_of(*objects):
    return [member["node"] for member in plan(*objects).groups["w"]["members"]]


def test_the_example_gives_its_cost_and_what_was_not_judged():
    answer = muster("plan", ROOT / "examples/intent.yaml", "-o", "json").groups["finetune"]
    assert (answer["members"][0]["node"], len(answer["members"][0]["devices"])) == ("frankfurt", 2)
    assert (answer["hourlyCost"], answer["notJudged"]) == (["3 EUR"], ["constraints.deadline"])
    table = muster("plan", ROOT / "examples/intent.yaml").out
    assert "costs 3 EUR an hour.\nNot judged for default/finetune: constraints.deadline." in table


@pytest.mark.parametrize(
    ("gpu", "constraints", "key", "bad", "good"),
    [
        ({"model": "nvidia-rtx-a6000"}, {}, "gpu/model", "nvidia-a100", "nvidia-a6000"),
        ({"model": "nvidia-a10"}, {}, "gpu/model", "nvidia-a100", "nvidia-a10"),
        ({"count": 3.0}, {}, "gpu/count", 2, 8),
        ({"memory_min": "80Gi"}, {}, "gpu/memory-per-gpu", "48Gi", "81559Mi"),
        ({"memory_min": "85Gi"}, {}, "gpu/memory-per-gpu", "80Gi", "96Gi"),
        ({"memory_max": "24Gi"}, {}, "gpu/memory-per-gpu", "40Gi", "24Gi"),
        ({"compute_capability": 8.0}, {}, "gpu/compute-capability", "7.5", "9.0"),
        ({"clock_speed_min": "1.5GHz"}, {}, "gpu/clock-speed", "1.2G", "1800M"),
        ({"cores_min": 5000, "tier": "any"}, {}, "gpu/cores", 2560, 6912),
        ({"topology": "AllToAll"}, {}, "gpu/topology", "ring", "all-to-all"),
        ({"dedicated": True}, {}, "gpu/dedicated", False, True),
        ({}, {"location": "EU"}, "location/region", "us-east-1", "europe-west4"),
        ({}, {"availability_zone": "b"}, "location/zone", "a", "b"),
        ({}, {"providers": ["aws", "gcp"]}, "provider/name", "azure", "GCP"),
        ({}, {"max_latency_ms": 20}, "network/latency-ms", 21, 20),
        ({}, {"performance": {"min_network_bandwidth": "25Gbps"}}, "network/bandwidth-gbps", 10, 100),
        ({}, {}, "provider/preemptible", True, False),
    ],
)
def test_a_condition_outweighs_a_lower_price(gpu, constraints, key, bad, good):
    cheap = offer("cheap", {key: bad, "cost/hourly-rate": 0.1})
    assert nodes_of(cheap, offer("dear", {key: good}), intent(gpu, constraints)) == ["dear"]
    assert plan(cheap, intent(gpu, constraints)).groups["w"]["verdict"] == "never-fits"


def test_spot_is_allowed_but_not_demanded():
    spot = offer("spot", {"provider/preemptible": True, "cost/hourly-rate": 1})
    assert nodes_of(spot, offer("firm"), intent({}, {"preemptible": True})) == ["spot"]
    assert nodes_of(offer("firm"), intent({}, {"preemptible": True})) == ["firm"]


@pytest.mark.parametrize(
    ("objective", "kind", "chosen"),
    [
        ("Cost_Minimization", "batch", "cheap"),
        ("Latency_Minimization", "batch", "near"),
        ("Performance_Maximization", "batch", "trains"),
        ("Performance_Maximization", "service", "infers"),
    ],
)
def test_the_objective_chooses(objective, kind, chosen):
    plain = {"network/latency-ms": 9, "workload/training-score": 0.5, "workload/inference-score": 0.5}
    best = {"cheap": {"cost/hourly-rate": 1}, "near": {"network/latency-ms": 1}}
    best |= {"trains": {"workload/training-score": 0.9}, "infers": {"workload/inference-score": 0.9}}
    assert nodes_of(
        [offer(name, plain | own) for name, own in best.items()], intent(objective=objective, type=kind)
    ) == [chosen]


def test_the_ceiling_is_for_all_replicas():
    def answer(ceiling):
        return plan(offer("n1"), intent({}, {"max_hourly_cost": ceiling}, batch={"parallel_tasks": 3})).groups["w"]

    assert (len(answer("3 EUR")["members"]), answer("3 EUR")["hourlyCost"]) == (3, ["3 EUR"])
    assert answer("2.99 EUR")["members"] == []


def test_the_crds_spelling():
    workload = {
        "type": "Service",
        "scaling": {"minReplicas": 2},
        "resources": {"gpu": {"model": "Any", "memoryMin": "8Gi"}},
    }
    limits = {"maxHourlyCost": 2.5, "preEmptible": True, "compliance": {"hippaCompliant": True, "auditLogging": False}}
    spec = {"objective": "CostMinimization", "workload": workload, "contraints": limits}
    custom = {"apiVersion": "flare.clastix.io/v1alpha1", "kind": "Intent", "metadata": {"name": "w"}, "spec": spec}
    answer = plan(offer("n1", {"provider/preemptible": True}), custom).groups["w"]
    assert (len(answer["members"]), answer["notJudged"]) == (2, ["contraints.compliance.hippaCompliant"])


def test_only_the_right_cards_of_a_mixed_pool_are_taken():
    sizes = {"small": "15Gi", "large": "80Gi"}
    cards = pool("p", *(device(name, capacity={"memory": size}) for name, size in sizes.items()), on="n1")
    answer = plan(offer("n1"), cards, intent({"memory_min": "40Gi"}, {"location": "EU"})).groups["w"]
    assert [one["device"] for one in answer["members"][0]["devices"]] == ["large"]
    assert nodes_of(offer("n1"), cards, intent({"memory_min": "40Gi", "count": 2})) == []


def test_cards_that_the_device_plugin_has_left_can_be_had():
    cluster = offer("n1", gpus=4), pod("p", on="n1", gpus=1)
    assert (nodes_of(cluster, intent({"count": 3})), nodes_of(cluster, intent({"count": 4}))) == (["n1"], [])


def test_a_refusal_counts_the_nodes_by_cause():
    cluster = offer("a", {"location/region": "us-east-1"}), offer("b"), node("c")
    run = plan(cluster, intent({}, {"location": "EU", "max_latency_ms": 5, "max_hourly_cots": 1}))
    causes = "1 for location EU, 1 for max_latency_ms 5 (not stated), 1 for having no whole GPU."
    assert (run.status, run.groups["w"]["reason"].endswith(causes)) == (1, True)
    assert run.groups["w"]["notJudged"] == ["constraints.max_hourly_cots"]


def test_intents_of_one_name_stay_apart_and_keep_their_order():
    groups = plan(offer("n1"), intent({"count": 3}), intent({"count": 3})).json["groups"]
    assert [(one["name"], one["verdict"]) for one in groups] == [("w", "placed"), ("w-2", "waiting")]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (intent({"count": "two"}), "gpu.count: 'two' is not a whole number"),
        (intent({"memory_min": 16}), "such as 16Gi"),
        (intent({"model": ["a", "b"]}), "should be one value"),
        (intent(["a100"]), "gpu should be a mapping"),
        (intent({}, {"max_hourly_cost": "2,50 EUR"}), "is not a cost"),
        (intent(objective="Fast"), "is not one of Cost_Minimization"),
        (intent(batch={"parallel_tasks": 10**9}), "limit"),
        ({"intent": {"objective": "Cost_Minimization"}}, "workload is missing"),
        ({"intent": 3}, "is a mapping"),
    ],
    ids=range(9),
)
def test_a_malformed_intent_names_its_field(given, cause):
    run = plan(offer("n1"), given)
    assert (run.status, cause in run.err) == (2, True), run.err


def test_groups_of_regions():
    regions = (
        "eu-west-1",
        "westeurope",
        "eu-west-2",
        "europe-west6",
        "us-east-1",
        "eastus2",
        "ap-south-1",
        "australiaeast",
    )
    expected = {"EU": regions[:2], "Europe": regions[:4], "US": regions[4:6], "APAC": regions[6:]}
    for location, inside in (expected | {"eu-west": (regions[0], regions[2]), "us-e": ()}).items():
        assert tuple(region for region in regions if lies_in(region, location)) == inside
