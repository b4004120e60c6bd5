"""An hourly price, exact, and never added to one in another currency."""

import re
from fractions import Fraction
from typing import NamedTuple

from extender.model.errors import InputError

_FORM = re.compile(r"([0-9]{1,12}(?:\.[0-9]{0,6})?|\.[0-9]{1,6})\s*([A-Za-z]{3})?")


class Money(NamedTuple):
    amount: Fraction
    currency: str = ""

    def __str__(self) -> str:
        return f"{float(self.amount):.6f}".rstrip("0").rstrip(".") + (f" {self.currency}" if self.currency else "")


def parse_money(text: str) -> Money:
    form = _FORM.fullmatch(text.strip())
    if not form:
        raise InputError(f"{text[:80]!r} is not a cost; write it like 10, 2.50 or 10 EUR")
    return Money(Fraction(form[1]), (form[2] or "").upper())
