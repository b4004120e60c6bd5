"""NVIDIA's quick-start examples, against a capture of two nodes with eight H100s each."""

import pytest

from tests.cli.running import as_yaml, muster
from tests.dra import device_class
from tests.makers import node, pod
from tests.shared_data import DATA, needs_data

pytestmark = needs_data

CAPTURE = DATA / "nvidia-aicr/resourceslices-2x8-h100.yaml"
NODES = [node("gpu-node-1"), node("gpu-node-2")]
CLASSES = [
    device_class(
        f"{kind}.nvidia.com",
        f"device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == '{kind}'",
    )
    for kind in ("gpu", "mig")
]


def planned(*files, objects=CLASSES):
    return muster("plan", "-", CAPTURE, *files, "-o", "json", stdin=as_yaml(NODES, objects)).json["groups"]


@pytest.mark.parametrize(
    ("example", "verdicts", "cards"),
    [
        (1, ["placed"] * 2, 2),
        (2, ["placed"], 1),
        (3, ["placed"] * 2, 1),
        (4, ["never-fits"] * 4, 0),
        (5, ["placed"], 2),
        (6, ["never-fits"] * 4, 0),
    ],
)
def test_the_examples(example, verdicts, cards):
    groups = planned(DATA / f"nvidia-dra/gpu-test{example}.yaml")
    assert [group["verdict"] for group in groups] == verdicts
    assert (
        len({(d["pool"], d["device"]) for g in groups for member in g["members"] for d in member["devices"]}) == cards
    )


def test_without_the_classes_they_wait():
    [group] = planned(DATA / "nvidia-dra/gpu-test2.yaml", objects=[])
    assert (group["verdict"], "DeviceClass gpu.nvidia.com" in group["reason"]) == ("waiting", True)


def test_the_captured_cards_have_the_standard_attributes():
    selector = 'device.model == "nvidia-h100" && device.computeCapability >= 9 && device.architecture == "hopper"'
    [group] = planned(
        objects=[pod("p", marks={"claims": f"[{{name: g, class: gpu, count: 8, selector: '{selector}'}}]"})]
    )
    assert len(group["members"][0]["devices"]) == 8
