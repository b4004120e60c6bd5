"""PersistentVolumes, their claims and StorageClasses."""

from collections.abc import Iterator

from extender.model.constraints import NodeSelector, Requirement
from extender.model.json import Json
from extender.model.quantity import parse_amount
from extender.model.volume import StorageClass, Volume, VolumeClaim
from extender.readers.constraints import read_node_selector
from extender.readers.metadata import read_namespace

_SELECTED_NODE = "volume.kubernetes.io/selected-node"
_NO_PROVISIONER = "kubernetes.io/no-provisioner"
_ZONE_LABELS = ("topology.kubernetes.io/zone", "topology.kubernetes.io/region")


def read_volume_claim(raw: Json) -> VolumeClaim:
    metadata, spec = raw["metadata"], raw.get("spec") or {}
    return VolumeClaim(
        read_namespace(metadata),
        metadata["name"],
        spec.get("volumeName") or "",
        spec.get("storageClassName") or "",
        str((metadata.get("annotations") or {}).get(_SELECTED_NODE) or ""),
        _storage((spec.get("resources") or {}).get("requests")),
        bool(metadata.get("deletionTimestamp")),
    )


def read_volume(raw: Json) -> Volume:
    metadata, spec = raw["metadata"], raw.get("spec") or {}
    required = (spec.get("nodeAffinity") or {}).get("required")
    claim = spec.get("claimRef")
    return Volume(
        metadata["name"],
        (*([read_node_selector(required)] if required else ()), *_zones(metadata.get("labels") or {})),
        spec.get("storageClassName") or "",
        _storage(spec.get("capacity")),
        (read_namespace(claim), claim.get("name") or "") if claim else None,
    )


def read_storage_class(raw: Json) -> StorageClass:
    terms = tuple(
        tuple(Requirement(e["key"], "In", frozenset(e["values"])) for e in term["matchLabelExpressions"])
        for term in raw.get("allowedTopologies") or ()
        if term.get("matchLabelExpressions")
    )
    return StorageClass(
        raw["metadata"]["name"],
        waits_for_pod=raw.get("volumeBindingMode") == "WaitForFirstConsumer",
        provisions=raw.get("provisioner") != _NO_PROVISIONER,
        reach=(terms,) if terms else (),
    )


def _storage(resources: Json | None) -> int:
    return parse_amount("storage", (resources or {}).get("storage", "0"))


def _zones(labels: Json) -> Iterator[NodeSelector]:
    """Older volumes name their zones in a label. It binds only nodes that have one."""
    for key in _ZONE_LABELS:
        if key in labels:
            yield (Requirement(key, "In", frozenset(labels[key].split("__"))),), (Requirement(key, "DoesNotExist"),)
