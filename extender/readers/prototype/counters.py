"""Simple counters: the instances in NodeResourceCapacity objects, as one pool for each node and driver."""

from collections.abc import Iterator

from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.prototype.objects import given, muster_object, object_name
from extender.schemas.prototype import COUNTER
from extender.schemas.scalars import validate

COUNT = "count"
_GROUP, _KIND = "counter.dra.config.k8s.io", "Capacity"


def counter_pool(node: str, driver: str) -> Json:
    """With no devices yet."""
    spec = {"driver": driver, "nodeName": node, "devices": []}
    return muster_object("DevicePool", {"name": object_name(f"{node}-{driver}")}, spec, [])


def counter_devices(raw: Json, notes: list[str]) -> Iterator[Json]:
    instances = list(raw.get("instances") or ())
    if inline := raw.get("resourceInstance"):
        instances.append({"apiVersion": inline.get("apiVersion"), "kind": inline.get("kind"), "data": inline})
    for number, instance in enumerate(instances, 1):
        label = f"instance {instance.get('id') or number}"
        group, kind = str(instance.get("apiVersion") or _GROUP).partition("/")[0], instance.get("kind") or _KIND
        if (group, kind) != (_GROUP, _KIND):
            notes.append(f"{label} is not carried over: {kind}.{group} is no simple counter")
            continue
        try:
            yield _device(instance.get("id"), validate(COUNTER, instance.get("data")))
        except InputError as error:
            raise InputError(f"{label}: {error}") from error


def _device(instance_id: str | None, counter: Json) -> Json:
    metadata = counter.get("metadata") or {}
    name = instance_id or metadata.get("uid") or metadata.get("name")
    if not name:
        raise InputError("has no id")
    attributes = given({"name": metadata.get("name")}) | (metadata.get("labels") or {})
    amounts = {"capacity": {COUNT: counter["count"]}, "blockSize": {COUNT: 1}, "shareOnly": True}
    return given({"name": name, "attributes": attributes}) | amounts
