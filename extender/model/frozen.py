"""Values that never change, so that equal ones collapse into one and any thread may read them."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, TypeVar, dataclass_transform

K = TypeVar("K")
V = TypeVar("V")


@dataclass_transform(frozen_default=True)
def record(cls: type[V]) -> type[V]:
    """A dataclass that mypy alone holds frozen. Freezing it at run time makes it five times as slow to build."""
    return dataclass(slots=True, unsafe_hash=True)(cls)


def copy_with(original: V, **changes: object) -> V:
    """`dataclasses.replace` for a record, in a tenth of the time. It is for paths that every pod takes."""
    copy: V = _known_copier(type(original), *changes)(original, *changes.values())
    return copy


def copier(kind: type[V], *changed: str) -> Callable[..., V]:
    """A function of a record and new values for these fields. It is generated, as a dataclass's methods are."""
    record_type: Any = kind
    names = [one.name for one in fields(record_type)]
    if unknown := set(changed).difference(names):
        raise TypeError(f"{kind.__name__} has no field {min(unknown)}")
    values = ", ".join(name if name in changed else f"_original.{name}" for name in names)
    made: Callable[..., V] = eval(f"lambda _original, {', '.join(changed)}: _kind({values})", {"_kind": kind})
    return made


_known_copier: Callable[..., Any] = cache(copier)


class FrozenMap(dict[K, V]):
    """Never changed once built. It is a dict, since lookups are on every hot path."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.items()))
            return self._hash

    def _refuse(self, *_: object, **__: object) -> Any:
        raise TypeError("a FrozenMap cannot change")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type["FrozenMap[K, V]"], tuple[dict[K, V]]]:
        return type(self), (dict(self),)


Labels = FrozenMap[str, str]
Amounts = FrozenMap[str, int]
NO_LABELS: Labels = FrozenMap()
NO_AMOUNTS: Amounts = FrozenMap()
