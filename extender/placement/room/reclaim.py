"""Who may be evicted where there are queues: lower priorities inside the group's own, and borrowers outside it."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from extender.cache.quota.view import Quota, protected_in
from extender.model.placement import Request, Tenant
from extender.model.pod import Pod
from extender.model.queue import Cap, Reclaim
from extender.placement.room.policy import Ground, LowerPriority, Victims

_PRIORITIES = 2**33  # more than there are
_CLOCK_SLACK = 1.0  # a pod's times are whole seconds
_UNDATED = 10**9  # a pod from a file that has no time counts as far in the future


@dataclass(eq=False)
class QueueRights:
    """What one search may evict. Only that search uses it."""

    priority: int
    reclaim: Reclaim
    schedulers: frozenset[str]  # Muster's own
    now: float
    ripens_at: float = math.inf  # found out by the search: when `minRunTime` next lets a borrower go

    def grounds(self, quota: Quota, request: Request) -> Iterator[Ground]:
        """The strongest first."""
        queue, quota = quota.queue_of(request.members[0].pod), quota.certain()
        for owed_to in owed_levels(quota, queue) if self.reclaim is not Reclaim.NEVER else ():
            used, bounds = quota.used(owed_to), quota.guarantees.bounds(owed_to)
            caps = tuple(Cap(owed_to, r, most, used.get(r, 0), "guarantee") for r, most in bounds.items())
            policy = _Policy(self, quota, queue, outside=owed_to)
            if policy.has_lenders:
                yield Ground(policy, caps, policy.allows)
        if self.reclaim is Reclaim.SHARE:
            policy = _Policy(self, quota, queue, outside=queue, by_share=True)
            yield Ground(policy, (), policy.allows)
        yield Ground(_Policy(self, quota, queue))


def owed_levels(quota: Quota, queue: str) -> list[str]:
    """It and the queues above it, where they have a guarantee of which something is unused."""
    return [name for name in quota.tree.chain(queue) if is_owed(quota, name)]


def is_owed(quota: Quota, queue: str) -> bool:
    used, owed = quota.used(queue), quota.guarantees.of(queue)
    return bool(quota.tree.spec(queue).guaranteed) and any(used.get(r, 0) < most for r, most in owed.items())


@dataclass(eq=False)
class _Policy:
    rights: QueueRights
    quota: Quota
    queue: str
    outside: str = ""  # it may reclaim from queues that are not below this one
    by_share: bool = False
    _lenders: dict[str, int] = field(default_factory=dict)
    _borrows: dict[object, bool] = field(default_factory=dict)  # by queue, and what a victim there is charged

    def __post_init__(self) -> None:
        """Ranks the other queues: the most indebted first, judged where their branch leaves the group's own."""
        quota, tree = self.quota, self.quota.tree
        above = quota.borrowers if self.outside else set()
        branches = {q: tree.apart(self.queue, q)[1] for q in above if self.outside not in tree.chain(q)}
        branches = {queue: branch for queue, branch in branches.items() if above.issuperset(branch)}
        shares = {queue: quota.guarantees.share(queue, quota.used(queue)) for queue in set().union(*branches.values())}
        places = {share: place for place, share in enumerate(sorted(set(shares.values())))}
        debts = {queue: tuple(places[shares[one]] for one in reversed(branch)) for queue, branch in branches.items()}
        levels = {debt: level for level, debt in enumerate(sorted(set(debts.values()), reverse=True))}
        self._lenders = {queue: levels[debt] for queue, debt in debts.items()}

    @property
    def has_lenders(self) -> bool:
        return bool(self._lenders)

    def tier(self, members: Collection[Pod]) -> int | None:
        first = next(iter(members))
        queue, ours = self.quota.queue_of(first), self._is_ours(first)
        lends = ours and queue != self.queue
        if (lends and queue not in self._lenders) or (ours and self._is_protected(members, queue)):
            return None
        if not lends:
            by_priority = LowerPriority(self.rights.priority).tier(members)
            return None if by_priority is None else len(self._lenders) * _PRIORITIES + by_priority
        if not self._is_borrowed(queue, members):
            return None
        began, least = min(pod.bound_at or pod.created for pod in members), self.quota.tree.min_run_time(queue)
        if least and self.rights.now < (ripe := began + least + _CLOCK_SLACK) < self.rights.now + _UNDATED:
            self.rights.ripens_at = min(self.rights.ripens_at, ripe)
            return None
        return self._lenders[queue] * _PRIORITIES + min(pod.priority for pod in members)

    def allows(self, victims: Victims, tenants: Sequence[Tenant]) -> bool:
        """In some order, each is taken while its queue is still above its guarantee."""
        quota, taken = self.quota, dict[str, Counter[str]]()
        costs = [(quota.queue_of(unit[0].pod), self._cost_of([t.pod for t in unit]), unit[0].pod) for unit in victims]
        reclaimed = [(queue, cost) for queue, cost, pod in costs if queue != self.queue and self._is_ours(pod)]
        for queue, cost, _ in costs:
            for name in quota.tree.chain(queue):
                taken.setdefault(name, Counter()).update(cost)
        need = quota.cost(tenants)
        if (
            reclaimed
            and tenants
            and not (self._evens_out(reclaimed, taken, need) if self.by_share else self._is_owed(need))
        ):
            return False
        while reclaimed:  # from the last to the first: giving one back only makes the earlier ones easier
            left = [(queue, cost) for queue, cost in reclaimed if not self._can_be_last(queue, cost, taken)]
            if len(left) == len(reclaimed):
                return False
            reclaimed = left
        return True

    def _is_borrowed(self, queue: str, members: Collection[Pod]) -> bool:
        charges, tenants = self.quota.charges, [Tenant(pod, pod.node, pod.grants or ()) for pod in members]
        key = queue, *{charge for one in tenants for charge in (charges.own(one), *charges.shared(one).values())}
        if key not in self._borrows:
            self._borrows[key] = self._above(queue, {}, charges.together(tenants))
        return self._borrows[key]

    def _can_be_last(self, queue: str, cost: Counter[str], taken: dict[str, Counter[str]]) -> bool:
        """If so, it is given back."""
        before = {name: taken[name] - cost for name in self.quota.tree.chain(queue)}
        if last := self._above(queue, before, cost):
            taken.update(before)
        return last

    def _above(self, queue: str, taken: Mapping[str, Counter[str]], victim: Mapping[str, int]) -> bool:
        """A queue that borrows only from its sibling owes nothing to an outsider."""
        branch = self.quota.tree.apart(self.queue, queue)[1]
        return all(self.quota.guarantees.is_above(name, self._use(name, taken), victim) for name in branch)

    def _is_owed(self, need: Counter[str]) -> bool:
        """The caps keep it within the guarantee. It must also use something that is guaranteed."""
        return any(need[resource] for resource, amount in self.quota.guarantees.of(self.outside).items() if amount)

    def _evens_out(
        self, reclaimed: list[tuple[str, Counter[str]]], taken: Mapping[str, Counter[str]], need: Counter[str]
    ) -> bool:
        """The larger share must fall, or two queues could take turns for ever. The taker's own victims do not count."""
        quota, share = self.quota, self.quota.guarantees.share
        for queue in {queue for queue, _ in reclaimed}:
            ours, theirs = (branch[-1] for branch in quota.tree.apart(self.queue, queue))
            if any(
                quota.guarantees.is_under(one, self._use(one, taken)) for one in quota.tree.apart(self.queue, queue)[1]
            ):
                return False  # it could take the room straight back
            after = share(ours, Counter(quota.used(ours)) + need)
            if after > share(theirs, self._use(theirs, taken)) or after >= share(theirs, quota.used(theirs)):
                return False
        return True

    def _use(self, queue: str, taken: Mapping[str, Counter[str]]) -> Mapping[str, int]:
        return Counter(self.quota.used(queue)) - taken[queue] if queue in taken else self.quota.used(queue)

    def _cost_of(self, pods: Collection[Pod]) -> Counter[str]:
        return self.quota.charges.together([Tenant(pod, pod.node, pod.grants or ()) for pod in pods])

    def _is_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self.rights.schedulers or pod.charged is not None

    def _is_protected(self, members: Collection[Pod], queue: str) -> bool:
        """A wish that no Binding has recorded may have been added since, so it holds only within the guarantee."""
        if not (next(iter(members)).account.protected and self.quota.protects(list(members))):
            return False
        used, bounds = self.quota.used(protected_in(queue)), self.quota.guarantees.bounds(queue)
        return all(pod.charged for pod in members) or all(used.get(r, 0) <= most for r, most in bounds.items())
