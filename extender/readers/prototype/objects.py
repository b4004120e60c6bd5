"""The Muster object that a conversion yields."""

import re

from extender.model.errors import InputError
from extender.model.json import Json
from extender.schemas.pools import API_VERSION
from extender.schemas.scalars import as_text

_LONGEST_NAME = 253
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def muster_object(kind: str, metadata: Json, spec: Json, notes: list[str]) -> Json:
    name = object_name(metadata["name"])
    if name != metadata["name"]:
        notes.append(f"is renamed {name}, since the API server would refuse its name")
    annotations = {k: str(as_text(v)) for k, v in (metadata.get("annotations") or {}).items() if k != _LAST_APPLIED}
    kept = given({"name": name, "labels": metadata.get("labels"), "annotations": annotations})
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": kept, "spec": spec}


def object_name(text: str) -> str:
    """A DNS subdomain."""
    parts = (re.sub(r"[^a-z0-9-]+", "-", part).strip("-") for part in text.lower().split("."))
    name = ".".join(filter(None, parts))
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"{text[:60]!r} gives no name of 1 to {_LONGEST_NAME} letters and digits")
    return name


def given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value}


def one_spelling(raw: Json, *spellings: str) -> str:
    """The one that is used, or the first."""
    used = [spelling for spelling in spellings if raw.get(spelling)]
    if len(used) > 1:
        raise InputError(f"{used[0]} and {used[1]} are two spellings of one field; give one")
    return used[0] if used else spellings[0]
