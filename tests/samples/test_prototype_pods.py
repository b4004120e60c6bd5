"""Each pod example of the device-management prototype, said in `claims`, on upstream's classes and pools.

Upstream's pools have no memory, no `pcie-root` and only two cards of one model, so the examples that need more run on
a node of our own. docs/pools.md lists what cannot be said.
"""

import pytest

from tests.cli.running import as_yaml, muster
from tests.makers import device, group, node, pod, pool
from tests.shared_data import PROTOTYPE, needs_data

pytestmark = needs_data

FINAL = PROTOTYPE / "final"
UPSTREAM = ["pools-one-node-sriov-0.yaml", "pools-one-node-sriov-1.yaml", "pools-two-nodes-two-simple-gpus.yaml"]
FOOZER = "class: example.com-foozer"
VF, PF = (f"class: sriov-nic, selector: \"device.sriovType == '{kind}'\"" for kind in ("vf", "pf"))


def model(number):
    return f"selector: \"device.model == 'foozer-{number}'\""


def card(name, number, root, memory):
    return device(name, attributes={"model": f"foozer-{number}", "pcie-root": root}, capacity={"memory": memory})


def nic(name, kind, root):
    attributes = {"sriovType": kind, "pcie-root": root, "vendor": "example.com", "hwdevname": name}
    return device(name, attributes=attributes)


CARDS = [("1k-a", 1000, "a", "32Gi"), ("2k-a", 2000, "a", "64Gi"), ("2k-b", 2000, "b", "48Gi")]
CARDS += [("1k-c", 1000, "c", "32Gi"), ("1k-c2", 1000, "c", "32Gi"), ("2k-a2", 2000, "a", "64Gi")]
NICS = [("vf-b", "vf", "b"), ("pf-a", "pf", "a"), ("pf-d", "pf", "d"), ("vf-d", "vf", "d")]
OURS = [
    node("n"),
    pool("cards", *(card(*each) for each in CARDS), on="n", driver="example.com-foozer"),
    pool("nics", *(nic(*each) for each in NICS), on="n", driver="example.com-sriov"),
]
BEST = f"{{name: gpu, {FOOZER}, matchAttributes: [pcie-root], oneOf: [{{{model(4000)}}}, "
BEST += f"{{{model(2000)}, count: 2}}, {{{model(1000)}, count: 4}}]}}"
TWO_CARDS = f"{{name: first, {FOOZER}}}, {{name: second, {FOOZER}}}"


def names(devices):
    return sorted(each["device"] for each in devices)


def pools(devices):
    return {each["pool"] for each in devices}


def functions(devices):
    """How many are physical, and how many virtual."""
    virtual = sum("-vf-" in name for name in names(devices))
    return len(devices) - virtual, virtual


def exactly(*expected):
    return lambda devices: names(devices) == sorted(expected)


# By file: the claims, `match-attributes`, and what must hold of the devices.
ON_UPSTREAMS_POOLS = {
    "pod-multi-net-0": ("{name: net, class: example.com-sriov-vf}", None, lambda d: functions(d) == (0, 1)),
    "pod-multi-net-1": (
        "{name: vfs, class: example.com-sriov-vf, count: 2}, {name: pf, class: example.com-sriov-pf}",
        None,
        lambda d: functions(d) == (1, 2),
    ),
    "pod-multi-net-2": (
        "{name: net, class: example.com-sriov-vf, count: 2, matchAttributes: [hwdevname]}",
        None,
        lambda d: functions(d) == (0, 2) and len(pools(d)) == 1,
    ),
    "pod-multi-net-3": (
        "{name: net, class: example.com-sriov-vf, count: 2, matchAttributes: [hwdevname, pf]}",
        None,
        lambda d: functions(d) == (0, 2) and len({(each["pool"], each["device"][:4]) for each in d}) == 1,
    ),
    "pod-multi-net-4": (f"{{name: net, {VF}, count: 2}}", None, lambda d: functions(d) == (0, 2)),
    "pod-multi-net-5": (
        "{name: net, class: example.org-sriov-nic, total: {vf: 1}}",
        None,
        lambda d: functions(d) == (0, 1) and pools(d) == {"node-001-nic-001"},
    ),
    "pod-multi-net-6": (  # without each interface's network
        ", ".join(f"{{name: {colour}, class: sriov-nic}}" for colour in ("blue", "red", "green")),
        None,
        lambda d: len({(each["pool"], each["device"]) for each in d}) == 3,
    ),
    "pod-multi-net-7": (
        "{name: net, class: sriov-nic, count: 4, matchAttributes: [vendor]}",
        None,
        lambda d: len(d) == 4 and len({each["driver"] for each in d}) == 1,
    ),
    "pod-one-container-one-gpu": (f"{{name: gpu, {FOOZER}}}", None, exactly("dev-00")),
    "pod-two-containers-one-gpu": (f"{{name: gpu, {FOOZER}}}", None, exactly("dev-00")),
    "pod-one-container-two-gpus-0": (f"{{name: gpus, {FOOZER}, count: 2}}", None, exactly("dev-00", "dev-01")),
    "pod-one-container-two-gpus-1": (
        f"{{name: gpus, {FOOZER}, count: 2, matchAttributes: [model]}}",
        None,
        exactly("dev-00", "dev-01"),
    ),
    # In the two-container examples, nothing says which container gets which card.
    "pod-two-containers-two-gpus-0": (TWO_CARDS, None, exactly("dev-00", "dev-01")),
    "pod-two-containers-two-gpus-1": (TWO_CARDS, "model", exactly("dev-00", "dev-01")),
}
ON_OUR_NODE = {
    "pod-multi-net-8": (
        "{name: net, class: sriov-nic, count: 4, matchAttributes: [vendor], distinctAttributes: [hwdevname]}",
        None,
        exactly("vf-b", "pf-a", "pf-d", "vf-d"),
    ),
    "pod-one-container-gpu-priority-list": (BEST, None, exactly("2k-a", "2k-a2")),
    "pod-one-container-gpu-priority-list-one-vf": (
        f"{BEST}, {{name: net, {PF}}}",
        "pcie-root",
        exactly("2k-a", "2k-a2", "pf-a"),
    ),
    "pod-one-container-one-gpu-one-vf": (
        f"{{name: gpu, {FOOZER}}}, {{name: net, {VF}}}",
        "pcie-root",
        exactly("2k-b", "vf-b"),
    ),
    "pod-one-container-partial-gpu": (
        f"{{name: gpu, {FOOZER}, each: {{memory: 8Gi}}}}",
        None,
        lambda d: [each["amounts"] for each in d] == [{"memory": "8Gi"}],
    ),
    "pod-one-container-split-allocation-gpus": (
        f"{{name: gpus, {FOOZER}, maxCount: 8, total: {{memory: 128Gi}}}}",
        None,
        exactly("2k-a", "2k-a2"),
    ),
    "pod-one-container-shared-split-allocation-gpus": (  # in equal shares only
        f"{{name: gpus, {FOOZER}, maxCount: 8, total: {{memory: 128Gi}}, each: {{memory: 32Gi}}}}",
        None,
        lambda d: [each["amounts"] for each in d] == 4 * [{"memory": "32Gi"}],
    ),
    "pod-one-container-two-gpus-2": (
        f"{{name: gpus, {FOOZER}, count: 2, matchAttributes: [model, pcie-root]}}",
        None,
        lambda d: names(d) in (["1k-c", "1k-c2"], ["2k-a", "2k-a2"]),
    ),
    "pod-two-containers-two-gpus-2": (
        f"{{name: first, {FOOZER}, {model(1000)}}}, {{name: second, {FOOZER}, {model(1000)}}}",
        "pcie-root",
        exactly("1k-c", "1k-c2"),
    ),
}
SHARED_BY_TWO_PODS = ("two-pods-one-gpu-0", "two-pods-one-gpu-1")  # the second without its sharing configuration


def members(*objects, files=()):
    run = muster(
        "plan", *(FINAL / name for name in ("classes.yaml", *files)), "-", "-o", "json", stdin=as_yaml(objects)
    )
    [only] = run.json["groups"]
    assert only["verdict"] == "placed", only["reason"]
    return only["members"]


def test_no_example_is_left_out():
    examples = {file.stem for file in FINAL.iterdir() if file.name.startswith(("pod-", "two-pods-"))}
    assert examples == {*ON_UPSTREAMS_POOLS, *ON_OUR_NODE, *SHARED_BY_TWO_PODS}


@pytest.mark.parametrize("example", [*ON_UPSTREAMS_POOLS, *ON_OUR_NODE])
def test_a_pod_gets_what_the_example_asks_for(example):
    claims, matching, holds = (ON_UPSTREAMS_POOLS | ON_OUR_NODE)[example]
    asking = pod("p", marks={"claims": f"[{claims}]", "match-attributes": matching})
    [member] = members(OURS, asking) if example in ON_OUR_NODE else members(node("node-00"), asking, files=UPSTREAM)
    assert holds(member["devices"]), member["devices"]


def test_two_pods_share_one_card_as_a_group():
    sharing = group("foozer", size=2, marks={"claims": f"[{{name: gpu, {FOOZER}, scope: group}}]"})
    first, second = members(node("node-00"), node("node-01"), sharing, files=UPSTREAM)
    assert (first["node"], first["devices"]) == (second["node"], second["devices"])
    assert len(first["devices"]) == 1
