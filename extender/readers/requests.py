"""A pod's effective request, by the formula that kube-scheduler and the kubelet use."""

from collections import Counter

from extender.model.frozen import Amounts, FrozenMap
from extender.model.json import Json
from extender.model.quantity import CPU, MEMORY, PODS, from_millis, parse_millis

Millis = Counter[str]


def effective_requests(spec: Json, status: Json) -> Amounts:
    """Sums are taken in thousandths and rounded up once, at the end."""
    # A pod that is yet to be placed counts by its spec alone.
    resize = _Resize(status if spec.get("nodeName") else {})
    sidecars: Millis = Counter()
    init_peak: Millis = Counter()
    for container in spec.get("initContainers") or ():
        if is_sidecar(container):
            sidecars.update(resize.requests(container))
        else:
            init_peak |= sidecars + _asked(container)
    total = sidecars
    for container in spec["containers"]:
        total.update(resize.requests(container))
    if init_peak:
        total |= init_peak
    if spec.get("resources"):
        _apply_pod_level(total, spec["resources"])
    if spec.get("overhead"):
        total.update(_millis(spec["overhead"]))
    amounts = {resource: from_millis(resource, millis) for resource, millis in total.items() if millis}
    return FrozenMap(amounts | {PODS: 1})


def is_sidecar(container: Json) -> bool:
    return bool(container.get("restartPolicy") == "Always")


def _millis(resources: Json | None) -> Millis:
    return Counter({resource: parse_millis(text) for resource, text in (resources or {}).items()})


def _asked(container: Json) -> Millis:
    """A limit with no request is the request. The API server fills that in, but a file has not been through it."""
    resources = container.get("resources") or {}
    return _millis((resources.get("limits") or {}) | (resources.get("requests") or {}))


def _apply_pod_level(total: Millis, resources: Json) -> None:
    limits = _millis(resources.get("limits"))
    implied = {name: limit for name, limit in limits.items() if name not in total or name.startswith("hugepages-")}
    for resource, millis in (implied | dict(_millis(resources.get("requests")))).items():
        if resource in (CPU, MEMORY) or resource.startswith("hugepages-"):
            total[resource] = millis


class _Resize:
    """While a container is being resized, it counts as the most of what it asks, was granted and has."""

    def __init__(self, status: Json) -> None:
        statuses = (*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ()))
        self._statuses = {entry["name"]: entry for entry in statuses if entry.get("resources") is not None}
        self._infeasible = bool(self._statuses) and any(
            condition["type"] == "PodResizePending" and condition.get("reason") == "Infeasible"
            for condition in status.get("conditions") or ()
        )

    def requests(self, container: Json) -> Millis:
        entry = self._statuses.get(container.get("name"))
        if entry is None:
            return _asked(container)
        actual = _millis(entry["resources"].get("requests")) | _millis(entry.get("allocatedResources"))
        return actual if self._infeasible else actual | _asked(container)
