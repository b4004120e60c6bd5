"""Whether a stored pool needs a write. Memory use moves all the time, and every write reaches every watcher."""

from extender.model.json import Json
from extender.model.readings import MemoryUse, Readings
from extender.readers.readings import read_readings

SHARE_THAT_MATTERS = 0.1  # of a card's memory


def updated(stored: Json, measured: Json) -> Json:
    """What others put on the pool stays: labels, annotations and cordons, even on a card that is missing for now."""
    cordoned = {one["name"]: one for one in stored["spec"].get("devices") or () if one.get("unschedulable")}
    devices = [
        device | {"unschedulable": True} if cordoned.pop(device["name"], None) else device
        for device in measured["spec"]["devices"]
    ]
    annotations = stored["metadata"].get("annotations", {}) | measured["metadata"]["annotations"]
    return measured | {
        "metadata": stored["metadata"] | measured["metadata"] | {"annotations": annotations},
        "spec": measured["spec"] | {"devices": [*devices, *cordoned.values()]},
    }


def matters(stored: Json, new: Json) -> bool:
    old, now = (read_readings(pool["metadata"]) or Readings() for pool in (stored, new))
    if stored["spec"] != new["spec"] or stored["metadata"].get("ownerReferences") != new["metadata"]["ownerReferences"]:
        return True
    if (old.host, old.fault, old.cards.keys()) != (now.host, now.fault, now.cards.keys()):
        return True
    return any(any(map(_moved, old.cards[uuid], reading)) for uuid, reading in now.cards.items())


def _moved(old: MemoryUse | None, now: MemoryUse | None) -> bool:
    if old is None or now is None:
        return old != now
    return old.total != now.total or abs(now.used - old.used) > SHARE_THAT_MATTERS * now.total
