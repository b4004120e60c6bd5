"""Nodes and pods for the demo, and for a sandbox that was given no nodes."""

from extender.model.json import Json
from extender.readers.files import Document

GPU = "nvidia.com/gpu"


def node(name: str, *, cpu: int, memory: str, gpus: int = 0, zone: str = "zone-a") -> Json:
    capacity = {"cpu": str(cpu), "memory": memory, "pods": "110"}
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "topology.kubernetes.io/zone": zone}
    if gpus:
        capacity[GPU] = str(gpus)
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": capacity},
    }


def gpu_node(name: str, zone: str = "zone-a") -> Json:
    return node(name, cpu=64, memory="512Gi", gpus=8, zone=zone)


def cpu_node(name: str, zone: str = "zone-a") -> Json:
    return node(name, cpu=32, memory="128Gi", zone=zone)


def default_nodes() -> list[Json]:
    zones = ("zone-a", "zone-a", "zone-b", "zone-b")
    return [*(gpu_node(f"gpu-{index}", zone) for index, zone in enumerate(zones)), cpu_node("cpu-0")]


def member(name: str, *, group: str, size: int, scheduler: str, cpu: int, gpus: int = 0) -> Json:
    resources: Json = {"requests": {"cpu": str(cpu)}}
    if gpus:
        resources["limits"] = {GPU: str(gpus)}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "annotations": {"muster.sched/group": group, "muster.sched/group-size": str(size)}},
        "spec": {
            "schedulerName": scheduler,
            "restartPolicy": "Never",
            "containers": [{"name": "main", "image": "busybox", "resources": resources}],
        },
    }


def as_documents(bodies: list[Json]) -> list[Document]:
    return [Document(body=body, place=f"the sample {body['metadata']['name']}") for body in bodies]
