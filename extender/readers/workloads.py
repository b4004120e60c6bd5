"""A Job, Deployment, ReplicaSet or StatefulSet in a file, as the pods that its controller would create."""

from collections.abc import Iterator

from extender.model import names
from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.marking import MAX_GROUP_SIZE
from extender.readers.metadata import read_namespace

WORKLOAD_GROUPS = {"Job": "batch", "Deployment": "apps", "ReplicaSet": "apps", "StatefulSet": "apps"}


def pods_at_once(kind: str, workload: Json) -> int:
    spec = workload["spec"]
    if kind != "Job":
        return 1 if spec.get("replicas") is None else int(spec["replicas"])
    conditions = (workload.get("status") or {}).get("conditions") or ()
    if any(c.get("type") in ("Complete", "Failed") and c.get("status") == "True" for c in conditions):
        return 0
    parallelism = 1 if spec.get("parallelism") is None else int(spec["parallelism"])
    return parallelism if spec.get("completions") is None else min(parallelism, int(spec["completions"]))


def expand(kind: str, workload: Json) -> Iterator[tuple[str, Json]]:
    """Kind and body of each pod, and of a StatefulSet's volume claims."""
    metadata, spec = workload["metadata"], workload["spec"]
    name, namespace, count = metadata["name"], read_namespace(metadata), pods_at_once(kind, workload)
    if count > MAX_GROUP_SIZE:
        raise InputError(f"it stands for {count:,} pods, and the limit is {MAX_GROUP_SIZE:,}")
    template = spec["template"].get("metadata") or {}
    labels, annotations = template.get("labels") or {}, template.get("annotations") or {}
    marks = labels | annotations
    if names.GROUP in marks and names.GROUP_SIZE not in marks:
        annotations = annotations | {names.GROUP_SIZE: str(count)}
    owner = {"kind": kind, "name": name, "uid": metadata.get("uid") or f"{kind}/{namespace}/{name}", "controller": True}
    for index in range(count):
        pod_name = f"{name}-{index}"
        volumes = {volume["name"]: volume for volume in spec["template"]["spec"].get("volumes") or ()}
        for claim in spec.get("volumeClaimTemplates") or ():
            volume = claim["metadata"]["name"]
            volumes[volume] = {"name": volume, "persistentVolumeClaim": {"claimName": f"{volume}-{pod_name}"}}
            yield (
                "PersistentVolumeClaim",
                claim | {"metadata": {"name": f"{volume}-{pod_name}", "namespace": namespace}},
            )
        pod_metadata = {
            "name": pod_name,
            "namespace": namespace,
            "uid": f"{owner['uid']}/{index}",
            "labels": _controller_labels(kind, spec, name, index) | labels,
            "annotations": annotations,
            "ownerReferences": [owner],
            "creationTimestamp": metadata.get("creationTimestamp"),
        }
        yield "Pod", {"metadata": pod_metadata, "spec": spec["template"]["spec"] | {"volumes": list(volumes.values())}}


def _controller_labels(kind: str, spec: Json, name: str, index: int) -> Json:
    """Affinity and spread often select on these."""
    if kind == "StatefulSet":
        return {"statefulset.kubernetes.io/pod-name": f"{name}-{index}", "apps.kubernetes.io/pod-index": str(index)}
    if kind != "Job":
        return {}
    indexed = (
        {"batch.kubernetes.io/job-completion-index": str(index)} if spec.get("completionMode") == "Indexed" else {}
    )
    return {"job-name": name, "batch.kubernetes.io/job-name": name, **indexed}
