"""PodDisruptionBudgets."""

from extender.model.disruption import DisruptionBudget
from extender.model.json import Json
from extender.readers.constraints import read_label_selector
from extender.readers.metadata import read_namespace


def read_disruption_budget(raw: Json) -> DisruptionBudget:
    metadata, selector = raw["metadata"], (raw.get("spec") or {}).get("selector")
    return DisruptionBudget(
        read_namespace(metadata),
        metadata["name"],
        None if selector is None else read_label_selector(selector),
        (raw.get("status") or {}).get("disruptionsAllowed") or 0,
    )
