"""A pod, reduced to what placing it and counting it take."""

from collections.abc import Callable, Collection
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from extender.model.claim import Claim, Link
from extender.model.constraints import ANY_NODE, AffinityTerm, HostPort, NodeRules, PodSelector, Spread
from extender.model.device import Grant
from extender.model.dra import EXTENDED, ClaimKey, ClaimReference
from extender.model.eviction import STUCK_AFTER, Eviction, Start
from extender.model.frozen import NO_AMOUNTS, NO_LABELS, Amounts, FrozenMap, Labels, copier, record
from extender.model.membership import NO_ORIGIN, PLAIN_TERMS, Hold, Origin, PriorityClass, Segmenting, Terms
from extender.model.money import Money
from extender.model.queue import Account, Charged
from extender.model.volume import InlineDisk

NO_TERM = -1
ANY_DRIVER = ""


@record
class Demand:
    """Everything in a pod's spec that decides where it may go."""

    requests: Amounts  # with one of `pods`, and no zeros
    node_rules: NodeRules = ANY_NODE
    host_ports: tuple[HostPort, ...] = ()
    affinity: tuple[AffinityTerm, ...] = ()
    anti_affinity: tuple[AffinityTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    volume_claims: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    links: tuple[Link, ...] = ()
    gpu_selector: str = ""
    resource_claims: tuple[ClaimReference, ...] = ()
    asked: "Demand | None" = None  # of a bound pod with accelerators: what it wanted, which packing learns from
    claimed_drivers: tuple[str, ...] = ()  # of a bound pod whose allocation cannot be read: whose devices it may hold
    ephemeral_claims: tuple[str, ...] = ()  # those of `volume_claims` that are made for this pod
    disks: tuple[InlineDisk, ...] = ()
    backed: Amounts = NO_AMOUNTS  # extended resources that a DeviceClass backs. They are not in `requests`
    reads_visible_devices: bool = False  # so a card that the annotation cannot name is of no use to it

    def backing(self, resources: Collection[str]) -> "Demand":
        """With these as its backed resources, and any others among its requests."""
        return self if self.backed.keys() == set(resources) else _backing(self, frozenset(resources))

    def on(self, allocatable: Amounts) -> "Demand":
        """On a node with this. What its device plugin offers is a plain request there."""
        return self.backing([resource for resource in self.backed if not allocatable.get(resource)])

    @property
    def mounts(self) -> bool:
        return bool(self.volume_claims or self.disks)

    @property
    def wants_devices(self) -> bool:
        return bool(self.claims or self.gpu_selector or self.resource_claims or self.backed)

    @property
    def selectors(self) -> list[PodSelector]:
        """Of its affinity, anti-affinity and spread."""
        return [term.pods for term in self.affinity + self.anti_affinity] + [spread.pods for spread in self.spread]


@lru_cache(maxsize=4096)
def _backing(demand: Demand, resources: frozenset[str]) -> Demand:
    asked = [*demand.requests.items(), *demand.backed.items()]
    requests, backed = (FrozenMap((r, n) for r, n in asked if (r in resources) is flag) for flag in (False, True))
    return replace(demand, requests=requests, backed=backed)


@record
class Marking:
    """What a pod says about its group."""

    group: str | None = None
    size: int | None = None
    required: bool = False
    fault: str = ""  # why the pod's annotations cannot be read
    topology_required: str = ""
    topology_preferred: str = ""
    objective: str = ""
    ceiling: Money | None = None
    scope: str = ""  # the kind of the owner that the group is named after, if it is
    origin: Origin = NO_ORIGIN
    terms: Terms = PLAIN_TERMS
    stated: "Marking | None" = None  # as it was before its owners and its PodGroup had their say
    segmenting: tuple[Segmenting, ...] = ()  # the first that selects the pod counts
    topology_scope: str = ""  # only members of one scope share a domain
    topology_lenient: bool = False  # `topology_required` counts only if some node has that label

    @property
    def node_labels(self) -> set[str]:
        return {self.topology_required, self.topology_preferred, *(one.key for one in self.segmenting)} - {""}

    @property
    def has_aims(self) -> bool:
        return bool(
            self.topology_required or self.topology_preferred or self.objective or self.ceiling or self.segmenting
        )


class Owner(NamedTuple):
    kind: str
    name: str
    uid: str


class Phase(Enum):
    ACTIVE = "active"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


class Health(Enum):
    """Of a bound pod, as a disruption budget sees it."""

    STARTING = "starting"  # its phase is still Pending
    UNREADY = "unready"
    READY = "ready"


class GroupKey(NamedTuple):
    namespace: str
    name: str
    lone_uid: str = ""  # keeps a pod without a group apart from a group of the same name
    scope: str = ""  # and an unmarked Job

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


@record
class Pod:
    uid: str
    namespace: str
    name: str
    demand: Demand
    labels: Labels = NO_LABELS
    marking: Marking = Marking()
    owner: Owner | None = None
    scheduler: str = ""
    priority: int = 0
    created: float = 0.0
    node: str = ""
    phase: Phase = Phase.ACTIVE
    finished: float = 0.0
    deleting: bool = False
    gates: tuple[str, ...] = ()  # other than Muster's own
    group_gate: bool = False
    stands_in: bool = False  # for a member that is expected
    hold: Hold | None = None  # of a bound leader
    seat: str = ""  # the expected member that it was bound in place of
    grants: tuple[Grant, ...] | None = ()  # of a bound pod; None if its allocation cannot be read
    preempts: bool = True
    deadline: float = 0.0  # activeDeadlineSeconds, if it has any
    ends: float = 0.0  # when that runs out, once it is on a node
    # The rest is read only while the pod has no node.
    version: str = ""
    plan: str = ""
    nominated: str = ""
    term: int = NO_TERM  # of the last Muster to touch it while it was pending
    refusal: str = ""  # the message of its PodScheduled condition
    # What evictions need.
    rank: int | None = None
    priority_class: str = ""
    own_priority: PriorityClass | None = None  # while its PodGroup's stands in its place
    health: Health = Health.READY
    bound_at: float = 0.0
    gone_by: float = 0.0  # when its grace period ends
    eviction: Eviction | None = None
    start: Start | None = None
    wanted: Demand | None = None  # of a bound pod: what its replacement would ask for
    charged: Charged | None = None  # of a bound pod
    named_claim: str = ""  # of a pending pod: the claim for extended resources that its status names

    def holding(self, grants: Collection[Grant]) -> "Pod":
        """On a node, a backed resource for which it has no devices comes from the device plugin."""
        if any(reference.name == EXTENDED for reference in self.demand.resource_claims):
            return self
        demand = self.demand.backing(self.demand.backed.keys() & {grant.claim for grant in grants})
        return self if demand is self.demand else replace(self, demand=demand)

    def with_marks_of(self, other: "Pod") -> "Pod":
        """With what changes from one version of a pending pod to the next."""
        marks = other.version, other.plan, other.nominated, other.term, other.refusal, other.named_claim
        return _with_marks(self, *marks)

    def is_stuck(self, now: float) -> bool:
        return self.deleting and bool(self.gone_by) and now >= self.gone_by + STUCK_AFTER

    @property
    def at_rest(self) -> bool:
        """It was turned away and bears no mark of Muster's. No Binding is ever sent for such a version."""
        return bool(self.refusal) and not (self.plan or self.nominated) and self.term == NO_TERM

    @property
    def group_key(self) -> GroupKey:
        if self.marking.group is None:
            return tuple.__new__(GroupKey, (self.namespace, self.name, self.uid, ""))
        return tuple.__new__(GroupKey, (self.namespace, self.marking.group, "", self.marking.scope))

    @property
    def account(self) -> Account:
        """Once it is bound, what its user edits counts for nothing."""
        if self.charged:
            return Account(self.namespace, "", "", *self.charged)
        _, protected, named, hinted = self.marking.terms.sharing[:4]
        return tuple.__new__(Account, (self.namespace, named or "", hinted or "", None, bool(protected)))

    @property
    def claim_keys(self) -> set[ClaimKey]:
        if not (self.demand.resource_claims or self.demand.backed):
            return set()
        keys = {(self.namespace, reference.claim) for reference in self.demand.resource_claims if reference.claim}
        return keys | {self.extended_claim} if self.demand.backed else keys

    @property
    def extended_claim(self) -> ClaimKey:
        """The one that Muster makes for its backed resources. The name is fixed, so that a second try finds it."""
        return self.namespace, f"{self.name[:200].rstrip('.-')}-extended-resources-{self.uid[:8]}"

    @property
    def occupies(self) -> bool:
        """A terminating pod still does."""
        return bool(self.node) and self.phase is Phase.ACTIVE

    @property
    def running(self) -> bool:
        return self.occupies and not self.deleting

    @property
    def pending(self) -> bool:
        return not self.node and self.phase is Phase.ACTIVE and not self.deleting

    @property
    def in_job(self) -> bool:
        """Of Kubernetes' own kind of that name, which counts how its pods end."""
        return self.marking.origin.workload is not None and self.marking.origin.workload.kind == "Job"

    @property
    def stays_with_node(self) -> bool:
        """A daemon or static pod, whose room never comes free."""
        return self.owner is not None and self.owner.kind in ("DaemonSet", "Node")


_with_marks: Callable[..., Pod] = copier(Pod, "version", "plan", "nominated", "term", "refusal", "named_claim")
