"""What admission asks its runtime to do."""

from dataclasses import dataclass
from enum import StrEnum

from extender.model.placement import Tenant
from extender.model.pod import GroupKey, Pod


@dataclass(frozen=True, slots=True)
class Mark:
    """One patch of a pending pod's status. Answer with `Admission.marked`."""

    pod: Pod
    plan: str
    nominated: str
    wake: str = ""
    reason: str = ""  # for the PodScheduled condition; left alone if empty


@dataclass(frozen=True, slots=True)
class Announce:
    """Set the pod's one Event."""

    pod: Pod
    reason: str


@dataclass(frozen=True, slots=True)
class Commit:
    """Create the Bindings. Answer with `Admission.bound` for each."""

    tenants: tuple[Tenant, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """End an open bind call."""

    call: int
    error: str = ""


class Milestone(StrEnum):
    PLANNED = "planned"
    REFUSED = "refused"
    VETOED = "vetoed"
    TIMED_OUT = "timed out"
    BOUND = "bound"
    BIND_FAILED = "bind failed"


@dataclass(frozen=True, slots=True)
class Report:
    """For the log and the metrics."""

    group: GroupKey
    milestone: Milestone
    detail: str = ""


Effect = Mark | Announce | Commit | Answer | Report
