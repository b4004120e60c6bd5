"""DevicePools and ClaimClasses. One that cannot be used is kept, with its fault, so that reasons can name it."""

import math
from collections.abc import Sized
from dataclasses import replace
from typing import Any

from extender.model.claim import ClaimClass
from extender.model.constraints import NodeSelector
from extender.model.device import Attribute, Device, PoolKey, Rounding, Source
from extender.model.errors import InputError
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap
from extender.model.json import Json
from extender.model.pool import Pool, make_pool
from extender.model.quantity import LARGEST, parse_millis
from extender.model.usage import FRACTION
from extender.readers.metadata import read_labels
from extender.readers.readings import read_readings
from extender.readers.selections import read_label_selection, read_node_selection
from extender.schemas.pools import CLASS_SPEC, POOL_SPEC
from extender.schemas.scalars import as_text, validate
from extender.selectors.flat import compile_flat

MAX_POOL_DEVICES = 4096
MAX_COUNTERS = 4096
MAX_ENTRIES = 128  # in each map of a device
MAX_NAME = 253
MAX_ATTRIBUTE_TEXT = 1024


def read_pool(raw: Json) -> Pool:
    """An empty pool still names its node, or the cards that have left it would come back from the node's labels."""
    readings, node = read_readings(raw["metadata"]), str((raw.get("spec") or {}).get("nodeName") or "")
    return replace(_pool(raw), source=Source.AGENT if readings else Source.POOL, node=node, readings=readings)


def _pool(raw: Json) -> Pool:
    given = raw.get("spec") or {}
    key = PoolKey(str(given.get("driver") or ""), raw["metadata"]["name"])
    try:
        spec = validate(POOL_SPEC, given)
        if spec.get("nodeName") and spec.get("nodeSelector"):
            raise InputError("nodeName and nodeSelector cannot both be given")
        reach = read_node_selection("nodeSelector", spec["nodeSelector"]) if spec.get("nodeSelector") else None
        defaults = _attributes(spec.get("attributes"))
        listed = spec.get("devices") or ()
        _check_size("devices", listed, MAX_POOL_DEVICES)
        devices = [_device(device, defaults, spec.get("nodeName") or "", reach) for device in listed]
        return make_pool(key, Source.POOL, devices, _amounts(spec, "counters", MAX_COUNTERS))
    except InputError as error:
        return Pool(key, Source.POOL, fault=str(error))


def read_claim_class(raw: Json) -> ClaimClass:
    name, labels = raw["metadata"]["name"], read_labels(raw["metadata"])
    try:
        spec = validate(CLASS_SPEC, raw.get("spec") or {})
        selector, others = (spec.get("selector") or "").strip(), spec.get("classSelector")
        if selector:
            _check_selector(selector)
        class_selector = None if others is None else read_label_selection("classSelector", others)
        return ClaimClass(name, labels, spec.get("driver") or "", selector, class_selector)
    except InputError as error:
        return ClaimClass(name, labels, fault=str(error))


def _check_selector(source: str) -> None:
    try:
        compile_flat(source)
    except InputError as error:
        raise InputError(f"the selector {error}") from error


def _device(raw: Json, defaults: dict[str, Attribute], node: str, reach: NodeSelector | None) -> Device:
    try:
        _check_size("the name", raw["name"], MAX_NAME)
        capacity, blocks = _amounts(raw, "capacity"), _amounts(raw, "blockSize")
        if FRACTION in capacity:
            raise InputError(f"a capacity cannot be named {FRACTION}")
        if empty := [name for name, step in blocks.items() if not step]:
            raise InputError(f"blockSize.{empty[0]} must be above zero")
        return Device(
            raw["name"],
            FrozenMap(defaults | _attributes(raw.get("attributes"))),
            capacity,
            FrozenMap((name, Rounding(step)) for name, step in blocks.items()),
            _amounts(raw, "consumes"),
            node,
            reach,
            share_only=bool(raw.get("shareOnly")),
            unschedulable=bool(raw.get("unschedulable")),
        )
    except InputError as error:
        raise InputError(f"device {raw['name'][:MAX_NAME]}: {error}") from error


def _amounts(raw: Json, field: str, limit: int = MAX_ENTRIES) -> Amounts:
    if not raw.get(field):
        return NO_AMOUNTS
    _check_size(field, raw[field], limit)
    amounts = {}
    for name, value in raw[field].items():
        try:
            _check_size("the name", name, MAX_NAME)
            amounts[name] = parse_millis(_quantity_text(value))
        except InputError as error:
            raise InputError(f"{field}.{name[:MAX_NAME]}: {error}") from error
    return FrozenMap(amounts)


def _quantity_text(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        return str(int(value))  # 0x10 and 1_000 reach the API server as the numbers that they are
    return "" if value is None else str(as_text(value))


def _attributes(raw: Json | None) -> dict[str, Attribute]:
    _check_size("attributes", raw or (), MAX_ENTRIES)
    return {name: _attribute(name, value) for name, value in (raw or {}).items() if value is not None}


def _attribute(name: str, value: Any) -> Attribute:
    if isinstance(value, str):
        _check_size(f"attributes.{name}", value, MAX_ATTRIBUTE_TEXT)
        return value
    if isinstance(value, bool):
        return value
    if isinstance(value, int) and -LARGEST - 1 <= value <= LARGEST:
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    raise InputError(f"attributes.{name}: must be a string, a 64-bit number or a boolean, not {str(value)[:60]}")


def _check_size(subject: str, value: Sized, limit: int) -> None:
    if len(value) > limit:
        unit = "characters" if isinstance(value, str) else "entries"
        raise InputError(f"{subject} has {len(value):,} {unit}, over the limit of {limit:,}")
