"""Admission's one door: pod events and kube-scheduler's calls come in, effects go out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

from cachetools import FIFOCache

from extender.admission.barrier import Call
from extender.admission.effects import NOT_HONOURED, Announce, Effect
from extender.admission.group import Group, State
from extender.admission.herd import Herd
from extender.admission.job import Job, Result
from extender.admission.lifecycle import Lifecycle
from extender.admission.queue import Queue
from extender.admission.roster import Roster, counts_as_member, subject
from extender.admission.settings import Settings
from extender.admission.through import Through, needs_plan, rank_of
from extender.admission.timers import Timers
from extender.cache.cluster import Cache
from extender.model.dra import ClaimKey
from extender.model.placement import Tenant
from extender.model.pod import GroupKey, Pod

NO_ROOM = "node(s) had their room taken or reserved by Muster"
UNSEEN_POD_WAIT = 5.0  # kube-scheduler's watch may be ahead of Muster's
GONE_PODS_REMEMBERED = 10_000  # or behind it, and it holds a pod's room for as long as the bind call is open


class Offer(NamedTuple):
    passed: list[str]
    reason: str  # for the nodes that did not pass


class Admission:
    def __init__(self, cache: Cache, settings: Settings) -> None:
        self.groups: dict[GroupKey, Group] = {}
        self._cache = cache
        self._settings = settings
        self._effects: list[Effect] = []
        self._life = Lifecycle(cache, settings, self._effects, self.groups)
        self._through = Through(cache, self._life.queue)
        self._herd = Herd()
        self._arrivals = count()
        self._group_of: dict[str, Group] = {}  # by pod UID
        self._assumed: dict[str, Tenant] = {}  # pods that Muster has bound, until the watch shows them
        self._cautioned: dict[str, tuple[str, ...]] = {}
        self._changed: dict[Group, None] = {}
        self._unseen: Timers[str] = Timers()
        self._gone: FIFOCache[str, None] = FIFOCache(GONE_PODS_REMEMBERED)

    @property
    def binds_waiting(self) -> int:
        return len(self._life.barrier)

    @property
    def half_bound(self) -> int:
        return len(self._life.half_bound.reported)

    @property
    def queue(self) -> Queue:
        """For reading only."""
        return self._life.queue

    @property
    def next_deadline(self) -> float:
        life = self._life
        timers = (
            life.timers,
            life.marks.timers,
            life.notices.timers,
            life.sweeper.timers,
            life.half_bound.timers,
            self._unseen,
            life.first_in_line.timers,
            life.marks.reminders,
            life.holds.timers,
        )
        return min(life.thwarted.next_deadline, *(one.next() for one in timers))

    def step(self, now: float) -> list[Effect]:
        """Call after any events, and at `next_deadline`."""
        life = self._life
        self._catch_up(now)
        life.tick(now)
        for uid in self._unseen.expired(now):
            life.barrier.answer(uid, "Muster has not seen this pod")
        self._catch_up(now)
        life.notices.flush(now)
        effects = [*self._effects, *life.marks.flush(now), *life.sweeper.flush(now), *life.half_bound.flush(now)]
        self._effects.clear()
        return effects

    def set_pod(self, uid: str, pod: Pod | None, now: float) -> None:
        old = self._cache.pods.get(uid)
        self._cache.set_pod(uid, pod)
        if pod is None:
            self._gone[uid] = None
        if pod is None or pod.node:
            self._assumed.pop(uid, None)
        self._enrol(uid, now)
        group = self._group_of.get(uid)
        refusal = pod.refusal if pod and not (old and old is not pod and old.refusal == pod.refusal) else ""
        if group and refusal and f"{group.roster.subject} " not in refusal:
            group.complaints[uid] = refusal
            self._herd.took_turn(uid, self._life.plans.held.values(), now)  # one that never reached `filter`
        call = self._life.barrier.get(uid)
        if call and (uid in self._unseen or not (pod and pod.pending)):
            self._unseen.cancel(uid)
            self._consider(call, now)

    def next_job(self, now: float) -> Job | None:
        """One search at a time, in the queue's order. Hand its result to `searched`."""
        self._catch_up(now)
        return self._life.next_job(now)

    def searched(self, job: Job, result: Result, now: float) -> None:
        self._catch_up(now)
        self._life.searched(job, result, now)

    def marked(self, uid: str, now: float) -> None:
        self._life.marks.written(uid, now)

    def allocated(self, key: GroupKey, error: str, now: float) -> None:
        self._life.allocated(self.groups[key], error, now)
        self._changed[self.groups[key]] = None

    def evicted(self, key: GroupKey, refusals: Mapping[str, str], now: float) -> None:
        self._life.evicted(self.groups.get(key), refusals, now)

    def tidied(self, key: ClaimKey, changed: bool, now: float) -> None:
        self._life.sweeper.tidied(key, changed, now)

    def bound(self, tenant: Tenant, error: str, now: float) -> None:
        uid = tenant.pod.uid
        group = next(group for group in self._life.plans.held if uid in group.unbound)
        pod = self._cache.pods.get(uid)
        if pod and not pod.node and not error:
            self._assumed[uid] = tenant
        self._life.bound(group, uid, error, now)
        self._enrol(uid, now)
        self._changed[group] = None

    def filter(self, pod: Pod, offered: Sequence[str], now: float) -> Offer:
        """`pod` is as kube-scheduler sees it, which shows whether the current plan has reached it."""
        self._catch_up(now)
        life = self._life
        self._herd.took_turn(pod.uid, life.plans.held.values(), now)
        if not self._is_ours(pod):
            return Offer(self._through.foreign(pod, offered), NO_ROOM)
        pod = self._cache.workloads.completed(pod)
        group = self._group_of.get(pod.uid)
        reason = life.notices.shown(pod.group_key)
        if group:
            group.complaints.pop(pod.uid, None)
            if group.plan and pod.uid in group.plan.tenants:
                return Offer(self._steered(group, pod, offered, now), reason)
        if needs_plan(pod):
            return Offer([], reason)
        rank = rank_of(pod)
        ahead = chain([life.job.group] if life.job else (), life.queue.due)
        if any(other is not group and other.rank < rank for other in ahead):
            return Offer([], reason)
        passed = self._through.own(pod, offered)
        return Offer(passed, NO_ROOM if passed else reason)

    def prioritize(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        return self._through.scores(pod, offered)

    def preempt(self, pod: Pod, victims: Mapping[str, Sequence[str]]) -> list[str]:
        """The nodes whose victims, given by UID, kube-scheduler may evict. It would evict for one member alone."""
        if self._is_ours(pod) and self._cache.workloads.completed(pod).marking.group:
            return []
        return [node for node, uids in victims.items() if self._life.preempting.spares_groups(uids)]

    def bind_opened(self, call: Call, now: float) -> None:
        self._life.barrier.open(call)
        if call.uid in self._cache.pods or call.uid in self._gone:
            self._unseen.cancel(call.uid)  # an earlier call's wait must not end this one
            self._consider(call, now)
        else:
            self._unseen.set(call.uid, now + UNSEEN_POD_WAIT)

    def bind_closed(self, call: Call) -> None:
        """The caller has gone."""
        self._life.barrier.withdraw(call)

    def _steered(self, group: Group, pod: Pod, offered: Sequence[str], now: float) -> list[str]:
        assert group.plan
        node = group.plan.tenants[pod.uid].node
        if node in offered:
            return [node]
        told = pod.plan == group.plan.tokens[pod.uid] and (pod.nominated == node or not self._settings.nominate)
        if told and group.state is not State.COMMITTING:
            self._life.veto(group, pod, offered, now)
        return []

    def _consider(self, call: Call, now: float) -> None:
        self._catch_up(now)
        life, uid = self._life, call.uid
        pod, group = self._pod(uid), self._group_of.get(uid)
        if pod and pod.node:
            life.barrier.answer(uid, "" if pod.node == call.node else f"the pod is already bound to {pod.node}")
        elif not pod or not pod.pending:
            life.barrier.answer(uid, "the pod is gone")
        elif group and group.plan and uid in group.plan.tenants and group.plan.tenants[uid].node == call.node:
            life.arrived(group, uid, now)
        elif (self._is_ours(pod) and needs_plan(pod)) or (group and group.state is State.COMMITTING):
            life.barrier.answer(uid, f"{subject(pod.group_key)} has no plan with this pod on {call.node}")
        elif not self._through.admits(pod, call.node):
            life.barrier.answer(uid, f"node {call.node} has no room for the pod, or has it reserved")
        else:
            group = group or self._join(GroupKey(pod.namespace, pod.name, uid), pod)
            life.commit_alone(group, Tenant(pod, call.node), now)

    def _is_ours(self, pod: Pod) -> bool:
        return pod.scheduler in self._settings.scheduler_names

    def _pod(self, uid: str) -> Pod | None:
        pod, bound = self._cache.pods.get(uid), self._assumed.get(uid)
        return replace(pod, node=bound.node, hold=bound.hold, seat=bound.seat) if pod and bound else pod

    def _enrol(self, uid: str, now: float) -> None:
        """Put the pod on the roster where it belongs now, if any."""
        pod, old = self._pod(uid), self._group_of.get(uid)
        key = self._key(pod, old) if pod else None
        if old and old.key != key:
            old.roster.put(uid, None)
            old.complaints.pop(uid, None)
            del self._group_of[uid]
            self._changed[old] = None
            self._life.marks.explain(uid, "")
        if pod and key:
            self._join(key, pod)
        if pod and pod.pending:
            self._herd.appeared(uid, now)
        else:
            self._herd.forget(uid)
        # Another's nomination, such as DefaultPreemption's for a lone pod, is not Muster's to clear.
        if pod and pod.pending and self._is_ours(pod) and (key or pod.plan):
            self._life.marks.observe(pod)
        else:
            self._life.marks.forget(uid)
        said = self._cautioned.pop(uid, ())
        if pod and pod.pending and self._is_ours(pod) and (ignored := pod.marking.terms.ignored):
            self._cautioned[uid] = ignored
            if ignored != said:
                self._effects.append(Announce(pod, ". ".join(ignored) + ".", NOT_HONOURED))

    def _key(self, pod: Pod, current: Group | None) -> GroupKey | None:
        if not pod.pending:
            return pod.group_key if pod.marking.group and counts_as_member(pod) else None
        if not self._is_ours(pod):
            return current.key if current and current.state is State.COMMITTING else None
        # What `filter` is offered is only a sample, so a pod that found no node in it is planned and steered too.
        return pod.group_key if needs_plan(pod) or pod.refusal or current else None

    def _join(self, key: GroupKey, pod: Pod) -> Group:
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = Group(Roster(key), next(self._arrivals))
        self._group_of[pod.uid] = group
        if group.roster.put(pod.uid, pod):
            self._changed[group] = None
        return group

    def _catch_up(self, now: float) -> None:
        """Groups are reviewed once for a burst of events, and always before anything is decided."""
        for uid in self._cache.take_remarked():
            self._enrol(uid, now)
        for key in self._life.holds.timers.expired(now):
            self._life.holds.review(key, self.groups[key].roster.members.values(), now)
        changed, self._changed = self._changed, {}
        for group in changed:
            self._life.review(group, now)
            if not group.roster.members and group.state is State.IDLE:
                del self.groups[group.key]
        self._life.retry_helped(now)
