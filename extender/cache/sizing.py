"""Completes a pod's marking from its owners and its PodGroup. `serve` and `plan` both size groups this way."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from extender.model import names
from extender.model.eviction import Restart
from extender.model.frozen import FrozenMap, copy_with
from extender.model.membership import PriorityClass, Ref, Segmenting
from extender.model.pod import Marking
from extender.model.words import plural
from extender.model.workload import (
    DEPLOYMENT,
    JOB,
    JOB_SET,
    PRIORITY_CLASS,
    STATEFUL_SET,
    PodGroup,
    QuotaRefusal,
    Workload,
)

PRIORITY_CLASSES = Ref(PRIORITY_CLASS, "", "")  # all of them, since any may be the default
_SAME_GROUP, _SAME_JOB_SET = "workloads of group", "Jobs of JobSet"


def filed_under(workload: Workload) -> Iterator[Ref]:
    """The sets of workloads that are sized together."""
    if workload.job_set:
        yield workload.job_set._replace(kind=_SAME_JOB_SET)
    if workload.parent and workload.parent.kind == DEPLOYMENT:
        yield workload.parent
    elif workload.group:
        yield Ref(_SAME_GROUP, workload.ref.namespace, workload.group)


class Sizing:
    """For one marking. It notes every object that it looks for, found or not."""

    def __init__(
        self,
        owners: Mapping[Ref, Workload],
        pod_groups: Mapping[Ref, PodGroup],
        under: Callable[[Ref], Iterable[Workload]],
        closed: bool,
        priority_classes: Mapping[str, PriorityClass] = FrozenMap(),
        refusals: Callable[[Ref], Iterable[QuotaRefusal]] = lambda ref: (),
    ) -> None:
        self.consulted: set[Ref] = set()
        self._owners = owners
        self._pod_groups = pod_groups
        self._under = under
        self._closed = closed
        self._refusals = refusals
        self._priority_classes = priority_classes

    def complete(self, marking: Marking) -> Marking:
        origin = marking.origin
        own = self._owner(origin.workload, origin.workload_uid)
        parent = own.parent if own and own.parent and own.parent.kind == DEPLOYMENT else None
        top = self._owner(parent) or (own if self._closed or not parent else None)
        if top:
            marking = _inherited(marking, top)
        if own and own.deadline:
            marking = _with(marking, job_deadline=own.deadline, job_started=own.began)
        if marking.group is None and marking.size == 1 and not marking.terms.expected:
            return marking  # opted out
        if origin.job_set:
            marking = _by_job(self._in_job_set(marking, origin.job_set, own), own)
        if own and own.ref.kind == STATEFUL_SET and not own.one_by_one:
            marking = _with(marking, at_most=None)  # it does create them all, whatever Kueue was told
        if own and top:
            marking = self._refused(self._owned(marking, own, top), own)
        elif unseen := parent or origin.workload:
            marking = self._owner_unseen(marking, unseen)
        if led := self._owner(origin.leader_worker_set):
            marking = _inherited(marking, led)
            if origin.leads and led.followers and not marking.terms.expected:
                marking = _with(marking, expected=led.followers)
        return self._in_pod_group(marking, ref) if (ref := marking.origin.pod_group) else marking

    def _owner(self, ref: Ref | None, uid: str = "") -> Workload | None:
        if ref is None:
            return None
        self.consulted.add(ref)
        found = self._owners.get(ref)
        return None if found and uid and found.uid not in ("", uid) else found

    def _kin(self, ref: Ref) -> list[Workload]:
        self.consulted.add(ref)
        return list(self._under(ref))

    def _owner_unseen(self, marking: Marking, ref: Ref) -> Marking:
        """The owner may be marked where the pod is not, so even a plain pod waits for the watch to bring it."""
        if marking.group is not None:
            sized = marking.size or marking.origin.pod_group or marking.origin.job_set
            return marking if sized else _with(marking, awaits=ref)
        if self._closed and marking.size is None:
            return marking
        named = _named_after(marking, ref) if ref.kind == JOB or marking.size else marking
        return named if self._closed else _with(named, awaits=ref)

    def _owned(self, marking: Marking, own: Workload, top: Workload) -> Marking:
        if marking.group is None:
            if any(not entry.role for entry in marking.terms.expected):  # they would have no name to join by
                return copy_with(marking, fault=marking.fault or f"{names.EXPECT} is set, but {names.GROUP} is missing")
            if top.ref.kind != JOB and marking.size is None and not marking.terms.expected:
                return marking
            marking = _named_after(marking, top.ref)
        if marking.origin.job_set:  # its Jobs are sized together already
            return _with(marking, started=own.started)
        assert marking.group is not None
        kin = [] if marking.scope else self._kin(Ref(_SAME_GROUP, top.ref.namespace, marking.group))
        at_once = top.at_once + sum(one.at_once for one in kin if one.ref != top.ref and not one.dormant)
        expected = sum(entry.count for entry in marking.terms.expected)
        marking = _with(marking, owner_size=max(at_once, top.at_once + expected, 1), started=own.started)
        if top.ref.kind == DEPLOYMENT and own is not top:
            return self._in_deployment(marking, own, top)
        if own.rolling_to:
            return _with(marking, at_most=1, superseded=marking.origin.revision not in ("", own.rolling_to))
        return marking if expected else _warned(marking, top, at_once)

    def _refused(self, marking: Marking, own: Workload) -> Marking:
        quotas = sorted(one.quota for one in self._refusals(own.ref) if one.uid in ("", own.uid))
        if not quotas:
            return marking
        remedy = "A Queue's limit does not leave groups half created, so use that in its place"
        return _with(marking, warning=f"ResourceQuota {quotas[0]} keeps {own.ref} from creating the rest. {remedy}")

    def _in_deployment(self, marking: Marking, own: Workload, deployment: Workload) -> Marking:
        """A rolling update creates a few new pods, and no more until those are ready."""
        active = [one for one in self._kin(deployment.ref) if one.at_once]
        newest = max((*active, own), key=lambda one: one.generation)
        if newest is not own:
            return _with(marking, superseded=True)
        if any(one is not own for one in active):
            return _with(marking, at_most=max(own.at_once, 1))
        return _warned(marking, deployment, marking.terms.owner_size or 0)

    def _in_job_set(self, marking: Marking, ref: Ref, own: Workload | None) -> Marking:
        job_set, part = self._owner(ref), marking.origin.replicated_job
        stage = next((one for one in job_set.stages if one.replicated_job == part), None) if job_set else None
        if job_set:
            marking = _inherited(marking, job_set)
        if marking.group is None and marking.size == 1:
            return marking
        if marking.group is None:
            later = stage and stage.begun_by
            marking = _named_after(marking, ref._replace(name=f"{ref.name}-{later}") if later else ref)
        if job_set and stage:
            staged = not all(one.first for one in job_set.stages)
            if stage.expected and not marking.terms.expected:
                marking = _with(marking, expected=stage.expected, role=part)
                own_entry = (entry for entry in stage.expected if entry.role == part)
                whole = tuple(Segmenting("", entry.count, part, by_rank=False) for entry in own_entry)
                marking = copy_with(marking, segmenting=marking.segmenting or whole)
            return _with(marking, owner_size=max(stage.size, 1), at_most=max(stage.size, 1) if staged else None)
        jobs = self._kin(ref._replace(kind=_SAME_JOB_SET))
        more_to_come = own and own.parent and own.parent.kind == JOB_SET and not self._closed
        if own and len(jobs) >= marking.origin.job_count and (marking.origin.job_count or not more_to_come):
            others = (job for job in jobs if job is not own and job.group == own.group)
            at_once = own.at_once + sum(job.at_once for job in others if not (job.dormant or job.opted_out))
            return _with(marking, owner_size=max(at_once, 1))
        return marking if marking.size or marking.origin.pod_group else _with(marking, awaits=ref)

    def _in_pod_group(self, marking: Marking, ref: Ref) -> Marking:
        self.consulted.add(ref)
        found = self._pod_groups.get(ref)
        if found is None:
            return marking if marking.size else _with(marking, awaits=ref)
        if found.fault:
            return copy_with(marking, fault=marking.fault or f"{ref}: {found.fault}")
        marking = _with(
            marking,
            role_sizes=found.role_sizes,
            bind_timeout=marking.terms.bind_timeout or found.bind_timeout,
            ignored=(*marking.terms.ignored, *found.ignored),
            sharing=marking.terms.sharing.or_else(found.sharing),
        )
        if found.priority_class:
            marking = self._with_priority(marking, found.priority_class)
        own_rules = tuple(rule for role, rule in found.segmenting if role in ("", marking.terms.role))
        marking = _topology_from(marking, found.topology, found.preferred, found.lenient, own_rules)
        if marking.size:
            return marking
        marking = _with(copy_with(marking, size=found.size or 1), size_key=f"{found.size_key} of {ref}")
        return _with(marking, warning="") if marking.size == 1 else marking

    def _with_priority(self, marking: Marking, name: str) -> Marking:
        """Nothing checks who may name a class on a PodGroup, so the system's own classes are not honoured there."""
        self.consulted.add(PRIORITY_CLASSES)
        if name in self._priority_classes and not name.startswith("system-"):
            return _with(marking, priority=self._priority_classes[name])
        why = (
            "only a pod may name a system class" if name.startswith("system-") else "Muster sees no such PriorityClass"
        )
        caution = f"the PodGroup's spec.priorityClassName {name} is not honoured: {why}"
        return _with(marking, ignored=(*marking.terms.ignored, caution))


def _with(marking: Marking, **terms: Any) -> Marking:
    return copy_with(marking, terms=copy_with(marking.terms, **terms))


def _named_after(marking: Marking, owner: Ref) -> Marking:
    return copy_with(marking, group=owner.name, scope=owner.kind)


def _inherited(marking: Marking, owner: Workload) -> Marking:
    """A marking on the workload itself fills in what its pods leave out."""
    above = owner.marking
    if above.fault:
        return copy_with(marking, fault=marking.fault or f"{owner.ref}: {above.fault}")
    if marking.group is None and above.group is not None:
        marking = copy_with(
            marking, group=above.group, origin=copy_with(marking.origin, pod_group=above.origin.pod_group)
        )
    if marking.size is None and above.size is not None:
        marking = _with(copy_with(marking, size=above.size), size_key=above.terms.size_key)
    marking = _topology_from(
        marking, above.topology_required, above.topology_preferred, above.topology_lenient, above.segmenting
    )
    own = marking.terms.restart
    return _with(
        marking,
        ignored=tuple(dict.fromkeys((*marking.terms.ignored, *above.terms.ignored))),
        sharing=marking.terms.sharing.or_else(above.terms.sharing),
        restart=Restart._make(map(max, own, owner.restart)),
    )


def _topology_from(
    marking: Marking, required: str, preferred: str, lenient: bool, segmenting: tuple[Segmenting, ...]
) -> Marking:
    if not (required or preferred or segmenting):
        return marking
    return copy_with(
        marking,
        topology_required=marking.topology_required or required,
        topology_preferred=marking.topology_preferred or preferred,
        topology_lenient=marking.topology_lenient if marking.topology_required else lenient,
        segmenting=marking.segmenting or segmenting,
    )


def _by_job(marking: Marking, job: Workload | None) -> Marking:
    """In a JobSet, segments depend on how many pods each Job has."""
    origin, key = marking.origin, marking.terms.exclusive
    if not (key or marking.segmenting):
        return marking
    if not job:
        return copy_with(_with(marking, awaits=marking.terms.awaits or origin.workload), segmenting=())
    each = max(job.at_once, 1)
    if key:
        whole = Segmenting(key, each, job.ref.name, by_rank=False)
        if marking.segmenting:
            caution = "segments are not honoured: with an exclusive topology, each Job is one segment"
            marking = _with(marking, ignored=(*marking.terms.ignored, caution))
        return copy_with(_with(marking, role=marking.terms.role or job.ref.name), segmenting=(whole,))
    [rule] = marking.segmenting
    if not rule.by_rank:
        return marking
    rule = rule._replace(
        size=rule.size or each, scope=rule.scope or origin.replicated_job, first=origin.job_index * each
    )
    return copy_with(marking, segmenting=(rule,))


def _warned(marking: Marking, owner: Workload, at_once: int) -> Marking:
    if owner.one_by_one and owner.at_once > 1 and marking.size != 1:
        return _with(
            marking,
            warning=f"{owner.ref} creates each pod only once the one before is ready, so it can never create the "
            "quorum; set podManagementPolicy: Parallel",
        )
    if marking.size and at_once < marking.size and not marking.origin.leads:
        return _with(marking, warning=f"{owner.ref} runs only {plural(owner.at_once, 'pod')} at once")
    return marking
