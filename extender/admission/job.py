"""One search, ready to run away from the event loop."""

from dataclasses import dataclass, replace

from extender.admission.group import Group
from extender.cache.snapshot import Snapshot
from extender.model.placement import Outcome, Request, Tenant, Verdict
from extender.placement.budget import Budget
from extender.placement.keeping import room_to_keep
from extender.placement.search import search


@dataclass(frozen=True, slots=True)
class Result:
    outcome: Outcome
    keep: tuple[Tenant, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Job:
    group: Group  # only names the group: `run` must not read it
    snapshot: Snapshot
    request: Request
    keep_for: int  # how many members to keep freed room for, should they not fit
    seconds: float

    def run(self) -> Result:
        budget = Budget(self.seconds)
        outcome = search(self.snapshot, self.request, budget)
        if outcome.verdict is not Verdict.WAITING or not self.keep_for:
            return Result(outcome)
        kept = replace(self.request, members=self.request.members[: self.keep_for])
        return Result(outcome, room_to_keep(self.snapshot, kept, budget))
