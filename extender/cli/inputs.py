"""The cluster that a reporting command works on: files, a live cluster, or both."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from extender.cache.inventory import Inventory
from extender.cli.printing import print_notes
from extender.model.errors import InputError
from extender.readers.cluster import Loaded, load_cluster
from extender.readers.files import Document, read_documents


def load(documents: Sequence[Document], live: bool, kubeconfig: Path | None, pending: bool = False) -> Loaded:
    objects = None
    if live:
        from extender.kube.live import live_objects

        objects = asyncio.run(live_objects(kubeconfig, pending))
    loaded = load_cluster(documents, objects)
    print_notes(loaded.notes)
    return loaded


def given_documents(files: list[str] | None, live: bool) -> list[Document]:
    if not files and not live:
        raise InputError("name the files to read, or use --live")
    return read_documents(files or [])


def load_inventory(files: list[str] | None, live: bool, kubeconfig: Path | None) -> Inventory:
    cache = load(given_documents(files, live), live, kubeconfig).cache
    print_notes([readings.fault for readings in cache.devices.readings.values() if readings.fault])
    if not cache.nodes:
        print_notes(["there is no node"])
    return Inventory(cache)
