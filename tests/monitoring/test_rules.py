"""The shipped alert rules, as promtool judges them."""

import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MONITORING = HERE.parents[1] / "manifests" / "monitoring"


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool on PATH")
@pytest.mark.parametrize(
    "arguments",
    [("check", "rules", MONITORING / "alerts.yaml"), ("test", "rules", HERE / "alerts_test.yaml")],
    ids=["rules are valid", "alerts fire when they should"],
)
def test_promtool(arguments):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
