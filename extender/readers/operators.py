"""A JobSet or a LeaderWorkerSet in a file, as the Jobs or pods that its operator would create."""

from collections.abc import Iterator

from extender.model.errors import InputError
from extender.model.json import Json
from extender.model.workload import JOB, JOB_SET
from extender.readers.conventions import job_set, leader_worker_set
from extender.readers.marking import MAX_GROUP_SIZE
from extender.readers.metadata import read_namespace
from extender.readers.owners import or_one, pods_at_once


def jobs_of(raw: Json) -> Iterator[Json]:
    name, parts = raw["metadata"]["name"], raw["spec"]["replicatedJobs"]
    _check_count(sum(or_one(p.get("replicas")) * max(pods_at_once(JOB, p["template"]["spec"]), 1) for p in parts))
    for part in parts:
        labels = {job_set.NAME: name, job_set.REPLICATED_JOB: part["name"]}
        spec = part["template"]["spec"]
        template = spec["template"] | {"metadata": _marked(spec["template"], labels, {})}
        for index in range(or_one(part.get("replicas"))):
            metadata = _marked(part["template"], labels, {}) | _identity(raw, f"{name}-{part['name']}-{index}")
            owner = {"kind": JOB_SET, "name": name, "controller": True}
            yield {"metadata": metadata | {"ownerReferences": [owner]}, "spec": spec | {"template": template}}


def pods_of(raw: Json) -> Iterator[Json]:
    name, templates = raw["metadata"]["name"], raw["spec"]["leaderWorkerTemplate"]
    size, replicas = or_one(templates.get("size")), or_one(raw["spec"].get("replicas"))
    _check_count(max(size, 1) * replicas)
    for group in range(replicas):
        for worker in range(max(size, 1)):
            template = (None if worker else templates.get("leaderTemplate")) or templates["workerTemplate"]
            labels = {
                leader_worker_set.NAME: name,
                leader_worker_set.GROUP_INDEX: str(group),
                leader_worker_set.WORKER_INDEX: str(worker),
            }
            metadata = _marked(template, labels, {leader_worker_set.SIZE: str(size)})
            identity = _identity(raw, f"{name}-{group}-{worker}" if worker else f"{name}-{group}")
            yield {"metadata": metadata | identity, "spec": template["spec"]}


def _marked(template: Json, labels: Json, annotations: Json) -> Json:
    metadata = template.get("metadata") or {}
    return {
        "labels": (metadata.get("labels") or {}) | labels,
        "annotations": (metadata.get("annotations") or {}) | annotations,
    }


def _identity(owner: Json, name: str) -> Json:
    metadata = owner["metadata"]
    return {"name": name, "namespace": read_namespace(metadata), "creationTimestamp": metadata.get("creationTimestamp")}


def _check_count(count: int) -> None:
    if count > MAX_GROUP_SIZE:
        raise InputError(f"it stands for {count:,} pods, and the limit is {MAX_GROUP_SIZE:,}")
