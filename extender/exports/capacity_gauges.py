"""The inventory as Prometheus gauges. Resources and models are named by users, so only the commonest get a series."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.metrics_core import GaugeMetricFamily

from extender.cache.inventory import Inventory
from extender.model.device import ONE
from extender.model.inventory import Tally, counters
from extender.model.quantity import CPU, MEMORY

MOST_LABELS = 32
LONGEST_LABEL = 100
OTHER = "other"


class _Sums:
    """In thousandths, by label."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._total: Counter[str] = Counter()
        self._used: Counter[str] = Counter()

    def add(self, label: str, tally: Tally, scale: int = 1) -> None:
        self._seen[label] += 1
        self._total[label] += tally.total * scale
        self._used[label] += tally.used * scale

    def families(self, name: str, label: str, text: str, unit: str = "") -> Iterator[GaugeMetricFamily]:
        named = [key for key in self._seen if len(key) <= LONGEST_LABEL]
        kept = set(sorted(named, key=lambda key: (-self._seen[key], key))[:MOST_LABELS])
        for part, words, sums in (("capacity", "Total", self._total), ("used", "Used", self._used)):
            bounded: Counter[str] = Counter()
            for key, millis in sums.items():
                bounded[key if key in kept else OTHER] += millis
            family = GaugeMetricFamily(f"muster_{name}_{part}{unit}", f"{words} {text}", labels=[label])
            for key, millis in sorted(bounded.items()):
                family.add_metric([key], millis / ONE)
            yield family


class CapacityGauges:
    """A collector."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory

    def collect(self) -> Iterator[GaugeMetricFamily]:
        resources, cards, memory, others = _Sums(), _Sums(), _Sums(), _Sums()
        for stock in self._inventory.nodes:
            for name, tally in stock.resources.items():
                resources.add(name, tally, 1 if name == CPU else ONE)
            for card in stock.cards:
                model, size = card.model or "unknown", card.capacity.get(MEMORY) or Tally()
                cards.add(model, Tally(1, card.used), ONE)
                memory.add(model, Tally(size.total, size.total) if card.presumed else size)
        for devices in (self._inventory.shared, *(stock.devices for stock in self._inventory.nodes)):
            for name, tally in counters(devices).items():
                others.add(name, tally)
        yield from resources.families("resource", "resource", "amount on all nodes, in cores, bytes or units")
        yield from cards.families("gpu", "model", "cards")
        yield from memory.families("gpu_memory", "model", "memory of cards", "_bytes")
        yield from others.families("counter", "counter", "amount of devices other than GPUs")
