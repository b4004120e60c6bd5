"""Room for expected members, as Bindings store it."""

import orjson

from extender.exports.allocation import allocation_text
from extender.model import names
from extender.model.membership import Hold
from extender.model.placement import Tenant

MAX_HELD_BYTES = 200_000  # of the 256 KiB that a pod's annotations may have together


def hold_annotations(tenant: Tenant) -> dict[str, str]:
    annotations = {names.SEAT: tenant.seat} if tenant.seat else {}
    if tenant.hold:
        seats = tenant.hold.seats
        # The leader must be bound even if not every seat can be stored.
        while len(text := _held_text(tenant.pod.uid, Hold(tenant.hold.until, seats))) > MAX_HELD_BYTES:
            seats = seats[: len(seats) * 3 // 4]
        annotations[names.HELD] = text
    return annotations


def _held_text(uid: str, hold: Hold) -> str:
    shapes = {shape: index for index, shape in enumerate(dict.fromkeys((s.role, s.requests) for s in hold.seats))}
    held = {
        "pod": uid,
        "until": hold.until,
        "shapes": [{"role": role, "requests": dict(requests)} for role, requests in shapes],
        "seats": [
            (s.node, shapes[s.role, s.requests], allocation_text(s.grants) if s.grants else "") for s in hold.seats
        ],
    }
    return orjson.dumps(held).decode()
