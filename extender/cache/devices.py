"""The pools and classes that exist, and every grant on them."""

from collections.abc import Iterable

from extender.cache.catalog import Catalog
from extender.cache.ledger import Entry, Ledger
from extender.cache.nodes import NodeTable
from extender.model.claim import ClaimClass
from extender.model.device import Grant
from extender.model.pool import Pool

LONGEST_BACKLOG = 1_000


class Devices:
    def __init__(self) -> None:
        self.pools: dict[str, Pool] = {}  # by the DevicePool's name
        self.classes: dict[str, ClaimClass] = {}
        self._catalog: Catalog | None = None
        self._ledger = Ledger()
        self._backlog: list[Entry] = []  # entered when the ledger is next read, so that a burst costs one copy

    def outdate(self) -> None:
        self._catalog = None

    def catalog(self, nodes: NodeTable) -> Catalog:
        if self._catalog is None or self._catalog.nodes is not nodes:
            self._catalog = Catalog(nodes, tuple(self.pools.values()), dict(self.classes))
        return self._catalog

    def enter(self, grants: Iterable[Grant], node: str, change: int) -> None:
        self._backlog += ((grant, node, change) for grant in grants)
        if len(self._backlog) > LONGEST_BACKLOG:
            self._catch_up()

    @property
    def ledger(self) -> Ledger:
        self._catch_up()
        return self._ledger

    def _catch_up(self) -> None:
        self._ledger, self._backlog = self._ledger.after(self._backlog), []
