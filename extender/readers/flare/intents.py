"""An intent, as the REST API takes it or as the Intent CRD holds it."""

from collections.abc import Sequence
from dataclasses import dataclass

from extender.model.errors import InputError
from extender.model.json import Json
from extender.model.money import parse_money
from extender.model.quantity import CPU, MEMORY, parse_millis
from extender.readers.cards.facts import whole_number
from extender.readers.files import INTENT, Document
from extender.readers.flare.conditions import GPU, Condition, card_conditions, node_conditions
from extender.readers.flare.fields import Fields, bare
from extender.readers.marking import MAX_GROUP_SIZE
from extender.schemas.claims import MAX_DEVICES

API_GROUP = "flare.clastix.io"
_OBJECTIVES = {
    "Cost_Minimization": "cost",
    "Latency_Minimization": "latency",
    "Performance_Maximization": "training",
    "Balanced_Optimization": "pack",
    "Energy_Efficiency": "",
}
_NO_MATTER_WHERE = ("image", "commands", "env", "ports", "secrets", "scaling", "batch")


@dataclass(frozen=True, slots=True)
class Intent:
    namespace: str
    name: str
    replicas: int
    requests: dict[str, str]  # of each replica, as are the cards
    cards: int
    conditions: tuple[Condition, ...]
    objective: str
    ceiling: str
    unjudged: tuple[str, ...]


def split_intents(documents: Sequence[Document]) -> tuple[list[Intent], list[Document]]:
    """The intents, and all else."""
    intents, others = [], []
    for document in documents:
        if document.kind != INTENT or document.api_group not in (API_GROUP, ""):
            others.append(document)
            continue
        try:
            intents.append(_read(document.body))
        except InputError as error:
            raise InputError(f"{document.place}: {error}") from error
    return intents, others


def _read(body: Json) -> Intent:
    spec, metadata = body.get("spec"), body.get("metadata") or {}
    if not isinstance(spec, dict) or not isinstance(metadata, dict):
        raise InputError("an intent is a mapping with an objective and a workload")
    fields = Fields(spec)
    if not fields.section("workload"):
        raise InputError("workload is missing")
    for section in ("workload.resources", "workload.batch", "workload.scaling", "constraints"):
        fields.section(section)
    name = fields.take("workload.name", str) or str(metadata.get("name") or "intent")
    service = fields.take("workload.type", _type) == "service"
    tasks = fields.take("workload.batch.parallel_tasks", _replicas)
    replicas = fields.take("workload.scaling.min_replicas", _replicas)
    requests = {key: text for key in (CPU, MEMORY) if (text := fields.take(f"workload.resources.{key}", _quantity))}
    count = fields.take(f"{GPU}.count", _cards)
    cards = int(fields.section(GPU)) if count is None else count
    conditions = (*(card_conditions(fields) if cards else ()), *node_conditions(fields))
    objective = fields.take("objective", _objective)
    ceiling = fields.take("constraints.max_hourly_cost", _cost) if cards else ""  # only cards have a price
    fields.ignore(*(f"workload.{key}" for key in _NO_MATTER_WHERE))
    unjudged = ["objective"] * (objective == "" or (not cards and objective not in (None, "pack"))) + fields.left()
    return Intent(
        str(metadata.get("namespace") or "default"),
        name,
        (replicas if service else tasks or replicas) or 1,
        requests,
        cards,
        conditions,
        "inference" if service and objective == "training" else objective or "pack",
        ceiling or "",
        tuple(unjudged),
    )


def _objective(text: str) -> str:
    for name, objective in _OBJECTIVES.items():
        if bare(name) == bare(text):
            return objective
    raise ValueError(f"one of {', '.join(_OBJECTIVES)}")


def _type(text: str) -> str:
    if text.lower() not in ("service", "batch"):
        raise ValueError("service or batch")
    return text.lower()


def _replicas(text: str) -> int:
    return _count(text, MAX_GROUP_SIZE)


def _cards(text: str) -> int:
    return _count(text, MAX_DEVICES)


def _count(text: str, limit: int) -> int:
    """Some encoders write every number with a point."""
    count = whole_number(text.removesuffix(".0"))
    if count > limit:
        raise ValueError(f"within the limit of {limit:,}")
    return count


def _quantity(text: str) -> str:
    parse_millis(text)
    return text


def _cost(text: str) -> str:
    parse_money(text)
    return text
