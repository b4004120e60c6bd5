"""A node from the API server, or one that has passed its schema."""

from extender.model.constraints import Taint
from extender.model.frozen import FrozenMap
from extender.model.json import Json
from extender.model.node import CORDON, Node
from extender.model.quantity import parse_amount
from extender.readers.cards.derive import read_cards
from extender.readers.cards.description import read_description
from extender.readers.metadata import read_labels, shared


def read_node(raw: Json) -> Node:
    metadata, spec, status = raw["metadata"], raw.get("spec") or {}, raw.get("status") or {}
    room = status.get("allocatable") or status.get("capacity") or {}
    taints = {Taint(t["key"], t.get("value") or "", t["effect"]) for t in spec.get("taints") or ()}
    if spec.get("unschedulable"):
        taints.add(CORDON)
    cards, card_notes = read_cards(raw)
    description, notes = read_description(metadata)
    labels, info = read_labels(metadata), status.get("nodeInfo") or {}
    return Node(
        metadata["name"],
        shared(FrozenMap((resource, parse_amount(resource, text)) for resource, text in room.items())),
        labels,
        shared(tuple(sorted(taints))),
        cards,
        card_notes or notes,
        description=description,
        architecture=info.get("architecture") or labels.get("kubernetes.io/arch", ""),
        machine_id=info.get("machineID") or "",
    )
