"""The examples of both Fluences, planned as they are."""

import pytest

from extender.readers.files import read_documents
from tests.makers import node
from tests.planning import decide
from tests.shared_data import DATA, needs_data

pytestmark = needs_data

GROUPS = {
    "flux-k8s/default-job.yaml": {"default-job": 1},
    "flux-k8s/default-scheduler-pod.yaml": {"default-scheduler-pod": 1},
    "flux-k8s/fluence-scheduler-pod.yaml": {"fluence-scheduled-pod": 1},
    "flux-k8s/fluence-job.yaml": {"fluence-job": 1},
    "flux-k8s/fluence-sized-job.yaml": {"fluence-sized-job": 3},
    "flux-k8s/indexed-jobs": {"job-1": 5, "job-2": 5},
    "flux-k8s/pod-group-jobs": {"job-0": 4, "job-1": 4},
    **{
        f"flux-k8s/fluence-{kind}.yaml": {f"example-{kind}-{index}": 1 for index in range(3)}
        for kind in ("deployment", "replicaset", "statefulset")
    },
    "fluence/multi-gang.yaml": {"gang3": 2},
    "fluence/multi-gang-contention.yaml": {"gang-a": 2, "gang-b": 2},
    "fluence/multi-gang-requeue.yaml": {"gang-win": 2, "gang-wait": 2},
    "fluence/podgroup.yaml": {"training": 2},
    "fluence/single-podgroup.yaml": {"training": 1},
}


def placed(sample, cpu):
    bodies = [document.body for document in read_documents([str(DATA / sample)])]
    return {name: len(one.tenants) for name, one in decide(node("n", cpu=cpu), bodies).items()}


@pytest.mark.parametrize("sample", GROUPS)
def test_each_example_makes_its_groups(sample):
    assert placed(sample, cpu=64) == GROUPS[sample]


@pytest.mark.parametrize(
    ("sample", "cpu", "expected"),
    [
        ("flux-k8s/pod-group-jobs", 21, {"job-0": 4, "job-1": 0}),
        ("fluence/multi-gang-contention.yaml", 3, {"gang-a": 2, "gang-b": 0}),
        ("fluence/multi-gang-requeue.yaml", 3, {"gang-win": 2, "gang-wait": 0}),
        ("fluence/podgroup.yaml", 7, {"training": 0}),
    ],
)
def test_a_gang_that_does_not_fit_gets_nothing(sample, cpu, expected):
    assert placed(sample, cpu) == expected
