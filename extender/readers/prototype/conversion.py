"""Documents with every prototype object among them converted. `convert`, `plan` and `sandbox` all read through this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.files import Document
from extender.readers.prototype.classes import convert_class
from extender.readers.prototype.counters import counter_devices, counter_pool
from extender.readers.prototype.pools import attribute_types, convert_pool
from extender.schemas import prototype
from extender.schemas.scalars import validate

_CAPACITY = "NodeResourceCapacity"
_SCHEMAS = {
    "DevicePool": prototype.POOL,
    "DeviceClass": prototype.DEVICE_CLASS,
    "DeviceDriver": prototype.DRIVER,
    _CAPACITY: prototype.NODE_RESOURCE_CAPACITY,
}


@dataclass(slots=True)
class Conversion:
    documents: list[Document] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what could not be carried over as it was


def convert(documents: Sequence[Document]) -> Conversion:
    """Any other document is passed on as it is."""
    conversion = Conversion()
    found: dict[str, list[tuple[Document, Json]]] = defaultdict(list)
    for document in documents:
        with _at(document, conversion) as notes:
            if document.kind == _CAPACITY or (document.kind in _SCHEMAS and document.api_group == prototype.GROUP):
                found[document.kind].append((document, validate(_SCHEMAS[document.kind], document.body)))
                continue
            conversion.documents.append(document)
            if (
                document.kind == "Pod"
                and isinstance(spec := document.body.get("spec"), dict)
                and "deviceClaims" in spec
            ):
                notes.append("deviceClaims is not read; ask for its devices in the annotation muster.sched/claims")
    device_types = {raw["metadata"]["name"]: raw.get("deviceTypes") or [] for _, raw in found["DeviceDriver"]}
    types: dict[str, set[str]] = defaultdict(set)
    for document, raw in found["DevicePool"]:
        with _at(document, conversion) as notes:
            conversion.documents.append(Document(convert_pool(raw, device_types, notes), document.place))
        for name, value_field in attribute_types(raw):
            types[name].add(value_field)
    for document, raw in found["DeviceClass"]:
        with _at(document, conversion) as notes:
            conversion.documents.append(Document(convert_class(raw, types, notes), document.place))
    _add_counters(found[_CAPACITY], conversion)
    return conversion


def _add_counters(capacities: list[tuple[Document, Json]], conversion: Conversion) -> None:
    pools: dict[tuple[str, str], Json] = {}
    for document, raw in capacities:
        key = raw["nodeName"], raw["driverName"]
        with _at(document, conversion) as notes:
            if key not in pools:
                pools[key] = counter_pool(*key)
                conversion.documents.append(Document(pools[key], document.place))
            devices = pools[key]["spec"]["devices"]
            devices += [device for device in counter_devices(raw, notes) if device not in devices]


@contextmanager
def _at(document: Document, conversion: Conversion) -> Iterator[list[str]]:
    notes: list[str] = []
    try:
        yield notes
    except InputError as error:
        raise InputError(f"{document.place}: {error}") from error
    conversion.notes += (f"{document.place}: {note}" for note in dict.fromkeys(notes))
