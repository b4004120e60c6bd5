"""A prototype DeviceClass as a ClaimClass."""

import json
import re
from collections.abc import Mapping, Set

from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.prototype.objects import given, muster_object, one_spelling
from extender.readers.prototype.pools import DEVICE_TYPE, QUANTITY, VERSION
from extender.selectors.cel import STRING

_CARRIED = {"driver", "constraints", "contstraints", "deviceType", "deviceTypes", "definition", "selector"}
_LOOKUP = r"""device(?:\.\w+|\[\s*(?:'[^'\\]+'|"[^"\\]+")\s*\])"""
_LITERAL = r"""'[^'\\]+'|"[^"\\]+\""""
_OPERATOR = r"\s*(?:[<>=!]=|[<>])\s*"
_END = r"(?!\s*[\w.(\[+])"
# Each ends in STRING, so that what stands inside a string is stepped over.
_COMPARISON = re.compile(
    rf"(?P<lookup>{_LOOKUP})(?P<operator>{_OPERATOR})(?P<literal>{_LITERAL}){_END}"
    rf"|(?P<leading>{_LITERAL})(?P<converse>{_OPERATOR})(?P<trailing>{_LOOKUP}){_END}|{STRING}",
    re.S,
)
_LONE_EQUALS = re.compile(rf"(?<![<>=!])=(?!=)|{STRING}", re.S)

AttributeTypes = Mapping[str, Set[str]]


def convert_class(raw: Json, types: AttributeTypes, notes: list[str]) -> Json:
    """Upstream's types have a `definition`, and its samples put those fields directly in the spec."""
    spec, definition = raw["spec"], raw["spec"].get("definition") or {}
    if twice := sorted(given(spec).keys() & given(definition).keys()):
        raise InputError(f"{twice[0]} is given both in the spec and in its definition")
    spec = given(spec) | given(definition) | {"selector": spec.get("selector")}
    for field in sorted(spec.keys() - _CARRIED):
        notes.append(f"{field} is not carried over: a ClaimClass only says which devices qualify")
    if "contstraints" in spec:
        notes.append("contstraints is read as constraints")
    tests = [_selector(spec.get(one_spelling(spec, "constraints", "contstraints"), ""), types, notes)]
    if wanted := spec.get(one_spelling(spec, "deviceType", "deviceTypes")):
        if "driver" in spec:
            notes.append(f"the device type {wanted} is not carried over: every device of the driver qualifies")
        else:  # without this test the class would take any device at all
            tests.append(f"device.{DEVICE_TYPE} == {json.dumps(wanted)}")
            notes.append(f"has no driver, so only devices whose attribute {DEVICE_TYPE} is {wanted} qualify")
    selector = f"({tests[0]}) && {tests[1]}" if len(tests) > 1 and tests[0] else tests[-1]
    converted = given({"driver": spec.get("driver"), "selector": selector})
    if spec["selector"] is not None:
        converted["classSelector"] = spec["selector"]
    return muster_object("ClaimClass", raw["metadata"], converted, notes)


def _selector(constraints: str, types: AttributeTypes, notes: list[str]) -> str:
    mended = _LONE_EQUALS.sub(lambda match: "==" if match[0] == "=" else match[0], constraints)
    if mended != constraints:
        notes.append("= in its constraints is read as ==")
    return _COMPARISON.sub(lambda match: _typed(match, types), mended).strip()


def _typed(match: re.Match[str], types: AttributeTypes) -> str:
    """Upstream compares quantities and versions with strings, which CEL cannot order."""
    lookup, literal = match["lookup"] or match["trailing"], match["literal"] or match["leading"]
    if not lookup:
        return match[0]
    operator, name = match["operator"] or match["converse"], lookup.removeprefix("device").strip(".[]'\" ")
    if function := _function(literal[1:-1], "<" in operator or ">" in operator, types.get(name, frozenset())):
        literal = f"{function}({literal})"
    return f"{lookup}{operator}{literal}" if match["lookup"] else f"{literal}{operator}{lookup}"


def _function(text: str, ordered: bool, declared: Set[str]) -> str:
    """By the attribute's type in the pools at hand, or else by the look of the string. '0' may well be a string."""
    if declared:
        return "quantity" if declared == {QUANTITY} else "semver" if declared == {VERSION} else ""
    if size := re.fullmatch(r"\d+(?:\.\d+)?([KMGTPE]i|[mkMGTPE])?", text):
        return "quantity" if size[1] or ordered else ""
    return "semver" if ordered and re.fullmatch(r"v?\d+\.\d+\.\d+([-+].+)?", text) else ""
