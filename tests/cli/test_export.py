from collections import Counter

import pytest
import yaml

from tests.cli.running import as_yaml, muster
from tests.makers import ZONE, device, flare, group, node, nvidia_labels, pod, pool

A100 = {"gpu/vendor": "nvidia", "gpu/model": "nvidia-a100", "gpu/count": 4, "gpu/memory-per-gpu": "40Gi"}


def annotated(name, values, **fields):
    body = node(name, **fields)
    body["metadata"]["annotations"] = flare(values)
    return body


def export(form, *objects, options=()):
    return muster("export", form, "-", "-o", "json", *options, stdin=as_yaml(objects))


def offered(flavor):
    return flavor["spec"]["flavorType"]["typeData"]["characteristics"]


def test_a_flavor_multiplies_memory_and_cores_and_offers_what_is_free():
    values = A100 | {"gpu/cores": 6000, "network/latency-ms": 0.5, "cost/hourly-rate": 3.5, "cost/currency": "eur"}
    values |= {"location/region": "eu-west-1", "location/zone": "a", "gpu/dedicated": "false"}
    (flavor,) = export("flavors", annotated("n1", values), node("cpu"), pod("p", on="n1", cpu=4)).json["items"]
    assert offered(flavor)["cpu"] == "60"
    assert offered(flavor)["gpu"] == {
        "vendor": "nvidia",
        "model": "nvidia-a100",
        "count": 4,
        "memory": "160Gi",
        "cores": "24k",
        "clock_speed": "0",
        "interconnect_bandwidth": "0",
        "network_bandwidth": "0",
        "network_latency_ms": 1,
        "hourly_rate": 3.5,
        "region": "eu-west-1",
        "zone": "a",
    }
    assert flavor["spec"]["price"] == {"amount": "3.5", "currency": "EUR", "period": "hourly"}


def test_unlike_cards_divide_a_node_and_a_full_node_is_unavailable():
    cards = pool("p", *(device(f"g{n}", attributes={"model": model}) for n, model in enumerate("aaab")), on="n1")
    items = export("flavors", node("n1"), cards, annotated("n2", A100, gpus=4), pod("p", on="n2", gpus=4)).json["items"]
    assert [(offered(one)["gpu"]["count"], offered(one)["cpu"]) for one in items[:2]] == [(3, "48"), (1, "16")]
    assert [one["spec"]["availability"] for one in items] == [True, True, False]
    assert len({one["metadata"]["name"] for one in items}) == 3


@pytest.mark.parametrize(("key", "flavors"), [("gpu/count", 1), ("cost/hourly-rate", 2)])
def test_a_malformed_annotation_is_never_zero(key, flavors):
    run = export("flavors", annotated("bad", A100 | {key: "4,5"}, gpus=4), annotated("good", A100))
    assert (run.status, len(run.json["items"])) == (2, flavors)
    assert all(part in run.err for part in ("node bad", *flare({key: ""})))
    assert all(one["spec"]["price"]["amount"] == "" for one in run.json["items"])


def test_the_lagrange_report_adds_up_and_has_a_status_for_each_card():
    gpu = node("n1", gpus=2, memory="257700Mi", labels=nvidia_labels("Tesla-T4", 2, 15360))
    gpu["status"]["nodeInfo"] = {"machineID": "abc", "architecture": "amd64"}
    running = pod("p", on="n1", gpus=1, cpu="1500m", memory="1Gi")
    report = export("lagrange", gpu, node("n2"), running, options=("--node-id", "04ab", "--region", "CA")).json
    machine, other = report["cluster_info"]
    assert (report["node_id"], report["region"], machine["machine_id"], machine["model"]) == (
        "04ab",
        "CA",
        "abc",
        "amd64",
    )
    assert machine["cpu"] == machine["vcpu"] == {"total": "64", "used": "2", "free": "62"}
    assert machine["memory"] == {"total": "251.00 GiB", "used": "1.00 GiB", "free": "250.00 GiB"}
    assert [one["status"] for one in machine["gpu"]["details"]] == ["occupied", "available"]
    assert machine["gpu"]["details"][1]["fb_memory_usage"] == {
        "total": "15360 MiB",
        "used": "0 MiB",
        "free": "15360 MiB",
    }
    assert other["gpu"] == {"driver_version": "", "cuda_version": "", "attached_gpus": 0, "details": None}


def test_the_graph_is_a_tree_with_one_subnet_for_each_zone():
    small = {"cpu": 4, "memory": "2Gi"}
    nodes = [node(f"n{n}", zone=zone, gpus=2, **small) for n, zone in enumerate("aab")]
    nodes += node("gaudi", resources={"habana.ai/gaudi": 2}, **small), node("off", zone="c", unschedulable=True)
    busy = pod("p", on="n0", cpu="500m", gpus=1, memory="1Gi")
    graph = export("jgf", nodes, busy).json["graph"]
    vertices = {one["id"]: one["metadata"] for one in graph["nodes"]}
    types = {"cluster": 1, "subnet": 3, "node": 4, "core": 15, "memory": 7, "gpu": 5, "habana.ai-gaudi": 2}
    assert Counter(one["type"] for one in vertices.values()) == types
    paths = {key: one["paths"]["containment"] for key, one in vertices.items()}
    assert len(set(paths.values())) == len(graph["edges"]) + 1 == len(vertices)
    for edge in graph["edges"]:
        assert paths[edge["target"]] == f"{paths[edge['source']]}/{vertices[edge['target']]['name']}"
    assert all(one["uniq_id"] == int(key) for key, one in vertices.items())
    assert len(export("jgf", nodes, busy, options=["--total"]).json["graph"]["nodes"]) == len(vertices) + 3


def test_a_group_becomes_one_jobspec_for_each_shape():
    launcher = pod("launcher", group="g", size=4, cpu="100m", activeDeadlineSeconds=60)
    launcher["spec"]["containers"][0] |= {"command": ["mpirun"], "args": ["-n", 3]}
    workers = group("g", size=4, members=3, cpu="2500m", memory="1Gi", gpus=2, nodeSelector={ZONE: "a"})
    first, second = yaml.safe_load_all(muster("export", "jobspec", "-", stdin=as_yaml(launcher, workers)).out)
    assert (first["tasks"][0]["command"], first["attributes"]["system"]) == (["mpirun", "-n", "3"], {"duration": 60})
    (slot,) = second["resources"]
    assert (slot["count"], slot["with"]) == (3, [{"type": "core", "count": 3}, {"type": "gpu", "count": 2}])
    assert second["attributes"]["system"]["constraints"] == {"properties": [f"{ZONE}=a"]}
    assert second["attributes"]["user"]["memory"] == "1Gi"


def test_what_a_jobspec_cannot_say_is_named():
    claims = "[{name: half, class: gpu, fraction: 0.5}]"
    asker = pod("p", memory="1Gi", resources={"habana.ai/gaudi": 1}, marks={"claims": claims})
    run = export("jobspec", asker)
    assert all(part in run.err for part in ("cannot ask for habana.ai-gaudi", "claim half becomes 1 of any whole gpu"))
    (canonical,) = export("jobspec", asker, options=["--canonical"]).json
    asked = {one["type"]: one["count"] for one in canonical["resources"][0]["with"]}
    assert asked == {"core": 1, "memory": 1024, "gpu": 1, "habana.ai-gaudi": 1}


def test_a_group_can_be_named():
    pods = group("train", size=1), group("other", size=1, on="n1"), node("n1")
    assert [one["attributes"]["user"]["group"] for one in export("jobspec", pods).json] == ["default/train"]
    assert export("jobspec", pods, options=("--group", "other")).json[0]["attributes"]["user"]["pods"] == ["other-0"]
    assert "did you mean train?" in export("jobspec", pods, options=("--group", "trian")).err
