"""Makers of workloads, of their pods, and of other schedulers' objects."""

import json

from tests.makers import pod

COSCHEDULING = "scheduling.x-k8s.io/v1alpha1"
VOLCANO = "scheduling.volcano.sh/v1beta1"
NATIVE = "scheduling.k8s.io/v1alpha2"
KOORDINATOR = "scheduling.sigs.k8s.io/v1alpha1"
KAI = "scheduling.run.ai/v2alpha2"
JOB_SET = "jobset.x-k8s.io/v1alpha2"
LEADER_WORKER_SET = "leaderworkerset.x-k8s.io/v1"
LWS = "leaderworkerset.sigs.k8s.io/"
POD_GROUP_LABEL = "scheduling.x-k8s.io/pod-group"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"


def marked(name, annotations=None, **fields):
    """A pod with annotations of any prefix."""
    made = pod(name, **fields)
    made["metadata"]["annotations"] |= annotations or {}
    return made


def template(app, labels=None, **fields):
    member = marked(app, labels={"app": app, **(labels or {})}, **fields)
    return {"metadata": {key: member["metadata"][key] for key in ("labels", "annotations")}, "spec": member["spec"]}


def _object(api_version, kind, name, spec, metadata=None):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, "spec": spec}


def job(name, parallelism, completions=None, *, spec=None, metadata=None, **fields):
    """Further keywords go to the pods."""
    counts = {"parallelism": parallelism, **({"completions": completions} if completions else {})}
    pods = template(name, restartPolicy="Never", **fields)
    return _object("batch/v1", "Job", name, {**counts, "template": pods, **(spec or {})}, metadata)


def replicated(kind, name, replicas, *, spec=None, metadata=None, **fields):
    own = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template(name, **fields)}
    return _object("apps/v1", kind, name, own | (spec or {}), metadata)


def job_set(name, *jobs, **spec):
    """Each of `jobs` is a Job, its number of replicas, and any further fields of that replicated Job."""
    parts = [
        {"name": one["metadata"]["name"], "replicas": replicas, "template": {"spec": one["spec"]}, **dict(*more)}
        for one, replicas, *more in jobs
    ]
    return _object(JOB_SET, "JobSet", name, {"replicatedJobs": parts, **spec})


def job_set_labels(name, part, jobs=None):
    labels = {"jobset-name": name, "replicatedjob-name": part, **({"global-replicas": str(jobs)} if jobs else {})}
    return {f"jobset.sigs.k8s.io/{key}": value for key, value in labels.items()}


def leader_worker_set(name, size, *, spec=None, **fields):
    templates = {"size": size, "workerTemplate": template(name, **fields)}
    return _object(LEADER_WORKER_SET, "LeaderWorkerSet", name, {"leaderWorkerTemplate": templates, **(spec or {})})


def lws_pod(name, worker, size, **fields):
    labels = {f"{LWS}name": name, f"{LWS}group-index": "0", f"{LWS}worker-index": str(worker)}
    return marked(f"{name}-0-{worker}", {f"{LWS}size": str(size)}, labels=labels, **fields)


def pod_group(api_version, name, **spec):
    return _object(api_version, "PodGroup", name, spec)


def owned_by(owner):
    """For `metadata=`."""
    metadata = owner["metadata"]
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": metadata["name"], "controller": True}
    return {"ownerReferences": [reference | {"uid": metadata.get("uid", "")}]}


def pods_of(owner, *indexes):
    """As its controller would create them."""
    pods = owner["spec"]["template"]
    metadata = pods["metadata"] | owned_by(owner)
    return [
        {"kind": "Pod", "metadata": metadata | {"name": f"{owner['metadata']['name']}-{index}"}, "spec": pods["spec"]}
        for index in indexes
    ]


def expecting(name, group, count, *, timeout=None, entry=None, **fields):
    """A leader whose members will each ask for 1 CPU, unless `entry` says otherwise."""
    expect = json.dumps([{"count": count, "requests": {"cpu": 1}} | (entry or {})])
    marks = {"expect": expect, "expect-timeout": timeout}
    return pod(name, group=group, size=count + 1, marks=marks, **({"cpu": 1} | fields))


def spark_pod(name, application, role, executors=2):
    """As the Spark operator marks them for YuniKorn: only the driver has the task groups."""
    annotations = {"yunikorn.apache.org/task-group-name": role}
    if role == "driver":
        groups = [
            {"name": task, "minMember": count, "minResource": {"cpu": "1"}}
            for task, count in (("driver", 1), ("executor", executors))
        ]
        annotations["yunikorn.apache.org/task-groups"] = json.dumps(groups)
    return marked(name, annotations, labels={"spark-app-selector": application}, cpu=1)


def crd(api_version, kind, status_subresource=True):
    """With no schema, so that Muster is also sent what the project's own CRD would refuse."""
    api_group, version = api_version.split("/")
    plural = f"{kind.lower()}s"
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
        "subresources": {"status": {}} if status_subresource else {},
    }
    spec = {"group": api_group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [served]}
    approval = {"annotations": {"api-approved.kubernetes.io": "unapproved, only for tests"}}
    return _object("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{api_group}", spec, approval)


def gangs(size):
    """For each convention: the fields that put a pod into a group of that name and size, and the objects it needs."""
    count = str(size)
    koordinator, kueue, legacy = (
        "gang.scheduling.koordinator.sh/",
        "kueue.x-k8s.io/",
        "pod-group.scheduling.sigs.k8s.io",
    )
    fluence = "fluence.flux-framework.org/group"
    marks = {
        "coscheduling": ({POD_GROUP_LABEL: "coscheduling"}, {}, COSCHEDULING),
        "legacy": ({f"{legacy}/name": "legacy", f"{legacy}/min-available": count}, {}, None),
        "fluence-classic": ({POD_GROUP_LABEL: "fluence-classic", "fluence.group-size": count}, {}, None),
        "fluence": ({fluence: "fluence"}, {f"{fluence}-size": count}, None),
        "volcano": ({}, {VOLCANO_GROUP: "volcano"}, VOLCANO),
        "kueue": ({f"{kueue}pod-group-name": "kueue"}, {f"{kueue}pod-group-total-count": count}, None),
        "koordinator": ({}, {f"{koordinator}name": "koordinator", f"{koordinator}min-available": count}, None),
        "koordinator-label": ({legacy: "koordinator-label"}, {}, KOORDINATOR),
        "kai": ({}, {"pod-group-name": "kai"}, KAI),
        "lws-0": ({f"{LWS}name": "lws", f"{LWS}group-index": "0"}, {f"{LWS}size": count}, None),
    }
    return {
        name: ({"labels": labels, "annotations": annotations}, [pod_group(api, name, minMember=size)] if api else [])
        for name, (labels, annotations, api) in marks.items()
    }
