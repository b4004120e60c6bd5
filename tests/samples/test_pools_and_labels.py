"""Upstream's own pools, classes, labels and annotations."""

import json

import pytest
import yaml

from extender.readers.nodes import read_node
from extender.sandbox.samples import mig_claim
from tests.cli.running import as_yaml, muster
from tests.makers import node, pod
from tests.shared_data import DATA, PROTOTYPE, needs_data

pytestmark = needs_data


@pytest.mark.parametrize(
    ("profiles", "verdict"),
    [
        (["3g.20gb", "4g.20gb"], "placed"),
        (7 * ["1g.5gb"], "placed"),
        (8 * ["1g.5gb"], "never-fits"),
        (["1g.5gb+me"], "placed"),
        (2 * ["1g.5gb+me"], "never-fits"),
    ],
)
def test_what_fits_on_one_a100(profiles, verdict):
    size = len(profiles)
    members = [pod(f"g-{i}", group="g", size=size, marks={"claims": mig_claim(p)}) for i, p in enumerate(profiles)]
    others = as_yaml(node("nvidia-01"), members)
    run = muster("plan", DATA / "seed-examples/a100-pool.yaml", "-", "-o", "json", stdin=others)
    assert (run.groups["g"]["verdict"], run.err) == (verdict, "")


def test_the_dgx_pools_are_refused_for_their_misspelt_counters():
    run = muster("convert", PROTOTYPE / "final/pools-two-nodes-one-dgxa100.yaml", "-o", "json")
    assert (run.status, run.json["items"]) == (2, [])
    assert run.err.count("undeclared counter memory-slices-00; did you mean memory-slices-0?") == 2


@pytest.mark.parametrize("spelling", ["pr5-early", "pr5-merged", "final"])
def test_every_class_converts(spelling):
    file = PROTOTYPE / spelling / "classes.yaml"
    run = muster("convert", file, "-o", "json")
    assert (run.status, len(run.json["items"])) == (0, file.read_text().count("kind: DeviceClass"))


def test_a_real_nodes_labels_give_its_cards():
    read = read_node(node("n", gpus=2, labels=yaml.safe_load((DATA / "flare/gfd-labels-rtx-a6000.yaml").read_text())))
    _, second = read.cards.units
    expected = {"model": "nvidia-rtx-a6000", "computeCapability": 8.6, "index": 1}
    assert expected.items() <= second.attributes_of(0).items()
    assert second.frame.devices[0].capacity == {"memory": 49140 * 2**20 * 1000}


@pytest.mark.parametrize("source", ["admin-guide", "quickstart", "reference"])
def test_every_node_in_flares_documents_is_read_without_a_fault(source):
    for sample in json.loads((DATA / f"flare/annotations-{source}.json").read_text()):
        body = node("n")
        body["metadata"]["annotations"] = sample["annotations"]
        read = read_node(body)
        cards = read.cards.units if read.cards else ()
        assert (len(cards), read.card_notes) == (int(sample["annotations"].get("gpu.fluidos.eu/count", 0)), ())
        assert all(card.frame.devices[0].capacity["memory"] for card in cards)
