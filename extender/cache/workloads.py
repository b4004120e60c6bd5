"""Workloads and PodGroups, and which pods' markings follow from each."""

from collections import deque
from collections.abc import Hashable, Iterator, Set
from typing import TypeVar

from extender.cache.filing import unfile
from extender.cache.sizing import PRIORITY_CLASSES, Sizing, filed_under
from extender.model.errors import own_fault
from extender.model.frozen import copier, copy_with
from extender.model.membership import NO_ORIGIN, PriorityClass, Ref
from extender.model.pod import Marking, Pod
from extender.model.workload import PodGroup, QuotaRefusal, Workload

V = TypeVar("V", bound=Hashable)
MARKINGS_REMEMBERED = 4096
_NOTHING = frozenset[Ref]()
_with_marking = copier(Pod, "marking")


class Workloads:
    def __init__(self) -> None:
        self.owners: dict[Ref, Workload] = {}
        self.pod_groups: dict[Ref, PodGroup] = {}
        self.priority_classes: dict[str, PriorityClass] = {}
        self._refusals: dict[Hashable, QuotaRefusal] = {}  # by their Event
        self._refused: dict[Ref, set[Hashable]] = {}
        self.suspended: set[Ref] = set()  # by Muster
        self.closed = False  # as with files: an owner that is not here is not on its way either
        self.faults: deque[Exception] = deque(maxlen=16)  # for the log
        self._kin: dict[Ref, set[Ref]] = {}
        self._readers: dict[Ref, set[str]] = {}  # pod UIDs
        self._read: dict[str, frozenset[Ref]] = {}
        self._completed: dict[Marking, tuple[Marking, frozenset[Ref]]] = {}  # an LRU cache hashes a key five times
        self._last: tuple[Marking, tuple[Marking, frozenset[Ref]]] | None = None  # siblings come in runs

    def readers(self, ref: Ref) -> set[str]:
        return self._readers.get(ref, set())

    def set_owner(self, ref: Ref, new: Workload | None) -> set[str]:
        """The pods whose markings may have changed."""
        old = self.owners.pop(ref, None)
        if new:
            self.owners[ref] = new
        if old == new:
            return set()
        self.suspended.discard(ref)
        if new and new.eviction and new.eviction.suspended:
            self.suspended.add(ref)
        before, after = (set(filed_under(one)) if one else set() for one in (old, new))
        _refile(self._kin, ref, before, after)
        return self._outdate({ref} | before | after)

    def set_pod_group(self, ref: Ref, new: PodGroup | None) -> set[str]:
        old = self.pod_groups.pop(ref, None)
        if new:
            self.pod_groups[ref] = new
        return set() if old == new else self._outdate({ref})

    def set_priority_class(self, name: str, new: PriorityClass | None) -> set[str]:
        old = self.priority_classes.pop(name, None)
        if new:
            self.priority_classes[name] = new
        return set() if old == new else self._outdate({PRIORITY_CLASSES})

    def set_quota_refusal(self, event: Hashable, new: QuotaRefusal | None) -> set[str]:
        before, after = ({one.workload} if one else set() for one in (self._refusals.get(event), new))
        known = {ref: self._quota_refusing(ref) for ref in before | after}
        self._refusals.pop(event, None)
        if new:
            self._refusals[event] = new
        _refile(self._refused, event, before, after)
        changed = {ref for ref, refusal in known.items() if refusal != self._quota_refusing(ref)}
        return self._outdate(changed) if changed else set()

    def _quota_refusing(self, ref: Ref) -> frozenset[QuotaRefusal]:
        return frozenset(filter(None, map(self._refusals.get, self._refused.get(ref, ()))))

    def top_owner(self, pod: Pod) -> Workload | None:
        """The highest that Muster watches."""
        origin = pod.marking.origin
        own = self.owners.get(origin.workload) if origin.workload else None
        if own is None or origin.workload_uid not in ("", own.uid):
            return None
        return (self.owners.get(own.parent) if own.parent else None) or own

    def completed(self, pod: Pod) -> Pod:
        """With what its owners and its PodGroup say about its group."""
        marking, _ = self._complete(pod.marking)
        return self._marked(pod, marking)

    def follow(self, uid: str, pod: Pod | None) -> Pod | None:
        """As `completed`, and the pod is named when any of those objects changes."""
        before = self._read.pop(uid, _NOTHING)
        marking, after = self._complete(pod.marking) if pod else (None, _NOTHING)
        if after:
            self._read[uid] = after
        if before is not after:
            _refile(self._readers, uid, before, after)
        return self._marked(pod, marking) if pod and marking else pod

    def _marked(self, pod: Pod, marking: Marking) -> Pod:
        """A PodGroup's priority is for pods that name no class. The API server gives those the default one."""
        pod = pod if marking is pod.marking else _with_marking(pod, marking)
        if not (marking.terms.priority or pod.own_priority):
            return pod
        own, named = pod.own_priority or PriorityClass(pod.priority, pod.preempts), pod.priority_class
        unnamed = not named or (named in self.priority_classes and self.priority_classes[named].is_default)
        used = (marking.terms.priority if unnamed else None) or own
        return copy_with(pod, priority=used.value, preempts=used.preempts, own_priority=None if used is own else own)

    def _complete(self, marking: Marking) -> tuple[Marking, frozenset[Ref]]:
        stated = marking.stated or marking
        if self._last and self._last[0] is stated:
            return self._last[1]
        if stated.origin is NO_ORIGIN or stated.origin == NO_ORIGIN:
            return marking, _NOTHING
        known = self._completed.get(stated)
        if known is None:
            sizing = Sizing(
                self.owners,
                self.pod_groups,
                self._workloads_under,
                self.closed,
                self.priority_classes,
                self._quota_refusing,
            )
            try:
                completed = sizing.complete(stated)
            except Exception as error:  # one owner must not stop every pod
                completed = copy_with(stated, fault=f"its owners cannot be read: {own_fault(error)}")
                self.faults.append(error)
            known = copy_with(completed, stated=stated), frozenset(sizing.consulted)
            if len(self._completed) >= MARKINGS_REMEMBERED:
                self._completed.clear()
            self._completed[stated] = known
        self._last = stated, known
        return known

    def _workloads_under(self, ref: Ref) -> Iterator[Workload]:
        return (self.owners[one] for one in self._kin.get(ref, ()))

    def _outdate(self, refs: set[Ref]) -> set[str]:
        self._completed.clear()
        self._last = None
        return {uid for ref in refs for uid in self.readers(ref)}


def _refile(index: dict[Ref, set[V]], value: V, before: Set[Ref], after: Set[Ref]) -> None:
    if before:
        unfile(index, before - after, value)
    for ref in after - before if before else after:
        (index.get(ref) or index.setdefault(ref, set())).add(value)
