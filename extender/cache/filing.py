"""Indexes of sets that keep no empty heading."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

H = TypeVar("H", bound=Hashable)
V = TypeVar("V", bound=Hashable)


def unfile(index: dict[H, set[V]], headings: Iterable[H], value: V) -> None:
    for heading in set(headings):
        index[heading].remove(value)
        if not index[heading]:
            del index[heading]
