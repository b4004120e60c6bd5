"""A pod's effective request, by the formula that kube-scheduler and the kubelet use."""

from collections import Counter

import orjson

from extender.model.frozen import Amounts, FrozenMap
from extender.model.json import Json
from extender.model.quantity import CPU, MEMORY, PODS, from_millis, parse_millis

Millis = Counter[str]

FORMULAS_REMEMBERED = 1024
_known: dict[bytes, Amounts] = {}


def effective_requests(spec: Json, status: Json) -> Amounts:
    """Remembered by all that the formula reads, since a cluster's pods are copies of few templates."""
    status = status if spec.get("nodeName") else {}  # a pod that is yet to be placed counts by its spec alone
    containers, reported = spec["containers"], status.get("containerStatuses") or ()
    if early := spec.get("initContainers"):
        containers, reported = (*containers, *early), (*reported, *(status.get("initContainerStatuses") or ()))
    read = (
        [(reported and one.get("name"), one.get("resources"), one.get("restartPolicy")) for one in containers],
        [(one["name"], one.get("resources"), one.get("allocatedResources")) for one in reported],
        resize_pending(status),
        len(spec["containers"]),
        spec.get("resources"),
        spec.get("overhead"),
        status.get("resources"),
        status.get("allocatedResources"),
    )
    try:
        key = orjson.dumps(read)
    except orjson.JSONEncodeError:  # a file may hold a number that JSON cannot
        return _by_formula(spec, _Resize(status))
    if (requests := _known.get(key)) is None:
        if len(_known) >= FORMULAS_REMEMBERED:
            _known.clear()
        requests = _known[key] = _by_formula(spec, _Resize(status))
    return requests


def resize_pending(status: Json) -> list[str | None]:
    """The reasons for that."""
    return [one.get("reason") for one in status.get("conditions") or () if one["type"] == "PodResizePending"]


def _by_formula(spec: Json, resize: "_Resize") -> Amounts:
    """Sums are taken in thousandths and rounded up once, at the end."""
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
        resize.apply_pod_level(total, _millis(spec.get("overhead")))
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
        if _has_pod_level(resource):
            total[resource] = millis


def _has_pod_level(resource: str) -> bool:
    return resource in (CPU, MEMORY) or resource.startswith("hugepages-")


class _Resize:
    """While a pod or container is being resized, it counts as the most of what it asks, was granted and has."""

    def __init__(self, status: Json) -> None:
        statuses = (*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ()))
        self._statuses = {entry["name"]: entry for entry in statuses if entry.get("resources") is not None}
        self.of_pod = (status.get("resources") or {}).get("requests"), status.get("allocatedResources")
        self.infeasible = bool(self._statuses or any(self.of_pod)) and any(
            condition["type"] == "PodResizePending" and condition.get("reason") == "Infeasible"
            for condition in status.get("conditions") or ()
        )

    def apply_pod_level(self, total: Millis, overhead: Millis) -> None:
        """The kubelet's figures for the pod include its overhead, which is added to the total later."""
        for resource, millis in ((_millis(self.of_pod[0]) | _millis(self.of_pod[1])) - overhead).items():
            if _has_pod_level(resource):
                total[resource] = millis if self.infeasible else max(millis, total[resource])

    def actual(self, container: Json) -> tuple[Json | None, Json | None] | None:
        """What it has, and what it was granted."""
        entry = self._statuses.get(container.get("name"))
        return None if entry is None else (entry["resources"].get("requests"), entry.get("allocatedResources"))

    def requests(self, container: Json) -> Millis:
        reported = self.actual(container)
        if reported is None:
            return _asked(container)
        actual = _millis(reported[0]) | _millis(reported[1])
        return actual if self.infeasible else actual | _asked(container)
