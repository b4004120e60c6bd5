from extender.exports.crds import crd_files
from tests.cli.running import ROOT


def test_the_committed_crds_are_the_generated_ones():
    committed = {file.name: file.read_text() for file in (ROOT / "manifests" / "crds").iterdir()}
    assert committed == crd_files(), "run `make crds`"
