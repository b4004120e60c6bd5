"""Lagrange's resource report, in the form that its computing provider sends. Every amount is a string."""

from collections import Counter

import orjson

from extender.cache.inventory import Inventory
from extender.model.device import ONE
from extender.model.inventory import Item, NodeStock, Tally
from extender.model.json import Json
from extender.model.quantity import CPU, EPHEMERAL_STORAGE, MEMORY
from extender.model.readings import CardReading, MemoryUse


def report(inventory: Inventory, node_id: str, region: str) -> Json:
    return _heading(inventory, node_id, region) | {"cluster_info": list(map(_machine, inventory.nodes))}


def report_bytes(inventory: Inventory, node_id: str, region: str) -> bytes:
    """Encoded node by node, so that other threads get their turn."""
    machines = b",".join(orjson.dumps(_machine(stock)) for stock in inventory.nodes)
    return orjson.dumps(_heading(inventory, node_id, region) | {"cluster_info": orjson.Fragment(b"[%b]" % machines)})


def has_room(inventory: Inventory) -> bool:
    return any(_offered(stock, CPU).free >= ONE and _offered(stock, MEMORY).free for stock in inventory.nodes)


def _heading(inventory: Inventory, node_id: str, region: str) -> Json:
    regions = Counter(str(found) for stock in inventory.nodes if (found := stock.node.description.get("region")))
    return {"node_id": node_id, "region": region or max(regions, key=regions.__getitem__, default="")}


def _machine(stock: NodeStock) -> Json:
    cpu = _offered(stock, CPU)
    total, free = cpu.total // ONE, cpu.free // ONE
    cores = {"total": str(total), "used": str(total - free), "free": str(free)}
    first = stock.cards[0].attributes if stock.cards else {}
    return {
        "machine_id": stock.node.machine_id or stock.name,
        "model": stock.node.architecture,
        "cpu": cores,
        "vcpu": dict(cores),
        "memory": _gibibytes(_offered(stock, MEMORY)),
        "gpu": {
            "driver_version": str(first.get("driverVersion", "")),
            "cuda_version": str(first.get("cudaVersion", "")),
            "attached_gpus": len(stock.cards),
            "details": [_detail(card, stock.cordoned) for card in stock.cards] or None,
        },
        "storage": _gibibytes(_offered(stock, EPHEMERAL_STORAGE)),
    }


def _offered(stock: NodeStock, resource: str) -> Tally:
    """The report has no word for a cordoned node, so that one has nothing free."""
    tally = stock.resource(resource)
    return Tally(tally.total, tally.total) if stock.cordoned else tally


def _gibibytes(tally: Tally) -> Json:
    """Whole ones, as upstream. What is cut off counts as used, so that the three add up."""
    total, free = tally.total >> 30, tally.free >> 30
    return {"total": f"{total}.00 GiB", "used": f"{total - free}.00 GiB", "free": f"{free}.00 GiB"}


def _detail(card: Item, cordoned: bool) -> Json:
    reading = card.reading or CardReading()
    return {
        "product_name": str(card.attributes.get("product") or card.model),
        "status": "available" if card.free and not cordoned else "occupied",
        "fb_memory_usage": _mebibytes(reading.framebuffer or _granted(card)),
        "bar1_memory_usage": _mebibytes(reading.bar1),
    }


def _granted(card: Item) -> MemoryUse | None:
    """Stands in where no agent measures."""
    if MEMORY not in card.capacity:
        return None
    total, free = card.capacity[MEMORY].total // ONE, 0 if card.presumed else card.capacity[MEMORY].free // ONE
    return MemoryUse(total, total - free, free)


def _mebibytes(use: MemoryUse | None) -> Json:
    return {name: f"{getattr(use, name) >> 20} MiB" if use else "" for name in MemoryUse._fields}
