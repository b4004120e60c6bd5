"""A node's cards, from its labels and annotations."""

import pytest

from extender.readers.cards.models import model_of
from extender.readers.nodes import read_node
from tests.cli.running import plan
from tests.makers import device, flare, node, nvidia_labels, pod, pool

MI, GI = 2**20, 2**30


def annotated(annotations, **fields):
    body = node("n", **fields)
    body["metadata"]["annotations"] = annotations
    return body


def cards(body):
    """By name: the attributes, with the memory in bytes."""
    found = read_node(body).cards
    assert not found.fault
    return {
        unit.names.values[0]: unit.attributes_of(0) | {k: v // 1000 for k, v in unit.frame.devices[0].capacity.items()}
        for unit in found.units
    }


def test_feature_discovery_gives_each_card_its_own_memory_and_the_standard_attributes():
    labels = nvidia_labels("NVIDIA-H100-80GB-HBM3", 2, 81559)
    labels |= {"nvidia.com/gpu.family": "hopper", "nvidia.com/gpu.compute.major": "9"}
    body = node("n", zone="z", labels=labels | {"nvidia.com/gpu.compute.minor": "0"})
    assert read_node(body).cards.key == ("gpu.nvidia.com", "n/cards")
    assert cards(body)["gpu-1"] == {
        "vendor": "nvidia",
        "model": "nvidia-h100",
        "product": "NVIDIA-H100-80GB-HBM3",
        "architecture": "hopper",
        "computeCapability": 9.0,
        "zone": "z",
        "index": 1,
        "memory": 81559 * MI,
    }


@pytest.mark.parametrize(
    ("vendor", "product", "model"),
    [
        ("nvidia", "Tesla-T4", "nvidia-t4"),
        ("nvidia", "Tesla-V100-SXM2-16GB", "nvidia-v100"),
        ("nvidia", "NVIDIA-A100-80GB-PCIe", "nvidia-a100"),
        ("nvidia", "NVIDIA-RTX-A6000", "nvidia-rtx-a6000"),
        ("nvidia", "NVIDIA GeForce RTX 4090", "nvidia-rtx-4090"),
        ("amd", "AMD_Instinct_MI300X_OAM", "amd-mi300x"),
    ],
)
def test_a_model_drops_brand_form_factor_and_size(vendor, product, model):
    assert model_of(vendor, product) == model


@pytest.mark.parametrize("resource", ["nvidia.com/gpu", "nvidia.com/gpu.shared"])
@pytest.mark.parametrize("counted", [True, False])
def test_replicas_are_not_cards(resource, counted):
    labels = nvidia_labels("Tesla-T4-SHARED", 2, 15360) | {"nvidia.com/gpu.replicas": "4"}
    if not counted:
        del labels["nvidia.com/gpu.count"]
    found = cards(node("n", labels=labels, resources={resource: 8}))
    assert [(card["index"], card["model"]) for card in found.values()] == [(0, "nvidia-t4"), (1, "nvidia-t4")]


def test_with_the_single_strategy_the_labels_describe_slices():
    found = cards(node("n", gpus=14, labels=nvidia_labels("NVIDIA-A100-SXM4-40GB-MIG-1g.5gb-SHARED", 14, 4864)))
    first = found["mig-1g.5gb-0"]
    assert (len(found), first["mig-profile"], first["model"], first["memory"]) == (
        14,
        "1g.5gb",
        "nvidia-a100",
        4864 * MI,
    )
    assert "index" not in first


@pytest.mark.parametrize(("offered", "whole"), [(0, []), (2, ["gpu-0", "gpu-1"])])
def test_with_the_mixed_strategy_a_sliced_card_is_not_also_whole(offered, whole):
    labels = nvidia_labels("NVIDIA-A100-SXM4-40GB", 3, 40960) | {
        "nvidia.com/mig.strategy": "mixed",
        "nvidia.com/mig-1g.5gb.me.count": "1",
        "nvidia.com/mig-3g.20gb.count": "1",
        "nvidia.com/mig-3g.20gb.memory": "19968",
    }
    found = cards(node("n", gpus=offered, labels=labels))
    assert list(found) == [*whole, "mig-1g.5gb+me-0", "mig-3g.20gb-0"]
    assert found["mig-3g.20gb-0"]["memory"] == 19968 * MI
    assert not any("index" in card for card in found.values())


def test_the_mixed_strategy_with_no_card_sliced_leaves_whole_cards():
    labels = nvidia_labels("NVIDIA-A100-SXM4-40GB", 2, 40960) | {"nvidia.com/mig.strategy": "mixed"}
    assert [card["index"] for card in cards(node("n", gpus=2, labels=labels)).values()] == [0, 1]


def test_both_of_flares_spellings_give_the_same_cards():
    shared = {"gpu/model": "nvidia-h100", "gpu/count": 4, "location/region": "eu-west-1", "network/latency-ms": 0.5}
    code = {"gpu/memory-per-gpu": "80Gi", "gpu/compute-capability": "9.0", "workload/training-score": "0.98"}
    reference = {"gpu/memory": "80Gi", "gpu/compute_capability": "9.0", "gpu/training_score": "0.98"}
    found = cards(annotated(flare(shared | code | {"cost/hourly-rate": "4.5"})))
    assert found == cards(annotated(flare(shared | reference | {"cost/hourly_rate": "4.5"})))
    assert found["gpu-3"] == {
        "vendor": "nvidia",
        "model": "nvidia-h100",
        "computeCapability": 9.0,
        "trainingScore": 0.98,
        "latencyMs": 0.5,
        "hourlyRate": 4.5,
        "region": "eu-west-1",
        "index": 3,
        "memory": 80 * GI,
    }


def test_labels_measure_and_annotations_describe():
    said = flare({"gpu/model": "a6000", "gpu/count": 8, "gpu/memory": "48Gi", "gpu/tier": "standard"})
    found = cards(annotated(said, labels=nvidia_labels("NVIDIA-RTX-A6000", 2, 49140)))
    assert [(card["model"], card["tier"], card["memory"]) for card in found.values()] == 2 * [
        ("nvidia-a6000", "standard", 49140 * MI)
    ]


@pytest.mark.parametrize(
    "body",
    [
        node("n", gpus=8),
        node("n", labels={"nvidia.com/gpu.deploy.driver": "true"}),
        annotated(flare({"cost/hourly-rate": "0.1"})),
    ],
)
def test_a_node_that_describes_no_card_has_none(body):
    assert read_node(body).cards is None


@pytest.mark.parametrize(
    ("labels", "resources"),
    [
        ({"amd.com/gpu.vram": "192G", "amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}, {"amd.com/gpu": 2}),
        ({"beta.amd.com/gpu.vram.192G": "2", "beta.amd.com/gpu.product-name.AMD_Instinct_MI300X_OAM": "2"}, {}),
    ],
)
def test_amds_labeller_counts_in_gibibytes(labels, resources):
    body = node("n", labels=labels, resources=resources)
    assert read_node(body).cards.key.driver == "gpu.amd.com"
    assert [(card["model"], card["memory"]) for card in cards(body).values()] == 2 * [("amd-mi300x", 192 * GI)]


def test_unlike_amd_cards_keep_their_own_memory_and_get_no_index():
    found = cards(node("n", labels={"beta.amd.com/gpu.vram.16G": "1", "beta.amd.com/gpu.vram.32G": "1"}))
    assert found == {"gpu-0": {"vendor": "amd", "memory": 16 * GI}, "gpu-1": {"vendor": "amd", "memory": 32 * GI}}


def test_amds_partitions_are_not_whole_cards():
    found = cards(node("n", labels={"amd.com/gpu.vram": "192G"}, resources={"amd.com/cpx_nps4": 8}))
    assert list(found.values()) == 8 * [{"vendor": "amd", "mig-profile": "cpx_nps4"}]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (annotated(flare({"gpu/count": "four"})), "gpu.fluidos.eu/count: 'four' is not a whole number"),
        (annotated(flare({"gpu/model": "nvidia-t4"})), "gpu.fluidos.eu/count is missing"),
        (annotated(flare({"gpu/count": 1, "gpu/memory": "80GB"})), "gpu.fluidos.eu/memory: '80GB' is not a quantity"),
        (annotated(flare({"gpu/count": 1, "gpu/memory": 80})), "gpu.fluidos.eu/memory: '80' is not a size with its"),
        (annotated(flare({"gpu/count": 10**9})), "1,000,000,000 cards are over the limit"),
        (node("n", labels=nvidia_labels("T4", 1, "lots")), "nvidia.com/gpu.memory: 'lots' is not a number of MiB"),
        (node("n", labels=nvidia_labels("A100-MIG-INVALID", 0, 0)), "nvidia.com/gpu.product says"),
        (node("n", labels={"amd.com/gpu.vram": "big"}), "amd.com/gpu.vram: 'big' is not a size"),
    ],
)
def test_a_malformed_amount_sets_the_cards_aside_and_leaves_the_node_usable(body, cause):
    run = plan(body, pod("plain"))
    assert run.status == 0
    assert f"node n: {cause}" in run.err


def test_a_malformed_description_is_left_out_and_reported():
    body = annotated(flare({"gpu/count": 1, "gpu/fp32-tflops": "fast"}))
    assert "tflops" not in cards(body)["gpu-0"]
    assert "node n: gpu.fluidos.eu/fp32-tflops: 'fast' is not a number" in plan(body, pod("plain")).err


def test_a_pool_on_the_node_takes_the_place_of_its_labels_faults_included():
    body = annotated(flare({"gpu/count": "four"}))
    assert plan(body, pool("p", device("d"), on="n"), pod("plain")).err == ""


def test_a_heartbeat_builds_no_new_pool():
    first, second = (read_node(node("n", labels=nvidia_labels("Tesla-T4", 2, 15360))) for _ in range(2))
    assert first.cards is second.cards
