"""The plans in force, and what each holds: reservations, steering marks and open bind calls."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from extender.admission.barrier import Barrier
from extender.admission.group import Group, Plan
from extender.admission.marks import Marks
from extender.cache.cluster import Cache
from extender.model.placement import Tenant
from extender.placement.recheck import still_fits


class Plans:
    def __init__(self, cache: Cache, barrier: Barrier, marks: Marks, instance: str) -> None:
        self._cache = cache
        self._barrier = barrier
        self._marks = marks
        self._tokens = (f"{instance}-{number}" for number in count())
        self.held: dict[Group, Plan] = {}

    def hold(self, group: Group, tenants: Sequence[Tenant], now: float) -> Plan:
        """Reserve a plan. Members that keep their node keep their token and their open call."""
        old = group.plan or Plan({}, {}, now)
        plan = Plan({tenant.pod.uid: tenant for tenant in tenants if not tenant.pod.stands_in}, {}, now)
        plan.stand_ins = {tenant.pod.uid: tenant for tenant in tenants if tenant.pod.stands_in}
        self.release(old.stand_ins.keys() - plan.stand_ins.keys())
        for tenant in plan.stand_ins.values():
            self._cache.reserve(tenant)
        for uid in old.tenants.keys() - plan.tenants.keys():
            self.let_go(uid, f"{group.roster.subject} was planned again without this pod")
        for uid, tenant in plan.tenants.items():
            stays = uid in old.tenants and old.tenants[uid].node == tenant.node
            plan.tokens[uid] = old.tokens[uid] if stays else next(self._tokens)
            if self._barrier.waits(uid, tenant.node):
                plan.arrived.add(uid)
            else:
                self._barrier.answer(uid, f"{group.roster.subject} was planned again, with this pod on {tenant.node}")
            self._cache.reserve(tenant)
        group.plan = self.held[group] = plan
        return plan

    def abandon(self, group: Group) -> None:
        why = group.wording(group.outcome.reason if group.outcome else "gave up its plan.")
        for uid in group.plan.tenants if group.plan else ():
            self.let_go(uid, why)
        self.release(group.plan.stand_ins if group.plan else ())
        group.plan = None
        self.held.pop(group, None)

    def release(self, stand_ins: Iterable[str]) -> None:
        for uid in stand_ins:
            self._cache.release(uid)

    def let_go(self, uid: str, why: str) -> None:
        self._barrier.answer(uid, why)
        self._cache.release(uid)
        self._marks.steer(uid, "", "")

    def still_fit(self, group: Group) -> bool:
        assert group.plan
        tenants = [replace(tenant, pod=self._cache.pods[uid]) for uid, tenant in group.plan.tenants.items()]
        tenants += group.plan.stand_ins.values()
        return still_fits(self._cache.snapshot([tenant.pod for tenant in tenants]), tenants)

    def close(self, group: Group) -> None:
        """Its commit has ended. The members' reservations last until the watch shows them bound."""
        self.release(self.held.pop(group).stand_ins)  # the leader holds their room from here on
        group.plan = None


def plan_suits_members(group: Group) -> bool:
    """A further member may come and go without disturbing a plan."""
    assert group.plan
    standing, planned = group.standing, group.plan.tenants | group.plan.stand_ins
    pending = {pod.uid: pod for pod in standing.pending}
    return (
        len(planned) >= standing.quorum
        and all(uid in pending and pending[uid].demand == tenant.pod.demand for uid, tenant in planned.items())
        and all(pod.uid in planned for pod in standing.pending if standing.requires(pod))
    )
