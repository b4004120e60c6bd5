"""Room that is reserved for the members that a started group will create later.

Each such member's part is a seat. The seats are stored on the leader, and each member is bound with the one that it
took. So the reservation follows from the pods and the time alone.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from extender.admission.groups.group import Group
from extender.admission.groups.quorum import stand_in
from extender.admission.reservations.reservations import Kind, Reservations
from extender.admission.timers import Timers
from extender.cache.cluster import Cache
from extender.model.frozen import copy_with
from extender.model.membership import Hold, Seat
from extender.model.placement import Tenant
from extender.model.pod import Demand, Pod
from extender.model.quantity import format_amount
from extender.placement.room.reserving import Reservation
from extender.schemas.expectations import MAX_EXPECTED


@dataclass(slots=True)
class _Seating:
    seats: dict[str, Tenant] = field(default_factory=dict)  # reserved, by the stand-in's UID
    promised: dict[str, str] = field(default_factory=dict)  # a seat for each pending member, by UID
    taken: set[str] = field(default_factory=set)  # kept, so that a member that leaves does not bring its seat back


class ExpectedMembers:
    def __init__(self, cache: Cache, reservations: Reservations) -> None:
        self._cache = cache
        self._reservations = reservations
        self._groups: dict[Group, _Seating] = {}
        self.timers: Timers[Group] = Timers()

    def review(self, group: Group, now: float) -> None:
        """Call when the group's members have changed, and when its timer expires."""
        members = group.roster.members.values()
        leaders = [(pod, pod.hold) for pod in members if pod.hold and pod.running and now < pod.hold.until]
        if not leaders and group not in self._groups:
            return
        old = self._groups.pop(group, _Seating())
        taken = old.taken | {pod.seat for pod in members if pod.seat}
        every = (tenant for leader, hold in leaders for tenant in _seated(leader, hold))
        seats = {t.pod.uid: old.seats.get(t.pod.uid, t) for t in every if t.pod.uid not in taken}
        self._reservations.put(Kind.EXPECTED, group, Reservation(tuple(seats.values())))
        promised = _promises(seats, [pod for pod in members if pod.pending and not pod.gates], old.promised)
        self._reservations.promise(old.promised, promised)
        self.timers.cancel(group)
        if leaders:
            self._groups[group] = _Seating(seats, promised, taken)
            self.timers.set(group, min(hold.until for _, hold in leaders))

    def mismatch(self, pods: Sequence[Pod]) -> str:
        """A further sentence for the reason, if one of these asks for more than is reserved for it."""
        for pod in pods:
            if pod.uid in self._cache.seats:
                reserved = self._cache.reservations[self._cache.seats[pod.uid]].pod.demand.requests
                for resource, amount in sorted(pod.demand.requests.items()):
                    if amount > reserved.get(resource, 0):
                        asked, expected = (format_amount(resource, one) for one in (amount, reserved.get(resource, 0)))
                        return f" {pod.name} asks for {asked} {resource}, but was expected with {expected}."
        return ""

    def recorded(self, tenants: Collection[Tenant], stand_ins: Sequence[Tenant], now: float) -> tuple[Tenant, ...]:
        """With what their Bindings must store."""
        seats: dict[str, list[Seat]] = {}  # by their leader's UID
        for one in stand_ins:
            seat = Seat(one.node, one.pod.demand.requests, one.pod.marking.terms.role, one.grants)
            seats.setdefault(one.pod.uid.rpartition("/expected/")[0], []).append(seat)

        def hold(leader: Pod) -> Hold | None:
            own = seats.get(leader.uid)
            return Hold(now + leader.marking.terms.expect_timeout, tuple(own[:MAX_EXPECTED])) if own else None

        return tuple(copy_with(t, hold=hold(t.pod), seat=self._cache.seats.get(t.pod.uid, "")) for t in tenants)


def _seated(leader: Pod, hold: Hold) -> Iterator[Tenant]:
    for number, seat in enumerate(hold.seats):
        pod = stand_in(leader, f"{leader.uid}/{number}", Demand(seat.requests), seat.role)
        yield Tenant(pod, seat.node, seat.grants)


def _promises(seats: Mapping[str, Tenant], pending: list[Pod], before: Mapping[str, str]) -> dict[str, str]:
    """A member keeps its seat. A new one gets a seat of its own size if any is left, or else any of its role."""
    promised = {pod.uid: before[pod.uid] for pod in pending if before.get(pod.uid) in seats}
    spoken_for = set(promised.values())
    open_seats: dict[tuple[str, object, bool], list[str]] = {}
    for uid, tenant in reversed(list(seats.items())):
        if uid not in spoken_for:
            kind = tenant.pod.marking.terms.role, tenant.pod.demand.requests, bool(tenant.grants)
            open_seats.setdefault(kind, []).append(uid)
    pending.sort(key=lambda pod: (pod.created, pod.name))
    for alike_only in (True, False):
        for pod in (pod for pod in pending if pod.uid not in promised):
            for (role, requests, has_devices), uids in open_seats.items():
                demand = pod.demand if has_devices else pod.demand.backing(())
                alike = (requests, has_devices) == (demand.requests, bool(demand.claims or demand.backed))
                if uids and role in ("", pod.marking.terms.role) and (alike or not alike_only):
                    promised[pod.uid] = uids.pop()
                    break
    return promised
