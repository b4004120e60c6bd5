"""The `allocation` annotation of a bound pod, which is how grants outlive a restart."""

from functools import lru_cache

from pydantic import ValidationError

from extender.model.device import Grant, PoolKey
from extender.readers.claims import read_amounts
from extender.schemas.claims import ALLOCATION


@lru_cache(maxsize=4096)
def read_allocation(text: str) -> tuple[Grant, ...] | None:
    """None if it cannot be read."""
    if not text:
        return ()
    try:
        allocation = ALLOCATION.validate_json(text)
    except ValidationError:
        return None
    return tuple(
        Grant(
            entry.claim,
            PoolKey(entry.driver, entry.pool),
            entry.device,
            read_amounts(entry.amounts) if entry.amounts or entry.shared else None,
            entry.admin_access,
            entry.grant,
            read_amounts(allocation.consumes.get(f"{entry.pool}/{entry.device}")),
        )
        for entry in allocation.devices
    )
