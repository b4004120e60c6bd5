"""The cluster that a reporting command works on: files, a live cluster, or both."""

import asyncio
from pathlib import Path

from extender.cache.cluster import Cache
from extender.cli.printing import print_notes
from extender.readers.cluster import load_cluster
from extender.readers.files import read_documents


def load(files: list[str], live: bool, kubeconfig: Path | None) -> Cache:
    documents, objects = read_documents(files), None
    if live:
        from extender.kube.live import live_objects

        objects = asyncio.run(live_objects(kubeconfig))
    loaded = load_cluster(documents, objects)
    print_notes(loaded.notes)
    return loaded.cache
