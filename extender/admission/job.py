"""One search, ready to run away from the event loop."""

from dataclasses import dataclass, field, replace

from extender.admission.group import Group
from extender.cache.snapshot import Snapshot
from extender.model.placement import Outcome, Request, Tenant
from extender.placement.budget import Budget
from extender.placement.keeping import Kept, room_to_keep
from extender.placement.preemption import Rights, preempt
from extender.placement.search import search


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    kept: Kept = field(default_factory=Kept)
    victims: tuple[Tenant, ...] | None = None  # if it has a place by preemption; empty when they are already ending
    gives_way: bool = False  # it fits, but only on contested nodes


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    group: Group  # only names the group: `run` must not read it
    snapshot: Snapshot
    request: Request
    seconds: float
    need: Request  # the members that freed room may be kept, or pods evicted, for
    places: int = 0  # how many placements' worth to keep
    rights: Rights | None = None
    contested: frozenset[str] = frozenset()  # nodes on which others have the first call

    def run(self) -> Result:
        budget = Budget(self.seconds)
        outcome = search(self.snapshot, self.request, budget)
        if any(tenant.node in self.contested for tenant in outcome.tenants):
            members = tuple(replace(one, banned=one.banned | self.contested) for one in self.request.members)
            outcome = search(self.snapshot, replace(self.request, members=members), budget)
            return Result(outcome, gives_way=not outcome.tenants)
        if not outcome.lacks_room:
            return Result(outcome)
        if self.rights and (found := preempt(self.snapshot, self.need, self.rights, budget)):
            ending = replace(outcome, reason="has a place once pods that are being evicted or deleted have ended.")
            return Result(ending, Kept(found.tenants), found.victims)
        return Result(outcome, room_to_keep(self.snapshot, self.need, budget, self.places) if self.places else Kept())
