"""Makers of the objects that only a real control plane acts on."""

from tests.makers import pod


def _template(name, **fields):
    member = pod(name, labels={"app": name}, **fields)
    return {"metadata": {key: member["metadata"][key] for key in ("labels", "annotations")}, "spec": member["spec"]}


def job(name, *, size, **fields):
    template = _template(name, group=name, size=size, restartPolicy="Never", **fields)
    spec = {"parallelism": size, "completions": size, "completionMode": "Indexed", "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def deployment(name, *, replicas, size, **fields):
    template = _template(name, group=name, size=size, **fields)
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def storage_class(name, provisioner="kubernetes.io/no-provisioner", **fields):
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
        **fields,
    }


def volume(name, *, reachable_from=None, storage_class="", access="ReadWriteOnce", **spec):
    """`reachable_from` is a node label, as (key, value)."""
    if reachable_from:
        key, value = reachable_from
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": {
            "capacity": {"storage": "1Gi"},
            "accessModes": [access],
            "storageClassName": storage_class,
            "csi": {"driver": "disks.example.com", "volumeHandle": name},
            **spec,
        },
    }


def claim(name, *, volume=None, storage_class="", access="ReadWriteOnce"):
    spec = {"accessModes": [access], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": storage_class}
    if volume:
        spec["volumeName"] = volume
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def mounts(*claims):
    """For `volumes=`."""
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def priority(name, value, **fields):
    kind = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return kind | {"metadata": {"name": name}, "value": value, **fields}
