"""Turns one watch's raw objects into values of the model."""

import logging
from collections.abc import Callable, Set
from contextlib import suppress
from typing import Any

from extender.cache.cluster import Cache
from extender.model import names
from extender.model.errors import Inconsistent, InputError, own_fault
from extender.model.json import Json
from extender.model.pod import Pod
from extender.readers.kinds import POD, Kind
from extender.runtime.faults import Faults

log = logging.getLogger(__name__)


class Feed:
    """An object that cannot be read is set aside: only what it holds is kept.

    One that cannot be stored may leave the cache wrong, so that raises Inconsistent. After the rebuild it is set aside,
    and if that fails too it is left out, so no object has the cache rebuilt more than twice.
    """

    def __init__(self, kind: Kind, store: Callable[[Any, Any], None], faults: Faults | None = None) -> None:
        self._kind = kind
        self._store = store
        self._faults = faults
        self._uids: dict[Any, str] = {}  # by key, since a name may come back as another object
        self._generations: dict[Any, tuple[int | None, int]] = {}

    def put(self, item: Json) -> None:
        metadata = item["metadata"]
        key = self._kind.key(metadata)
        if self._kind.spec_only:
            generation = metadata.get("generation"), hash((metadata.get("annotations") or {}).get(names.READINGS))
            if generation[0] and self._generations.get(key) == generation and self._uids[key] == metadata["uid"]:
                return
            self._generations[key] = generation
        value = self._read(item)
        self._uids[key] = metadata["uid"]
        try:
            self._keep(key, value, item)
        except Exception as error:
            if self._faults:
                self._faults.strike([metadata["uid"]])
            raise Inconsistent(f"{self._kind.name} {metadata['name']} cannot be stored") from error

    def _read(self, item: Json) -> Any:
        strikes = self._faults.strikes.get(item["metadata"]["uid"], 0) if self._faults else 0
        try:
            if not strikes:
                return self._kind.read(item)
            fault = "Muster met a fault of its own with it; its log has the details"
            self._report(item, fault)
        except Exception as error:
            fault = str(error) if isinstance(error, InputError) else own_fault(error)
            self._report(item, fault, None if isinstance(error, InputError) else error)
        with suppress(Exception):
            return self._kind.bare(item, fault) if self._kind.bare and strikes < 2 else None
        return None

    def _keep(self, key: Any, value: Any, item: Json) -> None:
        self._store(key, value)

    def _report(self, item: Json, fault: str, error: Exception | None = None) -> None:
        if self._faults:
            self._faults.of_object(self._kind, item["metadata"], fault, error)
        else:
            log.warning("cannot read %s %s: %s", self._kind.name, item["metadata"]["name"], fault)

    def delete(self, item: Json) -> None:
        self._drop(self._kind.key(item["metadata"]))

    def retain(self, uids: Set[str]) -> None:
        for key in [key for key, uid in self._uids.items() if uid not in uids]:
            self._drop(key)

    def _drop(self, key: Any) -> None:
        self._uids.pop(key, None)
        self._generations.pop(key, None)
        try:
            self._keep(key, None, {})
        except Exception as error:  # the next list will not have it
            raise Inconsistent(f"a {self._kind.name} cannot be dropped") from error


class PodFeed(Feed):
    def __init__(self, store: Callable[[Any, Any], None], faults: Faults, cache: Cache, ours: Set[str]) -> None:
        """`ours` are the schedulers' names."""
        super().__init__(POD, store, faults)
        self._cache = cache
        self._ours = ours
        self._left_out: set[str] = set()

    def _keep(self, key: Any, value: Pod | None, item: Json) -> None:
        if key in self._left_out:
            self._left_out.remove(key)
            self._cache.close_devices(key, None)
        if value or key in self._cache.pods:
            self._store(key, value)
        if value is None and item:
            self._left_out.add(key)
            active = (item.get("status") or {}).get("phase") not in ("Succeeded", "Failed")
            self._cache.close_devices(key, item["spec"].get("nodeName") if active else None)
        elif value and value.grants is None and value.occupies:
            self._report(item, f"{names.ALLOCATION} cannot be read, so the devices that it may hold are closed")
        elif value and (fault := value.marking.fault) and (value.scheduler in self._ours or names.PREFIX in fault):
            self._report(item, fault)  # a marking of another scheduler's pod is that one's to judge


class WrittenFeed(Feed):
    """Also takes the replies to Muster's own writes, which may be ahead of the watch or behind it."""

    def __init__(self, kind: Kind, store: Callable[[Any, Any], None], faults: Faults | None = None) -> None:
        super().__init__(kind, store, faults)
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
