"""Flux's resource graph in the JSON Graph Format: cluster, subnets, nodes, and what each node holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import orjson

from extender.exports.flux_names import MEMORY_UNIT, node_property, resource_type
from extender.model.device import ONE, is_gpu_resource
from extender.model.errors import InputError
from extender.model.inventory import PROFILE, Item, NodeStock, Tally
from extender.model.json import Json
from extender.model.quantity import CPU, MEMORY, is_extended

MAX_VERTICES = 20_000_000
MOST_SINGLE = 256  # more of an extended resource than this is an amount, and gets one vertex of that size
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


class _Run(NamedTuple):
    """Like vertices under one node."""

    type: str
    basename: str
    number: int
    size: int = 1
    unit: str = ""
    properties: tuple[str, ...] = ()


class _Vertex(NamedTuple):
    parent: int | None
    metadata: Json


def takes_work(stock: NodeStock) -> bool:
    return not stock.cordoned and not any(label in stock.node.labels for label in _CONTROL_PLANE)


class Graph:
    """Of what is free, or with `total` of all there is. `chunk` is the MiB in one vertex of memory."""

    def __init__(self, nodes: Sequence[NodeStock], cluster: str, chunk: int, total: bool) -> None:
        self._cluster = resource_type(cluster)
        self._chunk = chunk
        self._total = total
        self._zones: dict[tuple[str, str], list[tuple[NodeStock, list[_Run]]]] = {}
        for stock in nodes:
            region, zone = (str(stock.node.description.get(name, "")) for name in ("region", "zone"))
            self._zones.setdefault((region, zone), []).append((stock, list(self._runs(stock))))
        size = sum(run.number for zone in self._zones.values() for _, runs in zone for run in runs)
        if size > MAX_VERTICES:
            raise InputError(
                f"the graph has {size:,} vertices, over the limit of {MAX_VERTICES:,}; raise --memory-chunk"
            )

    def lines(self) -> Iterator[bytes]:
        """One vertex or edge each, since a large cluster has millions."""
        parents: list[int | None] = []
        yield b'{"graph": {"nodes": [\n'
        for number, vertex in enumerate(self._vertices()):
            parents.append(vertex.parent)
            yield b",\n" * (number > 0) + orjson.dumps({"id": str(number), "metadata": vertex.metadata})
        yield b'\n], "edges": [\n'
        for child, parent in enumerate(parents):
            if parent is not None:
                edge = {"source": str(parent), "target": str(child), "metadata": {"subsystem": "containment"}}
                yield b",\n" * (child > 1) + orjson.dumps(edge)
        yield b"\n]}}\n"

    def _vertices(self) -> Iterator[_Vertex]:
        numbers, ranks = count(), count()

        def child(parent: Json | None, run: _Run, index: int, rank: int = -1, name: str = "") -> _Vertex:
            name = name or f"{run.basename}{index}"
            metadata = {
                "type": run.type,
                "basename": run.basename,
                "name": name,
                "id": index,
                "uniq_id": next(numbers),
                "rank": rank,
                "exclusive": False,
                "unit": run.unit,
                "size": run.size,
                "paths": {"containment": f"{parent['paths']['containment'] if parent else ''}/{name}"},
            }
            properties = {"properties": dict.fromkeys(run.properties, "")} if run.properties else {}
            return _Vertex(parent["uniq_id"] if parent else None, metadata | properties)

        yield (cluster := child(None, _Run("cluster", self._cluster, 1), 0))
        for place, ((_, zone), nodes) in enumerate(sorted(self._zones.items())):
            run = _Run("subnet", resource_type(zone) or "subnet", 1)
            yield (subnet := child(cluster.metadata, run, place, name=f"{run.basename}-{place}"))
            for stock, runs in nodes:
                rank, labels = next(ranks), tuple(node_property(*label) for label in sorted(stock.node.labels.items()))
                run = _Run("node", stock.name, 1, properties=labels)
                yield (node := child(subnet.metadata, run, rank, rank, stock.name.replace("/", "-")))
                siblings: Counter[str] = Counter()
                for run in runs:
                    for _index in range(run.number):
                        yield child(node.metadata, run, siblings[run.type], rank)
                        siblings[run.type] += 1

    def _runs(self, stock: NodeStock) -> Iterator[_Run]:
        yield _Run("core", "core", self._amount(stock.resource(CPU)) // ONE)
        yield _Run(
            "memory", "memory", (self._amount(stock.resource(MEMORY)) >> 20) // self._chunk, self._chunk, MEMORY_UNIT
        )
        for card in stock.cards:
            for gpu in filter(self._offered, card.partitions if card.split else (card,)):
                described = (name for name in ("model", PROFILE, "uuid") if name in gpu.attributes)
                properties = tuple(node_property(name, str(gpu.attributes[name])) for name in described)
                yield _Run("gpu", resource_type(f"{gpu.attributes.get('vendor', '')}gpu"), 1, properties=properties)
        others = Counter({name: self._amount(tally) for name, tally in stock.resources.items() if is_extended(name)})
        others.update(device.pool.driver for device in stock.devices if device.pool and self._offered(device))
        for name, amount in others.items():
            if not is_gpu_resource(name):
                kind = resource_type(name)
                yield _Run(kind, f"{kind}-", *((amount, 1) if amount <= MOST_SINGLE else (1, amount)))

    def _amount(self, tally: Tally) -> int:
        return tally.total if self._total else tally.free

    def _offered(self, item: Item) -> bool:
        return self._total or item.free
