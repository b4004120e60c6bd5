"""Samples from other projects, which are not part of this repository."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("MUSTER_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
PROTOTYPE = DATA / "wg-device-management"

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"no samples in {DATA}; MUSTER_TEST_DATA names their folder")
