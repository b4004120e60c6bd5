"""Selectors in Muster's own objects, in any of the forms that Kubernetes has taught users to write."""

from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config

from extender.model.constraints import LabelSelector, NodeSelector
from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.constraints import equalities, read_label_selector, read_node_selector
from extender.schemas import core
from extender.schemas.scalars import validate

# A misspelt key that was dropped would widen the selection.
_closed = with_config(ConfigDict(extra="forbid"))


@_closed
class _Matches(core.LabelSelector):
    pass


@_closed
class _Terms(core.NodeSelector):
    pass


_LABELS: TypeAdapter[Any] = TypeAdapter(core.LabelMap)
_MATCHES: TypeAdapter[Any] = TypeAdapter(_Matches)
_TERMS: TypeAdapter[Any] = TypeAdapter(_Terms)


def read_label_selection(field: str, raw: Json) -> LabelSelector:
    if "matchLabels" in raw or "matchExpressions" in raw:
        return read_label_selector(_checked(field, _MATCHES, raw))
    return equalities(_checked(field, _LABELS, raw))


def read_node_selection(field: str, raw: Json) -> NodeSelector:
    if "nodeSelectorTerms" in raw:
        return read_node_selector(_checked(field, _TERMS, raw))
    return (read_label_selection(field, raw),)


def _checked(field: str, schema: TypeAdapter[Any], raw: Json) -> Any:
    try:
        return validate(schema, raw)
    except InputError as error:
        raise InputError(f"{field}.{error}") from error
