"""The agent and the exports, against captured output and upstream's schemas."""

import json

import jsonschema
import pytest

from tests.cli.running import ROOT, as_yaml, muster, plan
from tests.makers import flare, node
from tests.shared_data import DATA, needs_data

pytestmark = needs_data


@pytest.mark.parametrize(
    ("sample", "model", "memory", "used", "bar1", "driver", "cuda"),
    [
        ("a100-sxm4-v12", "nvidia-a100", "80Gi", "50Mi", "128Gi", "535.54.03", "12.2"),
        ("a10g", "nvidia-a10g", "23028Mi", "22Mi", "32Gi", "515.105.01", "11.7"),
        ("gtx-1070-ti", "nvidia-gtx-1070-ti", "4Gi", "42Mi", None, None, None),
        ("rtx-3080-v12", "nvidia-rtx-3080", "10Gi", "1128Mi", "16Gi", "536.40", "12.2"),
        ("rtx-3080-v13", "nvidia-rtx-3080", "10Gi", "9184Mi", "16Gi", "595.58.03", "13.2"),
        ("rtx-3090-v12", "nvidia-rtx-3090", "24Gi", "1Mi", "32Gi", "525.147.05", "12.0"),
        ("tesla-t4", "nvidia-t4", "15Gi", "1032Mi", "256Mi", "515.105.01", "11.7"),
    ],
)
def test_captured_nvidia_smi(sample, model, memory, used, bar1, driver, cuda):
    path = DATA / f"nvidia-smi/{sample}.xml"
    pool = muster("agent", "--dry-run", "--node", "n1", "--from-file", path).out
    run = muster("inventory", "-", "-o", "json", stdin=f"{as_yaml(node('n1'))}---\n{pool}")
    (card,) = run.json["nodes"][0]["cards"]
    attributes, measured = card["attributes"], card["measured"]
    assert (card["model"], card["memory"], measured["framebuffer"]["used"]) == (model, memory, used)
    assert (attributes.get("driverVersion"), attributes.get("cudaVersion")) == (driver, cuda)
    assert measured.get("bar1", {}).get("total") == bar1
    assert f"<uuid>{attributes['uuid']}</uuid>" in path.read_text()
    partitions = [(one["attributes"]["mig-profile"], one["capacity"]["memory"]["total"]) for one in card["partitions"]]
    assert partitions == [("1g.20gb", "19968Mi")] * (4 if model == "nvidia-a100" else 0)


def test_the_sample_flavor_but_for_its_swapped_region_and_zone():
    annotated = node("n1")
    annotated["metadata"]["annotations"] = json.loads((DATA / "seed-examples/flare-node-annotations.json").read_text())
    sample = json.loads((DATA / "seed-examples/flare-flavor-gpu.json").read_text())
    (flavor,) = muster("export", "flavors", "-", "-o", "json", stdin=as_yaml(annotated)).json["items"]
    gpu = flavor["spec"]["flavorType"]["typeData"]["characteristics"]["gpu"]
    assert gpu == sample | {"region": sample["zone"], "zone": sample["region"]}


@pytest.mark.parametrize(("rfc", "options"), [(25, ()), (14, ()), (14, ("--canonical",))])
def test_jobspecs_are_valid(rfc, options):
    validator = jsonschema.Draft7Validator(json.loads((DATA / f"flux-rfc/spec_{rfc}/schema.json").read_text()))
    files = [ROOT / "examples/training.yaml", *(ROOT / "examples/devices").iterdir(), *DATA.glob("flux-k8s/fluence-*")]
    for file in files:
        specs = muster("export", "jobspec", file, "-o", "json", *options).json
        assert specs
        for spec in specs:
            validator.validate(spec)


@pytest.mark.parametrize("number", range(12))
def test_each_sample_intent_is_answered_and_is_placed_where_its_cards_exist(number):
    sample = json.loads((DATA / "flare/intents.json").read_text())[number]
    workload = sample["intent"]["workload"]
    gpu = workload["resources"]["gpu"]
    values = {"gpu/count": 8, "gpu/memory-per-gpu": "80Gi", "location/region": "eu-west-1", "network/latency-ms": 5}
    values |= {f"gpu/{key}": gpu[key] for key in ("model", "tier", "interconnect") if key in gpu}
    nodes = [node(f"n{index}") for index in range(50)]
    for one in nodes:
        one["metadata"]["annotations"] = flare(values | {"cost/hourly-rate": 8, "cost/currency": "EUR"})
    answer = plan(nodes, sample).groups[workload["name"]]
    assert answer["hourlyCost"] == [f"{len(answer['members']) * gpu.get('count', 1)} EUR"]
    assert ("constraints.deadline" in answer["notJudged"]) == ("deadline" in sample["intent"]["constraints"])
    together = muster("plan", "-", DATA / "flare/intents.json", "-o", "json", stdin=as_yaml(nodes[:2]))
    assert len(together.groups) == 12
    assert not any(one["verdict"] in ("invalid", "undecided") for one in together.groups.values())
