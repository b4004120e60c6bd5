"""Muster's own annotations on a pod. A fault in them is kept with the pod, and spoils only its group."""

import re

from extender.model import names
from extender.model.errors import InputError, suggestion
from extender.model.json import Json
from extender.model.pod import Marking
from extender.schemas.scalars import as_text

MAX_GROUP_SIZE = 20_000
MAX_GROUP_NAME = 253
KNOWN = frozenset(value for key, value in vars(names).items() if key.isupper() and value != names.PREFIX)
_ALSO_LABELS = (names.GROUP, names.GROUP_SIZE)


def read_marking(metadata: Json) -> Marking:
    labels = metadata.get("labels") or {}
    annotations = {k: v for k, v in (metadata.get("annotations") or {}).items() if k.startswith(names.PREFIX)}
    marks = {key: labels[key] for key in _ALSO_LABELS if key in labels}
    marks |= {key: "" if value is None else str(as_text(value)).strip() for key, value in annotations.items()}
    group = marks.get(names.GROUP, "")[:MAX_GROUP_NAME] or None
    try:
        _check_keys(marks, labels)
        return _read(marks, group)
    except InputError as error:
        return Marking(group, fault=str(error))


def _check_keys(marks: dict[str, str], labels: Json) -> None:
    for key in sorted(marks.keys() - KNOWN):
        raise InputError(f"{key} is not an annotation that Muster knows{suggestion(key, KNOWN)}")
    for key in sorted(KNOWN & labels.keys()):
        if key not in _ALSO_LABELS:
            raise InputError(f"{key} must be an annotation, not a label")
        if labels[key] != marks[key]:
            raise InputError(f"{key} is {labels[key]!r} as a label but {marks[key][:80]!r} as an annotation")


def _read(marks: dict[str, str], group: str | None) -> Marking:
    if names.GROUP in marks and (marks[names.GROUP] != group or not marks[names.GROUP].isprintable()):
        raise InputError(f"{names.GROUP} must be a name of 1 to {MAX_GROUP_NAME} printable characters")
    size = read_size(names.GROUP_SIZE, marks[names.GROUP_SIZE]) if names.GROUP_SIZE in marks else None
    if group is None and size not in (None, 1):
        raise InputError(f"{names.GROUP_SIZE} is set, but {names.GROUP} is missing")
    return Marking(group, size, _read_flag(names.REQUIRED, marks.get(names.REQUIRED, "false")))


def read_size(key: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or not 1 <= int(text) <= MAX_GROUP_SIZE:
        raise InputError(f"{key} must be a whole number from 1 to {MAX_GROUP_SIZE}, not {text[:80]!r}")
    return int(text)


def _read_flag(key: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise InputError(f'{key} must be "true" or "false", not {text[:80]!r}')
    return text.lower() == "true"
