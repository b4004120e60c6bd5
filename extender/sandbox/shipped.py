"""The manifests and scheduler configuration that a cluster gets. The sandbox runs on the same files."""

from pathlib import Path

import yaml

from extender.model.json import Json
from extender.readers.files import Document, read_documents

_PACKAGE = Path(__file__).resolve().parent.parent
ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent  # a wheel, or a checkout

NAMESPACE = "muster-system"
SERVICE_ACCOUNT = "muster"
SCHEDULER_NAME = "muster"


def cluster_objects() -> list[Document]:
    """All but the workloads. The sandbox runs the Deployment's containers as processes."""
    names = ("namespace.yaml", "crds", "rbac.yaml", "agent-rbac.yaml")
    return read_documents([str(ROOT / "manifests" / name) for name in names])


def scheduler_config() -> Json:
    config: Json = yaml.safe_load((ROOT / "scheduler-config" / "kube-scheduler.yaml").read_text())
    return config
