"""A pod from the API server, or one that has passed its schema."""

import sys

from extender.model import names
from extender.model.frozen import Labels
from extender.model.json import Json
from extender.model.pod import Demand, Phase, Pod
from extender.readers.constraints import read_affinity_terms, read_host_ports, read_node_rules, read_spread
from extender.readers.marking import read_marking
from extender.readers.metadata import read_labels, read_namespace, read_owner, read_time, shared
from extender.readers.requests import effective_requests

_PHASES = {"Succeeded": Phase.SUCCEEDED, "Failed": Phase.FAILED}


def read_pod(raw: Json) -> Pod:
    metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status") or {}
    namespace, name, labels = read_namespace(metadata), metadata["name"], read_labels(metadata)
    node = sys.intern(spec.get("nodeName") or "")
    phase = _PHASES.get(status.get("phase") or "", Phase.ACTIVE)
    return Pod(
        uid=metadata.get("uid") or f"{namespace}/{name}",
        namespace=namespace,
        name=name,
        demand=shared(_read_demand(name, namespace, labels, spec, status)),
        labels=labels,
        marking=shared(read_marking(metadata)),
        owner=read_owner(metadata),
        scheduler=sys.intern(spec.get("schedulerName") or "default-scheduler"),
        priority=spec.get("priority") or 0,
        created=read_time(metadata.get("creationTimestamp")),
        node=node,
        phase=phase,
        finished=_last_transition(status) if phase is Phase.SUCCEEDED else 0.0,
        deleting=bool(metadata.get("deletionTimestamp")),
        gates=tuple(gate["name"] for gate in spec.get("schedulingGates") or ()),
        version="" if node else metadata.get("resourceVersion") or "",
        plan="" if node else str((metadata.get("annotations") or {}).get(names.PLAN) or ""),
        nominated="" if node else status.get("nominatedNodeName") or "",
        refusal="" if node else _refusal(status),
    )


def _read_demand(name: str, namespace: str, labels: Labels, spec: Json, status: Json) -> Demand:
    requests = effective_requests(spec, status)
    ports = tuple(sorted(set(read_host_ports(spec))))
    anti_affinity = read_affinity_terms(spec, "podAntiAffinity", namespace, labels)
    if spec.get("nodeName"):  # the rest of a bound pod's rules binds nobody
        return Demand(requests, host_ports=ports, anti_affinity=anti_affinity)
    return Demand(
        requests,
        read_node_rules(spec),
        ports,
        read_affinity_terms(spec, "podAffinity", namespace, labels),
        anti_affinity,
        read_spread(spec, namespace, labels),
        _volume_claims(name, spec),
    )


def _volume_claims(pod_name: str, spec: Json) -> tuple[str, ...]:
    claims = []
    for volume in spec.get("volumes") or ():
        if volume.get("persistentVolumeClaim"):
            claims.append(volume["persistentVolumeClaim"]["claimName"])
        elif volume.get("ephemeral"):
            claims.append(f"{pod_name}-{volume['name']}")
    return tuple(claims)


def _refusal(status: Json) -> str:
    for condition in status.get("conditions") or ():
        if condition["type"] == "PodScheduled" and condition.get("reason") == "Unschedulable":
            return condition.get("message") or ""
    return ""


def _last_transition(status: Json) -> float:
    return max((read_time(c.get("lastTransitionTime")) for c in status.get("conditions") or ()), default=0.0)
