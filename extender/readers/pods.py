"""A pod from the API server, or one that has passed its schema."""

import json
import sys
from collections.abc import Hashable

from extender.model import names
from extender.model.claim import BUILT_IN_CLASS
from extender.model.constraints import ANY_NODE
from extender.model.device import asks_for_accelerators, is_gpu_resource
from extender.model.frozen import Labels, copier, copy_with
from extender.model.json import Json
from extender.model.pod import ANY_DRIVER, NO_TERM, Demand, Health, Marking, Phase, Pod
from extender.readers.allocation import read_allocation
from extender.readers.claims import read_device_asks
from extender.readers.constraints import read_affinity_terms, read_host_ports, read_node_rules, read_spread
from extender.readers.conventions.siblings import read_pod_marking
from extender.readers.dra.claims import read_claim_references
from extender.readers.dra.extended import read_named_claim, with_extended_claim
from extender.readers.evictions import read_eviction, read_start
from extender.readers.expectations import read_hold
from extender.readers.marking import MAX_GROUP_NAME
from extender.readers.metadata import read_labels, read_namespace, read_owner, read_time, shared
from extender.readers.queues import read_charged
from extender.readers.ranks import read_rank
from extender.readers.replicas import likeness
from extender.readers.requests import effective_requests
from extender.readers.rule_limits import excess
from extender.readers.volumes import read_mounts

_PHASES = {"Succeeded": Phase.SUCCEEDED, "Failed": Phase.FAILED}
KINDS_REMEMBERED = 1024  # a list has the replicas of one workload side by side
_replicas: dict[Hashable, Pod] = {}
_bound_like = copier(Pod, "uid", "name", "created", "node", "health", "bound_at")
_pending_like = copier(Pod, "uid", "name", "created", "version", "plan", "term", "nominated", "refusal")


def read_pod(raw: Json) -> Pod:
    if (kind := likeness(raw)) is None:
        return _read_pod(raw)
    if (replica := _replicas.get(kind)) is None:
        if len(_replicas) >= KINDS_REMEMBERED:
            _replicas.clear()
        replica = _replicas[kind] = _read_pod(raw)
        return replica
    metadata, status = raw["metadata"], raw.get("status") or {}
    name, created = metadata["name"], read_time(metadata.get("creationTimestamp"))
    uid = metadata.get("uid") or f"{replica.namespace}/{name}"
    if replica.node:
        node = sys.intern(raw["spec"]["nodeName"])
        return _bound_like(replica, uid, name, created, node, *_progress(status))
    return _pending_like(replica, uid, name, created, *_marks(metadata, status))


def _marks(metadata: Json, status: Json) -> tuple[str, str, int, str, str]:
    """Of a pending pod: its version, plan, term, nomination and refusal."""
    annotations = metadata.get("annotations") or {}
    return (
        metadata.get("resourceVersion") or "",
        _text(annotations, names.PLAN),
        _term(_text(annotations, names.TERM)),
        status.get("nominatedNodeName") or "",
        _refusal(status),
    )


def _read_pod(raw: Json) -> Pod:
    metadata, spec = raw["metadata"], raw["spec"]
    annotations, labels = metadata.get("annotations") or {}, read_labels(metadata)
    demand = _read_demand(metadata["name"], read_namespace(metadata), labels, spec, raw.get("status") or {})
    marking = read_pod_marking(metadata, spec, demand.requests)
    if fault := excess(demand):
        return _pod(
            raw,
            labels,
            Demand(demand.requests, resource_claims=demand.resource_claims),
            copy_with(marking, fault=fault),
        )
    if not spec.get("nodeName"):
        demand, marking = _with_device_asks(demand, marking, annotations)
        if demand.claims and _reads_visible_devices(spec):
            demand = copy_with(demand, reads_visible_devices=True)
    elif names.CLAIMS in annotations or asks_for_accelerators(demand.requests):
        asked, _ = _with_device_asks(Demand(demand.requests, read_node_rules(spec)), marking, annotations)
        demand = demand if excess(asked) else copy_with(demand, asked=asked)
    return _pod(raw, labels, demand, marking, _wanted(raw, labels, demand, marking))


def _wanted(raw: Json, labels: Labels, demand: Demand, marking: Marking) -> Demand | None:
    """For a bound pod that a controller would replace. Most of a cluster's are in no group, and are spared the work."""
    metadata, spec = raw["metadata"], raw["spec"]
    may_be_member = marking.group or spec.get("schedulerName", "default-scheduler") != "default-scheduler"
    if not (spec.get("nodeName") and may_be_member and metadata.get("ownerReferences")):
        return None
    namespace, asked = read_namespace(metadata), demand.asked
    wanted = copy_with(
        demand,
        node_rules=asked.node_rules if asked else read_node_rules(spec),
        affinity=read_affinity_terms(spec, "podAffinity", namespace, labels),
        spread=read_spread(spec, namespace, labels),
        asked=None,
        ephemeral_claims=(),
    )
    if asked:
        wanted = copy_with(wanted, claims=asked.claims, links=asked.links, gpu_selector=asked.gpu_selector)
    return None if excess(wanted) else shared(wanted)


def read_bare_pod(raw: Json, fault: str = "") -> Pod:
    """What it holds, and Muster's marks. It is for a pod that is set aside, so it parses nothing that a user wrote."""
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    labels, claims = read_labels(metadata), read_claim_references(spec, status)
    group = _text(metadata.get("annotations") or {}, names.GROUP) or labels.get(names.GROUP, "")
    demand = Demand(effective_requests(spec, status), resource_claims=claims)
    return _pod(raw, labels, demand, Marking(group.strip()[:MAX_GROUP_NAME] or None, fault=fault))


def _pod(raw: Json, labels: Labels, demand: Demand, marking: Marking, wanted: Demand | None = None) -> Pod:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    namespace, name = read_namespace(metadata), metadata["name"]
    node = sys.intern(spec.get("nodeName") or "")
    phase = _PHASES.get(status.get("phase") or "", Phase.ACTIVE)
    annotations = metadata.get("annotations") or {}
    uid = metadata.get("uid") or f"{namespace}/{name}"
    gates = [gate["name"] for gate in spec.get("schedulingGates") or ()]
    grants = read_allocation(_text(annotations, names.ALLOCATION)) if node else ()
    if grants is None and names.CLAIMS in annotations:
        demand = copy_with(demand, claimed_drivers=_claimed_drivers(demand))
    version, plan, term, nominated, refusal = ("", "", NO_TERM, "", "") if node else _marks(metadata, status)
    health, bound_at = _progress(status) if node else (Health.READY, 0.0)
    deadline = float(spec.get("activeDeadlineSeconds") or 0)
    return Pod(
        uid=uid,
        namespace=namespace,
        name=name,
        demand=shared(with_extended_claim(demand, status) if node else demand),
        labels=labels,
        marking=marking,
        owner=read_owner(metadata),
        scheduler=sys.intern(spec.get("schedulerName") or "default-scheduler"),
        priority=spec.get("priority") or 0,
        created=read_time(metadata.get("creationTimestamp")),
        node=node,
        phase=phase,
        finished=_last_transition(status) if phase is Phase.SUCCEEDED else 0.0,
        deleting=bool(metadata.get("deletionTimestamp")),
        gates=tuple(gate for gate in gates if gate != names.GROUP),
        group_gate=names.GROUP in gates,
        hold=read_hold(_text(annotations, names.HELD), uid) if node and names.HELD in annotations else None,
        seat=_text(annotations, names.SEAT) if node else "",
        grants=grants,
        preempts=spec.get("preemptionPolicy") != "Never",
        deadline=deadline,
        ends=_started(status) + deadline if node and deadline else 0.0,
        version=version,
        plan=plan,
        term=term,
        nominated=nominated,
        refusal=refusal,
        rank=read_rank(metadata),
        priority_class=sys.intern(spec.get("priorityClassName") or ""),
        health=health,
        bound_at=bound_at,
        gone_by=read_time(metadata.get("deletionTimestamp")),
        eviction=read_eviction(metadata) if node and names.EVICTION in annotations else None,
        start=read_start(metadata) if node and names.START in annotations else None,
        wanted=wanted,
        charged=read_charged(metadata) if node and names.CHARGED in annotations else None,
        named_claim="" if node else read_named_claim(status),
    )


def _read_demand(name: str, namespace: str, labels: Labels, spec: Json, status: Json) -> Demand:
    requests = effective_requests(spec, status)
    ports = tuple(sorted(set(read_host_ports(spec))))
    anti_affinity = read_affinity_terms(spec, "podAntiAffinity", namespace, labels)
    resource_claims = read_claim_references(spec, status) if spec.get("resourceClaims") else ()
    claims, ephemeral, disks = read_mounts(name, spec)
    bound = bool(spec.get("nodeName"))  # then its other rules bind nobody
    return Demand(
        requests,
        ANY_NODE if bound else read_node_rules(spec),
        ports,
        () if bound else read_affinity_terms(spec, "podAffinity", namespace, labels),
        anti_affinity,
        () if bound else read_spread(spec, namespace, labels),
        claims,
        resource_claims=resource_claims,
        ephemeral_claims=ephemeral,
        disks=disks,
    )


def _with_device_asks(demand: Demand, marking: Marking, annotations: Json) -> tuple[Demand, Marking]:
    texts = [_text(annotations, key) for key in (names.CLAIMS, names.MATCH_ATTRIBUTES, names.GPU_SELECTOR)]
    if not any(texts):
        return demand, marking
    asks = read_device_asks(*texts, any(map(is_gpu_resource, demand.requests)))
    demand = copy_with(demand, claims=asks.claims, links=asks.links, gpu_selector=asks.gpu_selector)
    return demand, copy_with(marking, fault=asks.fault) if asks.fault and not marking.fault else marking


def _reads_visible_devices(spec: Json) -> bool:
    """Through the downward API, whose path is the same in a variable, a volume and a projected volume."""
    containers = (*spec["containers"], *(spec.get("initContainers") or ()))
    sources = [one.get("env") for one in containers], spec.get("volumes")
    return f"metadata.annotations['{names.VISIBLE_DEVICES}']" in json.dumps(sources, default=str, skipkeys=True)


def _claimed_drivers(demand: Demand) -> tuple[str, ...]:
    """Beyond its node's own cards."""
    claims = demand.asked.claims if demand.asked else ()
    asks = (ask for claim in claims for ask in claim.asks if ask.device_class != BUILT_IN_CLASS)
    return tuple(sorted({ask.driver or ANY_DRIVER for ask in asks})) if claims else (ANY_DRIVER,)


def _text(annotations: Json, key: str) -> str:
    """In a file, a list may stand where the API server would want it quoted."""
    value = annotations.get(key, "")
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)


def _term(text: str) -> int:
    number = text.partition("-")[0]
    return int(number) if number.isascii() and number.isdecimal() and len(number) < 12 else NO_TERM


def _refusal(status: Json) -> str:
    for condition in status.get("conditions") or ():
        if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
            return condition.get("message") or ""
    return ""


def _progress(status: Json) -> tuple[Health, float]:
    """Of a bound pod, with the time of its binding. One from a file that says nothing of it runs, and is ready."""
    conditions = status.get("conditions") or ()
    ready, bound_at = not conditions, None
    for condition in conditions:
        if (kind := condition["type"]) == "Ready":
            ready = condition.get("status") == "True"
        elif kind == "PodScheduled":
            bound_at = condition.get("lastTransitionTime")
    health = Health.STARTING if status.get("phase") == "Pending" else Health.READY if ready else Health.UNREADY
    return health, read_time(bound_at or status.get("startTime"))


def _started(status: Json) -> float:
    """Until the kubelet says, the pod's binding is the nearest thing."""
    return read_time(status.get("startTime")) or _last_transition(status)


def _last_transition(status: Json) -> float:
    return max((read_time(c.get("lastTransitionTime")) for c in status.get("conditions") or ()), default=0.0)
