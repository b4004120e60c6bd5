"""Small pieces of English for reasons and messages."""

from collections.abc import Sequence


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(parts: Sequence[str], joint: str, most: int = 4) -> str:
    more = [f"{len(parts) - most} more"] if len(parts) > most else []
    return joint.join([*parts[:most], *more])
