"""Answers on standard output, and notes on standard error."""

import json
import sys
from collections.abc import Sequence
from typing import Any

import orjson
from rich.console import Console
from rich.table import Table
from rich.text import Text

from extender.cli.options import DocumentFormat
from extender.exports.plan import plain
from extender.exports.yaml_text import as_yaml


def print_json(value: Any) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def print_document(value: Any, form: DocumentFormat) -> None:
    if form is DocumentFormat.JSON:
        print(json.dumps(value, indent=2))  # orjson refuses the kinds of number that YAML files yield
    else:
        print(as_yaml(value), end="")


def print_table(table: Table, remarks: Sequence[Text] = ()) -> None:
    """Into a pipe nothing is folded, so that grep finds whole names."""
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
    for remark in remarks:
        console.print()
        console.print(remark, soft_wrap=True)


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"muster: {plain(note)}", file=sys.stderr)
