"""Semantic versions as text that sorts as they do."""

import re

from extender.model.errors import InputError

_NUMBER = r"([0-9]{1,19})"
_VERSION = re.compile(rf"v?{_NUMBER}(?:\.{_NUMBER})?(?:\.{_NUMBER})?(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?")
_WIDTH = 19


def version_key(text: str) -> str:
    """Drivers report 12.4 and 550.054.15, so a missing part is 0 and leading zeros do no harm."""
    version = _VERSION.fullmatch(text.strip())
    if not version:
        raise InputError(f"{text[:60]!r} is not a version; write it like 550.54.15")
    *numbers, early = version.groups()
    key = "".join((number or "").zfill(_WIDTH) for number in numbers)
    if early is None:
        return key + "~"  # a release comes after its pre-releases
    return key + "".join(f"!0{part.zfill(_WIDTH)}" if part.isdigit() else f"!1{part}" for part in early.split("."))


def version_part(key: str, index: int) -> int:
    return int(key[index * _WIDTH : (index + 1) * _WIDTH])
