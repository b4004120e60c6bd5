"""An intent's fields, under either spelling: the REST API's `memory_min`, or the CRD's `memoryMin`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from extender.model.errors import InputError
from extender.model.json import Json
from extender.schemas.scalars import as_text

T = TypeVar("T")

_MISSPELT_IN_THE_CRD = {"contraints": "constraints"}
_DEEPEST = 4


class Fields:
    """Each is taken once, so what is left at the end was not judged."""

    def __init__(self, intent: Json) -> None:
        self._left: dict[str, tuple[str, Any]] = {}
        for path, value in _leaves(intent, ()):
            written, key = ".".join(path), _key(".".join(path))
            if key in self._left:
                raise InputError(f"{written} and {self._left[key][0]} are the same field")
            self._left[key] = written, value

    def section(self, path: str) -> bool:
        """Whether it is given, which an empty one is too."""
        if _key(path) in self._left:
            written, value = self._left.pop(_key(path))
            if value != {}:
                raise InputError(f"{written} should be a mapping, not {str(value)[:60]!r}")
            return True
        return any(key.startswith(f"{_key(path)}.") for key in self._left)

    def take(self, path: str, parse: Callable[[str], T]) -> T | None:
        values = self.take_each(path, parse, several=False)
        return values[0] if values else None

    def take_each(self, path: str, parse: Callable[[str], T], several: bool = True) -> list[T]:
        """`parse` raises InputError, or ValueError with a text that continues "... is not"."""
        if _key(path) not in self._left and self.section(path):
            raise InputError(f"{path} should be a value, not a mapping")
        written, given = self._left.pop(_key(path), (path, ""))
        parsed = []
        for value in given if several and isinstance(given, list) else [given]:
            if not isinstance(text := as_text(value), str):
                raise InputError(f"{written} should be one value, not {str(value)[:60]}")
            try:
                parsed += [parse(text.strip())] if text.strip() else []
            except InputError as error:
                raise InputError(f"{written}: {error}") from error
            except ValueError as error:
                raise InputError(f"{written}: {text[:60]!r} is not {error}") from error
        return parsed

    def ignore(self, *paths: str) -> None:
        starts = tuple(f"{_key(path)}." for path in paths)
        self._left = {key: entry for key, entry in self._left.items() if not f"{key}.".startswith(starts)}

    def left(self) -> list[str]:
        """A field that is false or empty asks for nothing."""
        return [written for written, value in self._left.values() if value is not False and value not in ("", [], {})]


def bare(word: object) -> str:
    """So that all-to-all is AllToAll, and Cost_Minimization is CostMinimization."""
    return "".join(filter(str.isalnum, str(word).lower()))


def _key(path: str) -> str:
    return ".".join(_MISSPELT_IN_THE_CRD.get(part, part) for part in map(bare, path.split(".")))


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and value and len(path) < _DEEPEST:
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    elif value is not None:
        yield path, value
