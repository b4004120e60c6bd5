"""Runs the `muster` command in this process."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from extender.cli.main import main
from tests.planning import flatten

ROOT = Path(__file__).parents[2]


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def groups(self):
        return {group["name"]: group for group in self.json["groups"]}


def muster(*arguments, stdin=b"", encoding="utf-8"):
    out, err = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True), io.StringIO()
    given = io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
    with (
        patch.multiple(sys, argv=["muster", *map(str, arguments)], stdin=given),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Run(stop.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())


def as_yaml(*objects):
    return yaml.safe_dump_all(flatten(objects))


def plan(*objects, options=("-o", "json")):
    return muster("plan", "-", *options, stdin=as_yaml(objects))
