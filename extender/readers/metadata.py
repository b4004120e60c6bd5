"""The parts that every API object has."""

import sys
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeVar

from extender.model.errors import InputError
from extender.model.frozen import FrozenMap, Labels
from extender.model.json import Json
from extender.model.pod import Owner

T = TypeVar("T")


@lru_cache(maxsize=8192, typed=True)
def _canonical(value: Any) -> Any:
    return value


def shared(value: T) -> T:
    """One copy of a value that thousands of pods repeat."""
    canonical: T = _canonical(value)
    return canonical


def read_labels(metadata: Json) -> Labels:
    labels = metadata.get("labels") or {}
    return shared(FrozenMap((sys.intern(key), sys.intern(value)) for key, value in labels.items()))


def read_namespace(metadata: Json) -> str:
    return sys.intern(metadata.get("namespace") or "default")


def read_owner(metadata: Json) -> Owner | None:
    for reference in metadata.get("ownerReferences") or ():
        if reference.get("controller"):
            return shared(Owner(reference["kind"], reference["name"], reference.get("uid", "")))
    return None


@lru_cache(maxsize=1024)
def read_time(text: str | None) -> float:
    """Seconds since the epoch, or 0 for no time."""
    if not text:
        return 0.0
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text[:60]!r} is not a time; write it like 2026-01-31T12:00:00Z") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
