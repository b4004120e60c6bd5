"""Cards that are known only by their count, since a device plugin or an earlier source named them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from extender.model.device import Attribute
from extender.model.frozen import FrozenMap
from extender.model.inventory import PROFILE, Item, State, Tally
from extender.model.node import Node

MOST_UNDESCRIBED = 1024
_ONE_FOR_EACH_CARD = re.compile(r"([^/.]+)[^/]*/gpu|gpu\.(intel)\.com/(?:i915|xe)|(nvidia)\.com/mig-(.+)")
_MIG_RESOURCE = re.compile(r"nvidia\.com/mig-(.+?)(?:\.shared)?")
_NOT_CARDS = re.compile(r"gpu\.intel\.com/(?!(i915|xe)$).*")  # millicores, memory and tiles


def counts_cards(resource: str) -> bool:
    """Of a GPU resource."""
    return not _NOT_CARDS.fullmatch(resource)


def undescribed_cards(node: Node) -> list[Item]:
    """For a node that has a GPU resource and says nothing else."""
    cards: list[Item] = []
    for resource, count in sorted(node.allocatable.items()):
        if match := _ONE_FOR_EACH_CARD.fullmatch(resource):
            own: dict[str, Attribute] = {"vendor": match[1] or match[2] or match[3]}
            attributes = FrozenMap(own | ({PROFILE: match[4]} if match[4] else {}))
            numbers = range(len(cards), min(len(cards) + count, MOST_UNDESCRIBED))
            cards += [Item(f"gpu-{number}", None, attributes, FrozenMap()) for number in numbers]
    return cards


def with_counted(cards: Sequence[Item], counted: Mapping[str, Tally]) -> list[Item]:
    """`counted` is by resource. Which cards are presumed used is arbitrary, so they all say that it is unknown."""
    leaves = [leaf for card in cards for leaf in (card.partitions if card.split else (card,))]
    marked: dict[int, Item] = {}
    for resource, tally in counted.items():
        behind = _behind(resource, leaves)
        state = State.HELD if tally.used >= max(tally.total, len(behind)) else State.UNKNOWN
        left = tally.used
        for leaf in behind:
            if (now := marked.get(id(leaf), leaf)).free:
                marked[id(leaf)] = replace(now, state=state, presumed=left > 0)
                left -= 1
    return [_marked(card, marked) for card in cards]


def _behind(resource: str, leaves: Sequence[Item]) -> Sequence[Item]:
    """With the MIG strategy `single`, the plain resource stands for partitions."""
    mig = _MIG_RESOURCE.fullmatch(resource)
    profile = mig[1].replace("+", ".") if mig else ""
    return [leaf for leaf in leaves if str(leaf.attributes.get(PROFILE, "")).replace("+", ".") == profile] or leaves


def _marked(card: Item, marked: Mapping[int, Item]) -> Item:
    if id(card) in marked:
        parts = (replace(part, state=State.UNKNOWN) if part.free else part for part in card.partitions)
        return replace(marked[id(card)], partitions=tuple(parts))
    if not any(id(part) in marked for part in card.partitions):
        return card
    after = tuple(marked.get(id(part), part) for part in card.partitions)
    state = State.HELD if all(part.state is State.HELD for part in after) else State.UNKNOWN
    return replace(card, state=state, partitions=after, presumed=any(part.used for part in after))
