"""`muster convert`, and `plan` on the same files."""

import pytest
import yaml

from tests.cli.running import as_yaml, muster, plan
from tests.makers import device, node, pod, pool

PROTOTYPE = "devmgmtproto.k8s.io/v1alpha1"
SPELLINGS = [
    ("resources", "requests", "resources"),
    ("sharedResources", "consumesSharedResources", "providesClaimResources"),
    ("sharedResources", "sharedResourcesConsumed", "claimResourcesProvided"),
]


def prototype(kind, name, **spec):
    return {"apiVersion": PROTOTYPE, "kind": kind, "metadata": {"name": name}, "spec": spec}


def old_pool(*devices, **spec):
    return prototype("DevicePool", "p", driver="cards.example.com", nodeName="n", devices=list(devices), **spec)


def capacity(name, *counts, node="n"):
    instances = [
        {"id": f"{name}-{i}", "apiVersion": "counter.dra.config.k8s.io/v1alpha1", "kind": "Capacity", "data": data}
        for i, data in enumerate({"metadata": {"labels": {"tier": "pro"}}, "count": count} for count in counts)
    ]
    head = {"apiVersion": "resource.k8s.io/v1alpha2", "kind": "NodeResourceCapacity", "metadata": {"name": name}}
    return head | {"nodeName": node, "driverName": "seats.example.com", "instances": instances}


def convert(*objects):
    return muster("convert", "-", "-o", "json", stdin=as_yaml(objects))


def specs(*objects):
    run = convert(*objects)
    assert run.status == 0, run.err
    return [item["spec"] for item in run.json["items"]]


@pytest.mark.parametrize(("shared", "consumed", "provided"), SPELLINGS)
def test_each_spelling_gives_the_same_pool(shared, consumed, provided):
    half = {
        "name": "half",
        "attributes": [{"name": "index", "intValue": 0}, {"name": "firmware", "semVerValue": "4.2.1-gen3"}],
        consumed: {"memory": "19Gi"},
        provided: [{"name": "memory", "capacity": "19Gi", "blockSize": "1Mi"}],
    }
    attributes = [{"name": "numa", "stringValue": "0"}, {"name": "bandwidth", "quantityValue": "10G"}]
    counters = [{"name": "memory", "capacity": "40Gi", "blockSize": "5Gi"}]
    assert specs(old_pool(half, attributes=attributes, **{shared: counters})) == [
        {
            "driver": "cards.example.com",
            "nodeName": "n",
            "attributes": {"numa": "0"},
            "counters": {"memory": "40Gi"},
            "devices": [
                {
                    "name": "half",
                    "attributes": {"index": 0, "firmware": "4.2.1-gen3"},
                    "capacity": {"bandwidth": "10G", "memory": "19Gi"},
                    "blockSize": {"memory": "1Mi"},
                    "consumes": {"memory": "20Gi"},
                }
            ],
        }
    ]


def test_an_undeclared_counter_is_named_and_the_other_objects_go_on():
    faulty = old_pool({"name": "d", "requests": {"slice-00": 1}}, resources={"slice-0": 1})
    run = convert(faulty, prototype("DeviceClass", "c", driver="d"))
    assert (run.status, [item["kind"] for item in run.json["items"]]) == (2, ["ClaimClass"])
    assert "(DevicePool p): device d consumes the undeclared counter slice-00" in run.err
    run = plan(node("n"), faulty, pod("plain"))
    assert run.status == 0
    assert "pool p is set aside: device d consumes the undeclared counter slice-00" in run.err


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (old_pool({"name": "d", "sharedResourceConsumed": {"a": 1}}), "sharedResourceConsumed: is not a known field"),
        (old_pool({"name": "d", "requests": {"a": 1}, "sharedResourcesConsumed": {"a": 2}}), "two spellings"),
        (old_pool(attributes=[{"name": "a"}]), "the attribute a needs exactly one of"),
        (old_pool(resources=2 * [{"name": "a", "capacity": 1}]), "two shared resources are named a"),
        (prototype("DeviceClass", "c", constraint="true"), "spec.constraint: is not a known field"),
        (prototype("DeviceClass", "c", constraints="device.a =="), "does not compile"),
        (capacity("c", 1.5), "instance c-0: count: should be a valid integer"),
        (capacity("c", 2**63), "instance c-0: count"),
        (node("n"), "no pool, class or counter to convert; not read: 1 Node"),
    ],
)
def test_what_cannot_be_understood_is_bad_input(broken, cause):
    run = convert(broken)
    assert run.status == 2
    assert cause in run.err


@pytest.mark.parametrize(
    ("constraints", "selector"),
    [
        ("device.bandwidth >= '1G'", "device.bandwidth >= quantity('1G')"),
        ("'1G' < device['link-rate']", "quantity('1G') < device['link-rate']"),
        ("device.bandwidth = '1G'", "device.bandwidth == quantity('1G')"),
        ("device.firmware > '1.9.0'", "device.firmware > semver('1.9.0')"),
        ("device.lanes == '4'", "device.lanes == quantity('4')"),
        ("device.numa == '0'", "device.numa == '0'"),
        ("device.generation == '5G'", "device.generation == '5G'"),
        ("device.note == \"a = device.b >= '1G'\"", "device.note == \"a = device.b >= '1G'\""),
    ],
)
def test_a_string_becomes_a_quantity_or_version_only_where_it_stands_for_one(constraints, selector):
    typed = old_pool(attributes=[{"name": "lanes", "quantityValue": 4}, {"name": "generation", "stringValue": "5G"}])
    _, converted = specs(typed, prototype("DeviceClass", "c", definition={"constraints": constraints}))
    assert converted == {"selector": selector}


def test_a_selector_class_selects_classes():
    selector = {"matchLabels": {"kind": "gpu"}}
    assert specs(prototype("DeviceClass", "c", selector=selector)) == [{"classSelector": selector}]


def test_what_is_not_carried_over_is_named():
    run = convert(prototype("DeviceClass", "Fast_NIC", driver="d", configs=[{}], deviceMaxCount=1), node("n"))
    assert (run.status, run.json["items"][0]["metadata"]) == (0, {"name": "fast-nic"})
    for phrase in ("configs is not carried over", "deviceMaxCount is not", "is renamed fast-nic", "not read: 1 Node"):
        assert phrase in run.err


def test_a_class_with_only_a_device_type_takes_the_devices_of_such_drivers_and_no_others():
    driver = {"apiVersion": PROTOTYPE, "kind": "DeviceDriver", "metadata": {"name": "cards.example.com"}}
    files = node("n"), old_pool({"name": "d"}), prototype("DeviceClass", "vlan", deviceType="vlan")
    asking = pod("p", marks={"claims": "[{name: net, class: vlan}]"})
    assert plan(files, asking).status == 1
    assert plan(files, asking, driver | {"deviceTypes": ["vlan"]}).status == 0


def test_the_counters_of_a_node_and_driver_become_one_pool():
    first, other = specs(capacity("a", 2**63 - 1), capacity("b", 3), capacity("c", 1, node="m"))
    assert {device["name"]: device["capacity"] for device in first["devices"]} == {
        "a-0": {"count": 2**63 - 1},
        "b-0": {"count": 3},
    }
    assert (other["nodeName"], other["devices"][0]["attributes"]) == ("m", {"tier": "pro"})


def test_an_instance_of_another_model_is_named_and_skipped():
    mixed = capacity("a", 1, 2)
    mixed["instances"][0] |= {"apiVersion": "example.com/v1", "kind": "Graph"}
    run = convert(mixed)
    assert [device["name"] for device in run.json["items"][0]["spec"]["devices"]] == ["a-1"]
    assert "instance a-0 is not carried over" in run.err


@pytest.mark.parametrize(("count", "verdict"), [(3, "placed"), (4, "never-fits")])
def test_plan_reads_counters_directly_and_one_instance_serves_one_amount(count, verdict):
    asking = pod("p", marks={"claims": f"[{{name: s, driver: seats.example.com, each: {{count: {count}}}}}]"})
    assert plan(node("n"), capacity("a", 3, 3), asking).groups["p"]["verdict"] == verdict


def test_plan_says_that_a_pods_device_claims_are_not_read():
    assert "deviceClaims is not read" in plan(node("n"), pod("p", deviceClaims={})).err


def test_the_yaml_quotes_what_kubectl_would_take_for_another_type_and_converts_to_itself():
    attributes = [{"name": "n", "stringValue": "y"}, {"name": "id", "stringValue": "1e3"}]
    printed = muster("convert", "-", stdin=as_yaml(old_pool(attributes=attributes))).out
    assert yaml.safe_load(printed)["kind"] == "List"
    assert '"n": "y"' in printed
    assert 'id: "1e3"' in printed
    assert muster("convert", "-", stdin=printed).out == printed


def test_musters_own_pool_passes_through_with_its_unquoted_numbers():
    own = pool("p", device("d", attributes={"tflops": 19.5}, capacity={"seats": 40}))
    assert specs(own) == [own["spec"]]
