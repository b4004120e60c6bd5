"""The type of an API object before it is read into the model."""

from typing import Any

Json = dict[str, Any]


class Replica(Json):
    """A bound pod. Those with the same `shared` differ only in name, UID, version, node, times and conditions."""

    __slots__ = ("shared",)
    shared: bytes
