"""Turns one watch's raw objects into values of the model."""

import logging
from collections.abc import Callable, Set
from typing import Any

from extender.model import names
from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.kinds import Kind

log = logging.getLogger(__name__)


class Feed:
    def __init__(self, kind: Kind, store: Callable[[Any, Any], None]) -> None:
        self._kind = kind
        self._store = store
        self._uids: dict[Any, str] = {}  # by key, since a name may come back as another object
        self._generations: dict[Any, tuple[int | None, int]] = {}

    def put(self, item: Json) -> None:
        metadata = item["metadata"]
        key, annotations = self._kind.key(metadata), metadata.get("annotations") or {}
        generation = metadata.get("generation"), hash(annotations.get(names.READINGS))
        if generation[0] and self._generations.get(key) == generation and self._uids[key] == metadata["uid"]:
            return
        try:
            value = self._kind.read(item)
        except InputError as error:
            log.warning("cannot read %s %s: %s", self._kind.name, metadata["name"], error)
            return
        self._uids[key] = metadata["uid"]
        if self._kind.spec_only:
            self._generations[key] = generation
        self._store(key, value)

    def delete(self, item: Json) -> None:
        self._drop(self._kind.key(item["metadata"]))

    def retain(self, uids: Set[str]) -> None:
        for key in [key for key, uid in self._uids.items() if uid not in uids]:
            self._drop(key)

    def _drop(self, key: Any) -> None:
        self._uids.pop(key, None)
        self._generations.pop(key, None)
        self._store(key, None)


class WrittenFeed(Feed):
    """Also takes the replies to Muster's own writes, which may be ahead of the watch or behind it."""

    def __init__(self, kind: Kind, store: Callable[[Any, Any], None]) -> None:
        super().__init__(kind, store)
        self._versions: dict[Any, int] = {}
        self._ahead: set[Any] = set()

    def put(self, item: Json) -> None:
        key, version = self._kind.key(item["metadata"]), int(item["metadata"]["resourceVersion"])
        if key in self._ahead and self._uids[key] == item["metadata"]["uid"] and version < self._versions[key]:
            return
        self._ahead.discard(key)
        self._versions[key] = version
        super().put(item)

    def written(self, item: Json) -> None:
        key, version = self._kind.key(item["metadata"]), int(item["metadata"]["resourceVersion"])
        if self._uids.get(key) == item["metadata"]["uid"] and version > self._versions[key]:
            self.put(item)
            self._ahead.add(key)

    def _drop(self, key: Any) -> None:
        self._versions.pop(key, None)
        self._ahead.discard(key)
        super()._drop(key)
