"""The `readings` annotation of a pool that an agent keeps."""

from extender.model import names
from extender.model.errors import InputError
from extender.model.frozen import FrozenMap
from extender.model.json import Json
from extender.model.readings import CardReading, Host, MemoryUse, Readings
from extender.readers.text import parse_value
from extender.schemas.readings import READINGS
from extender.schemas.scalars import validate


def read_readings(metadata: Json) -> Readings | None:
    value = (metadata.get("annotations") or {}).get(names.READINGS)
    if value is None:
        return None
    try:
        raw = validate(READINGS, parse_value(value) if isinstance(value, str) else value)
    except InputError as error:
        return Readings(fault=f"{names.READINGS} of pool {metadata['name']}: {error}")
    cards = FrozenMap(
        (uuid, CardReading(**{name: MemoryUse(**use) for name, use in card.items()}))
        for uuid, card in raw.get("cards", {}).items()
    )
    host = Host(raw.get("cpuModel", ""), raw.get("cores"), raw.get("threads"), raw.get("storageType", ""))
    return Readings(host, cards)
