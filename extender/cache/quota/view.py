"""The queues' use at one moment. What-if changes give a new view, and cost nothing until it is read."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from extender.cache.quota.charges import Charges
from extender.cache.quota.guarantees import Guarantees
from extender.cache.quota.tree import QueueTree
from extender.model.device import Grant
from extender.model.frozen import NO_AMOUNTS, Amounts
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.model.queue import Account, Cap


def books_of(account: Account, tree: QueueTree) -> tuple[str, ...]:
    """Where its charges count: in each queue up the tree, and apart from that if it is protected."""
    queue = tree.home(account).queue
    return (*tree.chain(queue), protected_in(queue)) if account.protected else tree.chain(queue)


def protects(pods: Sequence[Pod], tree: QueueTree) -> bool:
    """They all ask not to be evicted, and their queue has a guarantee to hold that to."""
    asked = all(pod.account.protected for pod in pods)
    return asked and any(tree.spec(tree.home(pods[0].account).queue).guaranteed.values())


def protected_in(queue: str) -> str:
    return f"{queue}:protected"


def by_book(moves: Iterable[tuple[Account, Mapping[str, int], int]], tree: QueueTree) -> dict[str, dict[str, int]]:
    """What each book gains. A move is a charge to an account, and how many times it is added."""
    change: dict[str, dict[str, int]] = {}
    for account, charge, count in moves:
        for book in books_of(account, tree):
            own = change.setdefault(book, {})
            for resource, amount in charge.items():
                own[resource] = own.get(resource, 0) + amount * count
    return change


@dataclass(frozen=True, eq=False)
class _Shift:
    """It is added up once, for all the views that build on it."""

    tenants: Collection[Tenant]
    sign: int
    charges: Charges
    tree: QueueTree

    @cached_property
    def change(self) -> dict[str, dict[str, int]]:
        """Room may be reserved for one pod in several places, of which it will use one."""
        each = {tenant.pod.uid: tenant for tenant in self.tenants}.values()
        counts = Counter([(tenant.pod.account, self.charges.own(tenant)) for tenant in each])
        return by_book(((account, charge, self.sign * n) for (account, charge), n in counts.items()), self.tree)


@dataclass(frozen=True, eq=False)
class Quota:
    guarantees: Guarantees
    charges: Charges
    base: Mapping[str, Amounts]  # by queue, with those below it
    holders: Mapping[Grant, int]  # of each grant that pods can share
    shifts: tuple[_Shift, ...] = ()
    tentative: Collection[Tenant] = ()  # among the shifts: reserved for groups that only wait

    @property
    def tree(self) -> QueueTree:
        return self.guarantees.tree

    def queue_of(self, pod: Pod) -> str:
        return self.tree.home(pod.account).queue

    def shifted(self, tenants: Collection[Tenant], sign: int) -> "Quota":
        return replace(self, shifts=(*self.shifts, _Shift(tenants, sign, self.charges, self.tree)))

    def certain(self) -> "Quota":
        """Room that is reserved for a waiting group counts toward its limit, but makes its queue no borrower."""
        return replace(self.shifted(self.tentative, -1), tentative=()) if self.tentative else self

    def used(self, queue: str) -> Mapping[str, int]:
        use: Mapping[str, int] = self.base.get(queue, NO_AMOUNTS)
        for change in self._changes if self.shifts else ():
            if own := change.get(queue):
                use = {**use, **{resource: use.get(resource, 0) + amount for resource, amount in own.items()}}
        return use

    @cached_property
    def borrowers(self) -> set[str]:
        """The queues that use more than their guarantee."""
        use = dict[str, Mapping[str, int]](self.base)
        use.update((book, self.used(book)) for change in self._changes for book in change if book in use)
        borrows, protected = self.guarantees.borrows, protected_in("")
        return {book for book, own in use.items() if not book.endswith(protected) and borrows(book, own)}

    def caps(self, pods: Sequence[Pod]) -> list[Cap]:
        queue = self.queue_of(pods[0])
        limits = ((name, self.tree.spec(name).limit) for name in self.tree.chain(queue))
        caps = [Cap(name, r, most, self.used(name).get(r, 0)) for name, limit in limits for r, most in limit.items()]
        if self.protects(pods):
            used, bounds = self.used(protected_in(queue)), self.guarantees.bounds(queue)
            caps += (Cap(queue, r, most, used.get(r, 0), "protected") for r, most in bounds.items())
        return caps

    def protects(self, pods: Sequence[Pod]) -> bool:
        return protects(pods, self.tree)

    def cost(self, tenants: Collection[Tenant]) -> Counter[str]:
        """What these would add. A shared grant that somebody holds already costs nothing more."""
        cost, shared = Counter[str](), dict[Grant, Amounts]()
        for tenant in tenants:
            cost.update(self.charges.own(tenant))
            shared |= self.charges.shared(tenant)
        for grant, charge in shared.items():
            if self.holders.get(grant, 0) + self._holders_gained[grant] <= 0:
                cost.update(charge)
        return cost

    def passed(self, tenants: Collection[Tenant], also: Sequence[Cap] = ()) -> list[tuple[Cap, int]]:
        """The caps that these would pass, each with what they need of it."""
        caps = [*self.caps([tenant.pod for tenant in tenants]), *also] if tenants else []
        cost = self.cost(tenants) if caps else Counter()
        return [(cap, cost[cap.resource]) for cap in caps if cost[cap.resource] > cap.left]

    @cached_property
    def _changes(self) -> list[dict[str, dict[str, int]]]:
        shared = []
        for grant, (account, charge) in self._sharing[1].items():
            before = self.holders.get(grant, 0)
            shared.append((account, charge, (before + self._holders_gained[grant] > 0) - (before > 0)))
        return [*(shift.change for shift in self.shifts), by_book(shared, self.tree)]

    @property
    def _holders_gained(self) -> Counter[Grant]:
        return self._sharing[0]

    @cached_property
    def _sharing(self) -> tuple[Counter[Grant], dict[Grant, tuple[Account, Amounts]]]:
        gained, payers = Counter[Grant](), {}
        for shift in self.shifts:
            for tenant in (tenant for tenant in shift.tenants if tenant.grants or tenant.pod.demand.resource_claims):
                for grant, charge in self.charges.shared(tenant).items():
                    gained[grant] += shift.sign
                    payers[grant] = tenant.pod.account, charge
        return gained, payers
