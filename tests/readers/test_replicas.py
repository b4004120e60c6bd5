"""A pod is copied from a sibling, and a bound one is decoded in part. It must be what reading it alone gives."""

import copy
import random

import orjson
import pytest

from extender.kube.pod_pages import read_pods
from extender.readers import pods
from tests.makers import apart, container, near, pod, prefer, spread

ONE_CPU, TWO_CPUS = {"cpu": "1"}, {"cpu": "2"}
NOON, EVENING = "2026-01-01T12:00:00Z", "2026-01-01T18:00:00Z"
EVICTION = '{"version": 1, "uid": "u1", "at": 1, "since": 1, "kind": "Preempted", "message": "", "whole": true}'
VISIBLE = "metadata.annotations['muster.sched/visible-devices']"
PORT = [{"containerPort": 80}]
VARIANTS = {
    ("metadata", "name"): ["a", "b"],
    ("metadata", "uid"): ["u1", "u2"],
    ("metadata", "resourceVersion"): ["1", "2"],
    ("metadata", "namespace"): ["x", "y"],
    ("metadata", "creationTimestamp"): [NOON, EVENING],
    ("metadata", "deletionTimestamp"): [None, NOON, EVENING],
    ("metadata", "labels"): [{"app": "a"}, {"app": "b", "apps.kubernetes.io/pod-index": "3"}],
    ("metadata", "annotations"): [
        {},
        {"muster.sched/plan": "a-1", "muster.sched/term": "3-a"},
        {"muster.sched/plan": "a-2", "muster.sched/wake": "a-1"},
        {"muster.sched/group": "g", "muster.sched/group-size": "2"},
        {"muster.sched/group": "g", "muster.sched/expect": "[{count: 2, requests: {cpu: 1}}]"},
        {"muster.sched/claims": "[{name: g, class: gpu}]", "muster.sched/allocation": "garbled"},
        {"state.muster.sched/eviction": EVICTION},
    ],
    ("metadata", "ownerReferences"): [[{"kind": "Job", "name": n, "uid": n, "controller": True}] for n in "jk"],
    ("spec", "nodeName"): ["n1", "n2", None],
    ("spec", "schedulingGates"): [None, [{"name": "muster.sched/group"}], [{"name": "other"}]],
    ("spec", "schedulerName"): ["muster", "default-scheduler"],
    ("spec", "containers"): [
        [container(cpu=1, ports=PORT)],
        [container(gpus=2, env=[{"name": "A", "value": "b"}])],
        [container(cpu=1, env=[{"valueFrom": {"fieldRef": {"fieldPath": VISIBLE}}}])],
        [container(cpu=1), container("other", cpu=2, ports=[{"containerPort": 1, "hostPort": 1}])],
    ],
    ("spec", "initContainers"): [None, [container("i", cpu=4)], [container("i", cpu=4, restartPolicy="Always")]],
    ("spec", "resources"): [None, {"requests": {"cpu": "16"}}],
    ("spec", "overhead"): [None, ONE_CPU],
    ("spec", "hostNetwork"): [False, True],
    ("spec", "affinity"): [None, apart("zone", app="a"), near("zone", app="a"), prefer(zone="a")],
    ("spec", "tolerations"): [None, [{"operator": "Exists"}]],
    ("spec", "nodeSelector"): [None, {"zone": "a"}],
    ("spec", "topologySpreadConstraints"): [None, [spread("zone", {"app": "a"})]],
    ("spec", "volumes"): [
        None,
        [{"name": "v", "ephemeral": {"x": 1}}],
        [{"persistentVolumeClaim": {"claimName": "c"}}],
    ],
    ("spec", "resourceClaims"): [None, [{"name": "r", "resourceClaimTemplateName": "t"}]],
    ("spec", "activeDeadlineSeconds"): [None, 60],
    ("spec", "priority"): [0, 5],
    ("spec", "priorityClassName"): [None, "high"],
    ("spec", "preemptionPolicy"): [None, "Never"],
    ("spec", "schedulingGroup"): [None, {"podGroupName": "pg"}],
    ("spec", "workloadRef"): [None, {"name": "w"}],
    ("status", "phase"): ["Running", "Pending", "Succeeded", "Failed"],
    ("status", "nominatedNodeName"): [None, "n1"],
    ("status", "startTime"): [NOON, EVENING],
    ("status", "conditions"): [
        None,
        [{"type": "Ready", "status": "False", "lastTransitionTime": NOON}],
        [{"type": "PodScheduled", "status": "True", "lastTransitionTime": EVENING}],
        [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "no room"}],
        [{"type": "PodResizePending", "reason": "Infeasible"}],
    ],
    ("status", "containerStatuses"): [
        None,
        [{"name": "main", "resources": {"requests": TWO_CPUS}}],
        [{"name": "main", "resources": {}, "allocatedResources": {"cpu": "500m"}}],
    ],
    ("status", "initContainerStatuses"): [None, [{"name": "i", "resources": {"requests": {"cpu": "9"}}}]],
    ("status", "resources"): [None, {"requests": {"cpu": "20"}}],
    ("status", "allocatedResources"): [None, {"cpu": "30"}],
    ("status", "resourceClaimStatuses"): [None, *([{"name": "r", "resourceClaimName": name}] for name in "cd")],
    ("status", "extendedResourceClaimStatus"): [None, {"resourceClaimName": "e"}],
}


def made(choices):
    raw = pod("p") | {"status": {}}
    for (part, key), value in choices.items():
        raw[part].pop(key, None)
        if value is not None:
            raw[part][key] = copy.deepcopy(value)
    return raw


def listed(*raws):
    return list(read_pods(orjson.dumps({"metadata": {}, "items": raws}))[1])


def alone(raw, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pods, "likeness", lambda raw: None)
        patch.setattr("extender.readers.requests._known", {})
        return pods.read_pod(raw)


@pytest.mark.parametrize("seed", range(30))
def test_a_pod_that_differs_from_its_sibling_in_one_field_is_read_as_itself(seed, monkeypatch):
    rng = random.Random(seed)
    base = {place: values[0] if rng.random() < 0.7 else rng.choice(values) for place, values in VARIANTS.items()}
    base["spec", "nodeName"] = "n1" if seed % 3 else None
    for raw in (made(base | {place: value}) for place, values in VARIANTS.items() for value in values):
        for sibling, own in (listed(made(base), raw), (made(base), raw)):
            pods.read_pod(sibling)
            assert pods.read_pod(own) == alone(raw, monkeypatch)


def test_only_a_pending_pod_is_decoded_with_its_environment():
    waiting = pod("p", containers=[container(env=[{"name": "A"}])])
    bound = pod("p", containers=[container(env=[{"name": "A"}])], on="n") | {"status": {"phase": "Running"}}
    assert ["env" in one["spec"]["containers"][0] for one in listed(bound, waiting, bound)] == [False, True, False]


def test_replicas_are_alike_though_each_has_its_own_volume_for_its_token():
    token = [[{"name": f"kube-api-access-{own}", "projected": {"sources": []}}] for own in "ab"]
    first, second = listed(*(pod(f"p{i}", on=f"n{i}", volumes=token[i]) | {"status": {}} for i in range(2)))
    assert first.shared == second.shared
