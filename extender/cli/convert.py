"""muster convert"""

import json
from enum import StrEnum
from typing import Annotated

import typer

from extender.cli.options import BAD_INPUT


class Format(StrEnum):
    YAML = "yaml"
    JSON = "json"


def convert(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Prototype objects and counters; - is stdin.")],
    output: Annotated[Format, typer.Option("--output", "-o", help="How to print the List.")] = Format.YAML,
) -> None:
    """Print prototype DevicePools, classes and simple counters as Muster objects.

    A faulty object is named and left out, and the exit status is then 2.
    """
    from extender.cli.printing import print_notes
    from extender.exports.yaml_text import as_yaml
    from extender.readers.files import read_documents
    from extender.readers.prototype.listing import converted_list

    listing = converted_list(read_documents(files))
    body = {"apiVersion": "v1", "kind": "List", "items": listing.items}
    if output is Format.JSON:
        print(json.dumps(body, indent=2))  # orjson refuses the kinds of number that YAML files yield
    else:
        print(as_yaml(body), end="")
    print_notes([*listing.notes, *listing.faults])
    if listing.faults:
        raise typer.Exit(BAD_INPUT)
