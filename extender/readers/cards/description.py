"""What a node says of itself and its GPUs in words. It holds whichever source lists the cards."""

from functools import lru_cache

from extender.model.device import Attributes
from extender.model.frozen import FrozenMap, Labels
from extender.model.json import Json
from extender.readers.cards import flare
from extender.readers.cards.facts import Facts
from extender.schemas.scalars import as_text

PLACE = {"region": "topology.kubernetes.io/region", "zone": "topology.kubernetes.io/zone"}


def read_description(metadata: Json) -> tuple[Attributes, tuple[str, ...]]:
    """With a note on each value that was left out."""
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    values = {k: str(as_text(v)) for k, v in annotations.items() if flare.DOMAIN in k and v is not None}
    return _described(FrozenMap(values | {key: labels[key] for key in PLACE.values() if key in labels}))


@lru_cache(maxsize=8192)
def _described(values: Labels) -> tuple[Attributes, tuple[str, ...]]:
    facts = Facts(values, {})
    place = {name: values[key] for name, key in PLACE.items() if key in values}
    return FrozenMap(place | flare.flare_attributes(facts, "")), tuple(facts.notes)
