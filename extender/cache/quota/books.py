"""Keeps each queue's use equal to the charges of the tenants in the cache. It catches up when it is asked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import NamedTuple

from extender.cache.catalog import Catalog
from extender.cache.quota.capacity import Capacity
from extender.cache.quota.charges import Charges, uses_devices
from extender.cache.quota.guarantees import Guarantees
from extender.cache.quota.tree import QueueTree
from extender.cache.quota.view import Quota, by_book
from extender.model.device import Grant
from extender.model.frozen import NO_AMOUNTS, Amounts, FrozenMap, Labels
from extender.model.placement import Tenant
from extender.model.queue import Account, Charged, QueueSpec

Sums = dict[Account, dict[str, int]]


class _Entry(NamedTuple):
    account: Account
    own: Amounts
    shared: tuple[Grant, ...]


class Books:
    def __init__(self, per_namespace: bool = False) -> None:
        self.specs: dict[str, QueueSpec] = {}
        self.per_namespace = per_namespace
        self.changed: set[str] = set()  # queues whose use has changed; the fair order takes them
        self.with_devices: set[str] = set()  # UIDs of tenants whose charge depends on a pool
        self._stale: set[str] = set()
        self._kept = False  # with no Queue nothing is counted
        self._entries: dict[str, _Entry] = {}
        self._holders: Counter[Grant] = Counter()
        self._payers: dict[Grant, tuple[Account, Amounts]] = {}
        self._by_account: Sums = {}
        self._use: dict[str, Amounts] = {}
        self._capacity = Capacity()
        self._tree: QueueTree | None = None
        self._guarantees: Guarantees | None = None
        self._measured: tuple[Catalog | None, Amounts] = None, NO_AMOUNTS

    @property
    def in_use(self) -> bool:
        return self.per_namespace or bool(self.specs)

    def outdate(self, uids: Iterable[str]) -> None:
        if self._kept:
            self._stale.update(uids)

    def outdate_tree(self) -> None:
        self._tree = None

    def tree(self, namespaces: Mapping[str, Labels]) -> QueueTree:
        if self._tree is None or (self._tree.selecting and self._tree.namespaces is not namespaces):
            self._tree = QueueTree(dict(self.specs), namespaces, self.per_namespace)
        return self._tree

    def view(
        self, tenants: Mapping[str, Tenant], namespaces: Mapping[str, Labels], charges: Charges, fleeting: bool
    ) -> Quota:
        if not self._kept:
            self._kept, self._stale = True, set(tenants)
        if self._measured[0] is not charges.catalog:
            self._measured = charges.catalog, self._capacity.total(charges)
        tree, guarantees, capacity = self.tree(namespaces), self._guarantees, self._measured[1]
        differences = self._catch_up(tenants, charges) if self._stale else {}
        if guarantees is None or guarantees.tree is not tree:
            self._use, differences = {}, self._by_account
        if guarantees is None or guarantees.tree is not tree or guarantees.capacity != capacity:
            guarantees = self._guarantees = Guarantees(tree, capacity)
        if differences:
            self._roll_up(differences, tree)
        if fleeting:
            return Quota(guarantees, charges, self._use, self._holders)
        return Quota(guarantees, charges.lasting(), self._use.copy(), self._holders.copy())

    def _catch_up(self, tenants: Mapping[str, Tenant], charges: Charges) -> Sums:
        moves, stale = defaultdict[tuple[Account, Amounts], int](int), self._stale
        self._stale = set()
        for old in filter(None, map(self._entries.pop, stale, repeat(None))):
            moves[old.account, old.own] -= 1
            for grant in old.shared:
                self._holders[grant] -= 1
                if not self._holders[grant]:
                    del self._holders[grant]
                    moves[self._payers.pop(grant)] -= 1
        self.with_devices -= stale
        plain: dict[tuple[int, int, str, Charged | None], _Entry] = {}  # replicas with no devices share an entry
        for uid, tenant in tenants.items() if len(stale) >= len(tenants) else _some(tenants, stale):
            if uid not in stale:
                continue
            pod = tenant.pod
            kind = id(pod.demand), id(pod.marking), pod.namespace, pod.charged
            if tenant.grants or (new := plain.get(kind)) is None:
                shared = charges.shared(tenant)
                new = _Entry(pod.account, charges.own(tenant), tuple(shared))
                for grant, charge in shared.items():
                    if grant not in self._payers:
                        self._payers[grant] = new.account, charge
                        moves[new.account, charge] += 1
                    self._holders[grant] += 1
                if uses_devices(pod.demand, tenant.grants):
                    self.with_devices.add(uid)
                else:
                    plain[kind] = new
            self._entries[uid] = new
            moves[new[:2]] += 1
        return self._entered(moves)

    def _entered(self, moves: Mapping[tuple[Account, Amounts], int]) -> Sums:
        differences: Sums = {}
        for (account, charge), count in moves.items():
            if count:
                difference = differences.setdefault(account, {})
                for resource, amount in charge.items():
                    difference[resource] = difference.get(resource, 0) + amount * count
        for account, difference in differences.items():
            if total := _sum(self._by_account.pop(account, NO_AMOUNTS), difference):
                self._by_account[account] = total
        return differences

    def _roll_up(self, differences: Sums, tree: QueueTree) -> None:
        change = by_book(((account, difference, 1) for account, difference in differences.items()), tree)
        for book, difference in change.items():
            self._use[book] = FrozenMap(_sum(self._use.get(book, NO_AMOUNTS), difference))
        self.changed.update(change)


def _some(tenants: Mapping[str, Tenant], uids: set[str]) -> Iterator[tuple[str, Tenant]]:
    """For a few. Many are quicker to walk in their own order, which is that of memory."""
    return ((uid, tenants[uid]) for uid in uids if uid in tenants)


def _sum(one: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    """Without zeros."""
    total = dict(one)
    for resource, amount in other.items():
        if (amount := total.pop(resource, 0) + amount) > 0:
            total[resource] = amount
    return total
