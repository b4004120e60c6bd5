"""A page of a list, whose objects are decoded one at a time.

Decoded all at once, 500 objects outgrow the processor's cache and take twice as long.
"""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

import msgspec

from extender.kube.lenient import decoded
from extender.model.json import Json

T = TypeVar("T")


class _ListMetadata(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    next_page: str | None = msgspec.field(default=None, name="continue")


class Listed(msgspec.Struct, Generic[T]):
    metadata: _ListMetadata
    items: list[T] | None = None


class Page(NamedTuple):
    metadata: _ListMetadata
    items: Iterator[Json]


Decode = Callable[[bytes], Page]

split = msgspec.json.Decoder(Listed[msgspec.Raw]).decode
decode_object: Callable[[bytes], Json] = msgspec.json.Decoder(dict).decode


def decode_whole(data: bytes) -> Page:
    page = decoded(split, data)
    return Page(page.metadata, (decoded(decode_object, item) for item in page.items or ()))
