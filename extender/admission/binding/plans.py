"""The plans in force, and what each has: reserved room, steering marks and open bind calls."""

from collections.abc import Collection, Sequence
from itertools import count

from extender.admission.binding.barrier import Barrier
from extender.admission.binding.marks import Marks
from extender.admission.groups.group import Group, Plan
from extender.admission.planning.check import AdmissionCheck, Source
from extender.admission.queue.order import rank_of
from extender.admission.reservations.reservations import Kind, Reservations
from extender.admission.status.wording import sentence
from extender.cache.cluster import Cache
from extender.model.frozen import copy_with
from extender.model.placement import Tenant
from extender.placement.room.reserving import Reservation


class Plans:
    def __init__(
        self,
        cache: Cache,
        reservations: Reservations,
        check: AdmissionCheck,
        barrier: Barrier,
        marks: Marks,
        instance: str,
    ) -> None:
        self.barrier = barrier
        self.marks = marks
        self.in_force: dict[Group, Plan] = {}
        self._cache = cache
        self._reservations = reservations
        self._check = check
        self._tokens = (f"{instance}-{number}" for number in count())

    def adopt(self, group: Group, tenants: Sequence[Tenant], now: float) -> Plan:
        """Members that keep their node keep their token and their open call."""
        old = group.plan or Plan({}, {}, now)
        plan = Plan({tenant.pod.uid: tenant for tenant in tenants if not tenant.pod.stands_in}, {}, now)
        plan.stand_ins = {tenant.pod.uid: tenant for tenant in tenants if tenant.pod.stands_in}
        self._reservations.put(Kind.PLAN, group, Reservation(tuple(tenants)))
        plan.as_of = self._cache.generation
        for uid in old.tenants.keys() - plan.tenants.keys():
            self._unsteer(uid, f"{group.roster.subject} was planned again without this pod")
        for uid, tenant in plan.tenants.items():
            stays = uid in old.tenants and old.tenants[uid].node == tenant.node
            plan.tokens[uid] = old.tokens[uid] if stays else next(self._tokens)
            if self.barrier.waits(uid, tenant.node):
                plan.arrived.add(uid)
            else:
                self.barrier.answer(uid, f"{group.roster.subject} was planned again, with this pod on {tenant.node}")
        group.plan = self.in_force[group] = plan
        return plan

    def abandon(self, group: Group) -> None:
        if group.plan:
            why = sentence(group, group.outcome) if group.outcome else f"{group.roster.subject} gave up its plan."
            for uid in group.plan.tenants:
                self._unsteer(uid, why)
        self._reservations.put(Kind.PLAN, group, Reservation())
        group.plan = None
        self.in_force.pop(group, None)

    def release_replaced_stand_ins(self, group: Group) -> None:
        """A member that has come must not find its own stand-in in the way."""
        if group.plan and group.plan.stand_ins:
            replaced = group.plan.stand_ins.keys() - {pod.uid for pod in group.standing.pending}
            self._reservations.release(Kind.PLAN, group, replaced)

    def still_fit(self, group: Group) -> bool:
        assert group.plan
        tenants = [copy_with(tenant, pod=self._cache.pods[uid]) for uid, tenant in group.plan.tenants.items()]
        tenants += group.plan.stand_ins.values()
        return self._check.admits(tenants, rank_of(group), Source.PLAN, as_of=group.plan.as_of)

    def close(self, group: Group, unbound: Collection[str] = ()) -> None:
        """Its commit has ended. From here on the leader's annotation reserves the room of expected members."""
        self._reservations.release(Kind.PLAN, group, [*self.in_force.pop(group).stand_ins, *unbound])
        self._reservations.hand_over(group)
        for uid in unbound:
            self.marks.steer(uid, "", "")
        group.plan = None

    def _unsteer(self, uid: str, why: str) -> None:
        self.barrier.answer(uid, why)
        self.marks.steer(uid, "", "")


def plan_suits_members(group: Group) -> bool:
    """A further member may come and go without disturbing a plan."""
    assert group.plan
    standing, planned = group.standing, group.plan.tenants | group.plan.stand_ins
    pending = {pod.uid: pod for pod in standing.pending}
    return (
        len(planned) >= standing.quorum
        and all(uid in pending and pending[uid].holding(t.grants).demand == t.pod.demand for uid, t in planned.items())
        and all(pod.uid in planned for pod in standing.pending if standing.requires(pod))
    )
