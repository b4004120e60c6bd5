"""DevicePools and ClaimClasses: what is read, what is set aside, and what is refused."""

import pytest

from extender.model.device import Rounding
from extender.readers.pools import read_claim_class, read_pool
from extender.readers.text import parse_value
from extender.selectors.labels import selects
from tests.cli.running import plan
from tests.makers import claim_class, device, node, pod, pool
from tests.planning import cache_of


def test_attributes_keep_their_types_and_a_device_overrides_its_pool():
    own = parse_value("{index: 3, tflops: 19.5, fast: true, rack: '7', vendor: amd}")
    [unit] = read_pool(pool("p", device("d", attributes=own), attributes={"vendor": "nvidia", "tier": "a"})).units
    assert {name: (type(value), value) for name, value in unit.attributes_of(0).items()} == {
        "index": (int, 3),
        "tflops": (float, 19.5),
        "fast": (bool, True),
        "rack": (str, "7"),
        "vendor": (str, "amd"),
        "tier": (str, "a"),
    }


def test_amounts_are_exact_whether_quoted_or_not():
    fields = parse_value("{capacity: {seats: 9223372036854775807, memory: 1Gi, cpu: 1_000}, blockSize: {cpu: 0.25}}")
    [hardware] = read_pool(pool("p", device("d", **fields))).units[0].frame.devices
    assert hardware.capacity == {"seats": (2**63 - 1) * 1000, "memory": 2**30 * 1000, "cpu": 1_000_000}
    assert hardware.rounding == {"cpu": Rounding(250)}


IN_ZONE_A = [{"key": "zone", "operator": "In", "values": ["a"]}]


@pytest.mark.parametrize(
    "selector",
    [
        {"zone": "a"},
        {"matchLabels": {"zone": "a"}},
        {"matchExpressions": IN_ZONE_A},
        {"nodeSelectorTerms": [{"matchExpressions": IN_ZONE_A}]},
    ],
)
def test_a_node_selector_takes_each_form_that_kubernetes_has(selector):
    [[term]] = read_pool(pool("p", device("d"), nodeSelector=selector)).units[0].reach
    assert (selects(term, {"zone": "a"}), selects(term, {"zone": "b"})) == (True, False)


@pytest.mark.parametrize(
    ("faulty", "fault"),
    [
        (pool("p", device("d", capacity={"memory": "8GB"})), "device d: capacity.memory: '8GB' is not a quantity"),
        (pool("p", device("d", capacity={"seats": -1})), "capacity.seats: '-1' is negative"),
        (pool("p", device("d", capacity={"seats": True})), "'true' is not a quantity"),
        (pool("p", device("d", capacity={"seats": 1}, blockSize={"seats": 0})), "blockSize.seats must be above zero"),
        (pool("p", device("d", consumes={"slice-00": 1}), counters={"slice-0": 1}), "did you mean slice-0?"),
        (pool("p", device("d"), device("d")), "two devices are named d"),
        (pool("p", device("d", attributes={"a": [1]})), "attributes.a: must be a string"),
        (pool("p", device("d", attributes={"a": 2**63})), "attributes.a: must be a string"),
        (pool("p", on="n", nodeSelector={"a": "b"}), "cannot both be given"),
        (pool("p", nodeSelector={"matchLabel": {"a": "b"}}), "nodeSelector.matchLabel: should be a valid string"),
        (pool("p", nodeSelector={"nodeSelectorTerms": [{"matchLabels": {}}]}), "matchLabels: is not a known field"),
        (pool("p", *(device(f"d{i}") for i in range(4097))), "devices has 4,097 entries, over the limit of 4,096"),
    ],
)
def test_a_faulty_pool_is_named_and_stops_nothing_else(faulty, fault):
    run = plan(node("n"), faulty, pod("plain"))
    assert run.status == 0
    assert "pool p is set aside" in run.err
    assert fault in run.err


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (pool("p", device("d", capacities={})), "spec.devices[0].capacities: is not a known field"),
        (pool("p") | {"devices": []}, "devices: is not a known field"),
        (pool("p", driver=None), "spec.driver"),
        (claim_class("c", selectors="true"), "spec.selectors: is not a known field"),
    ],
)
def test_a_file_that_breaks_the_schema_is_bad_input(broken, cause):
    run = plan(node("n"), broken)
    assert run.status == 2
    assert cause in run.err


def test_a_pool_from_kubectl_get_is_read_with_its_status_and_metadata():
    exported = pool("p", device("d")) | {"status": {"total": 1, "later": True}}
    exported["metadata"] |= {"generation": 3, "managedFields": [{}]}
    assert cache_of(exported).devices.pools["p"] == read_pool(pool("p", device("d")))


def test_a_class_whose_selector_does_not_compile_keeps_its_labels_and_names_the_fault():
    read = read_claim_class(claim_class("c", {"kind": "gpu"}, selector="device.model =="))
    assert read.labels == {"kind": "gpu"}
    assert read.fault.startswith("the selector does not compile")
