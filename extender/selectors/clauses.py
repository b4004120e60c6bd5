"""Cuts a CEL expression into the conditions that must all hold."""

import re

from extender.selectors.cel import STRING

_PIECE = re.compile(rf"//[^\n]*|{STRING}|&&|\|\||[.\[]\?|.", re.S)


def clauses(source: str) -> list[str]:
    """The operands of its outermost `&&`, as written; the whole of it if another operator binds less tightly."""
    parts, depth = [""], 0
    for piece in (piece for piece in _PIECE.findall(source) if not piece.startswith("//")):
        depth += (piece in ("(", "[", "[?", "{")) - (piece in (")", "]", "}"))
        if not depth and piece in ("||", "?"):
            return [source.strip()]
        if not depth and piece == "&&":
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]
