"""A prototype DevicePool, in any of its three spellings."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from extender.model.errors import InputError
from extender.model.json import Json
from extender.model.quantity import format_millis, parse_millis
from extender.readers.prototype.objects import given, muster_object, one_spelling

QUANTITY, VERSION = "quantityValue", "semVerValue"
DEVICE_TYPE = "deviceType"
_VALUES = ("stringValue", "intValue", QUANTITY, VERSION)
_DEFAULT_BLOCK = "1"


def convert_pool(raw: Json, device_types: Mapping[str, list[str]], notes: list[str]) -> Json:
    """`device_types` are each driver's, from the early spelling's DeviceDriver objects."""
    spec = raw["spec"]
    shared = _by_name("shared resources", spec.get(one_spelling(spec, "sharedResources", "resources")))
    attributes, quantities = _attributes(spec)
    if len(types := device_types.get(spec["driver"], [])) == 1:
        attributes.setdefault(DEVICE_TYPE, types[0])
    if raw.get("status"):
        notes.append("its status is not carried over")
    converted = {
        "driver": spec["driver"],
        "nodeName": spec.get("nodeName"),
        "attributes": attributes,
        "counters": {name: resource["capacity"] for name, resource in shared.items()},
        "devices": [_device(device, quantities, shared, notes) for device in spec.get("devices") or ()],
    }
    return muster_object("DevicePool", raw["metadata"], given(converted), notes)


def attribute_types(raw: Json) -> Iterator[tuple[str, str]]:
    """Each attribute's name, with the field that holds its value."""
    for owner in (raw["spec"], *(raw["spec"].get("devices") or ())):
        for attribute in owner.get("attributes") or ():
            yield from ((attribute["name"], field) for field in _VALUES if attribute.get(field) is not None)


def _device(raw: Json, pool_quantities: Json, shared: dict[str, Json], notes: list[str]) -> Json:
    try:
        attributes, quantities = _attributes(raw)
        field = one_spelling(raw, "claimResourcesProvided", "providesClaimResources", "resources")
        provided = _by_name("resources", raw.get(field))
        consumed = raw.get(one_spelling(raw, "sharedResourcesConsumed", "consumesSharedResources", "requests")) or {}
    except InputError as error:
        raise InputError(f"device {raw['name']}: {error}") from error
    quantities = {name: size for name, size in pool_quantities.items() if name not in attributes} | quantities
    for name in sorted(provided.keys() & quantities.keys()):
        if quantities[name] != provided[name]["capacity"]:
            notes.append(f"the attribute {name} is not carried over where a device provides a resource of that name")
    return given(
        {
            "name": raw["name"],
            "attributes": attributes,
            "capacity": quantities | {name: resource["capacity"] for name, resource in provided.items()},
            "blockSize": {name: resource.get("blockSize") or _DEFAULT_BLOCK for name, resource in provided.items()},
            "consumes": {name: _in_blocks(name, size, shared.get(name, {})) for name, size in consumed.items()},
        }
    )


def _in_blocks(name: str, size: str, counter: Json) -> str:
    """Muster's counters have no block size, so what a device consumes is rounded here."""
    block_size = counter.get("blockSize") or _DEFAULT_BLOCK
    try:
        block = parse_millis(block_size)
    except InputError as error:
        raise InputError(f"the block size of {name}: {error}") from error
    with suppress(InputError):  # the pool's reader names it
        if block and (over := parse_millis(size) % block):
            return format_millis(name, parse_millis(size) + block - over)
    return size


def _attributes(owner: Json) -> tuple[Json, Json]:
    """Quantities come apart from the others: they become capacity, which selectors see as numbers."""
    plain: Json = {}
    quantities: Json = {}
    for name, attribute in _by_name("attributes", owner.get("attributes")).items():
        fields = [field for field in _VALUES if attribute.get(field) is not None]
        if len(fields) != 1:
            raise InputError(f"the attribute {name} needs exactly one of {', '.join(_VALUES)}")
        (quantities if fields == [QUANTITY] else plain)[name] = attribute[fields[0]]
    return plain, quantities


def _by_name(subject: str, entries: list[Json] | None) -> dict[str, Json]:
    named: dict[str, Json] = {}
    for entry in entries or ():
        if named.setdefault(entry["name"], entry) is not entry:
            raise InputError(f"two {subject} are named {entry['name']}")
    return named
