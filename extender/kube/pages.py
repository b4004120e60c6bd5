"""A page of a list, whose objects are decoded one at a time.

Decoded all at once, 500 objects outgrow the processor's cache and take twice as long.
"""

from collections.abc import Callable, Iterator
from typing import cast

import msgspec

from extender.kube.lenient import decoded
from extender.model.json import Json


class ListMetadata(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    next_page: str | None = msgspec.field(default=None, name="continue")


class Page(msgspec.Struct):
    metadata: ListMetadata
    items: list[msgspec.Raw] | None = None


Decode = Callable[[msgspec.Raw | bytes], Json]  # one object
ReadPage = Callable[[bytes], tuple[ListMetadata, Iterator[Json]]]

decode_page = msgspec.json.Decoder(Page).decode
decode_whole = cast(Decode, msgspec.json.Decoder(dict).decode)


def one_by_one(data: bytes, decode: Decode) -> tuple[ListMetadata, Iterator[Json]]:
    page = decoded(decode_page, data)
    return page.metadata, (decoded(decode, item) for item in page.items or ())
