"""YAML and JSON text into plain values, within limits and without YAML's surprises."""

import re
from collections.abc import Iterator
from typing import Any

import orjson
import yaml

from extender.model.errors import InputError
from extender.schemas.scalars import WrittenFloat, WrittenInt

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 2_000_000

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAG = "tag:yaml.org,2002:"


class _Loader(_Base):  # type: ignore[misc]
    """Numbers remember their spelling; dates, `no` and `12:30` stay text; a repeated key is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            if key.tag != _TAG + "merge":
                if key.value in seen:
                    problem = f"the key {key.value!r} is given twice; is a '---' missing?"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if key.tag == _TAG + "merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(source, yaml.MappingNode):
                        raise yaml.MarkedYAMLError(problem="'<<' takes a mapping", problem_mark=source.start_mark)
                    merged = self.construct_mapping(source, deep) | merged
        own = {key.value: self.construct_object(value, deep) for key, value in node.value if key.value in seen}
        return merged | own


def _construct_int(loader: Any, node: yaml.ScalarNode) -> int | str:
    return node.value if ":" in node.value else WrittenInt(loader.construct_yaml_int(node), node.value)


def _construct_float(loader: Any, node: yaml.ScalarNode) -> float | str:
    return node.value if ":" in node.value else WrittenFloat(loader.construct_yaml_float(node), node.value)


def _construct_bool(_: Any, node: yaml.ScalarNode) -> bool | str:
    text: str = node.value
    return {"true": True, "false": False}.get(text.lower(), text)


_Loader.add_constructor(_TAG + "int", _construct_int)
_Loader.add_constructor(_TAG + "float", _construct_float)
_Loader.add_constructor(_TAG + "bool", _construct_bool)
for _kept_as_text in ("timestamp", "value", "merge"):
    _Loader.add_constructor(_TAG + _kept_as_text, lambda _, node: node.value)


def parse_documents(text: str) -> Iterator[tuple[int | None, Any]]:
    """Each document that is not empty, with its first line where that is known."""
    json_fault = None
    if re.match(r"\s*[{\[]", text):
        try:
            yield None, orjson.loads(text)
            return
        except orjson.JSONDecodeError as error:
            json_fault = error
    if json_fault and (stream := _json_lines(text)):
        yield from stream
        return
    try:
        yield from _yaml_documents(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InputError(f"{place}{' '.join(filter(None, [error.problem, error.context]))}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(" ".join(str(error).split())) from error


def parse_value(text: str) -> Any:
    """The one value in an annotation."""
    documents = [value for _, value in parse_documents(text)]
    if len(documents) > 1:
        raise InputError("holds more than one document")
    return documents[0] if documents else None


def _json_lines(text: str) -> list[tuple[int | None, Any]]:
    """Objects one after another, as `jq` and repeated `kubectl get -o json` print them."""
    documents: list[tuple[int | None, Any]] = []
    line = 1
    try:
        for part in re.split(r"(?m)^(?=\{)", text):
            if part.strip():
                documents.append((line, orjson.loads(part)))
            line += part.count("\n")
    except orjson.JSONDecodeError:
        return []
    return documents


def _yaml_documents(text: str) -> Iterator[tuple[int | None, Any]]:
    _check_limits(text)
    loader = _Loader(text)
    while loader.check_node():
        node = loader.get_node()
        value = loader.construct_document(node)
        if value is not None:
            yield node.start_mark.line + 1, value


def _check_limits(text: str) -> None:
    """Done on the event stream, since libyaml's composer recurses in C and deep input would crash the process."""
    values = aliased = 0
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Base):
        problem = ""
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            values += 1
            if len(open_collections) > MAX_DEPTH:
                problem = f"nested deeper than {MAX_DEPTH} levels"
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            sizes[anchor] = values - before
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
            aliased += sizes.get(event.anchor, 1)
            if any(anchor == event.anchor for anchor, _ in open_collections):
                problem = "an alias refers to the value that holds it"
            elif aliased > MAX_ALIASED_VALUES:
                problem = f"aliases expand to more than {MAX_ALIASED_VALUES:,} values"
        if problem:
            mark: Any = event.start_mark
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
