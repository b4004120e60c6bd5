"""What kube-scheduler is answered: which nodes pass, which victims may go, and whether a bind call may wait."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from cachetools import FIFOCache

from extender.admission.binding.barrier import Call
from extender.admission.binding.pass_through import PassThrough
from extender.admission.cycle import Cycle
from extender.admission.groups.group import Group, Lane, State
from extender.admission.groups.membership import needs_plan
from extender.admission.groups.roster import subject
from extender.admission.planning.check import Source
from extender.admission.queue.order import rank_of
from extender.admission.settings import Settings
from extender.admission.status.wording import Author, author_of
from extender.admission.timers import Timers
from extender.cache.cluster import Cache
from extender.model.errors import own_fault
from extender.model.placement import Tenant
from extender.model.pod import GroupKey, Pod

NO_ROOM = "node(s) had their room taken or reserved by Muster"
UNSEEN_POD_WAIT = 5.0  # kube-scheduler's watch may be ahead of Muster's
GONE_PODS_REMEMBERED = 10_000  # or behind it, and it holds a pod's room for as long as the bind call is open


class Offer(NamedTuple):
    passed: list[str]
    reason: str  # for the nodes that did not pass


class ExtenderVerbs:
    def __init__(self, cache: Cache, settings: Settings, cycle: Cycle) -> None:
        self._cache = cache
        self._settings = settings
        self._cycle = cycle
        self._members = cycle.members
        self._passing = PassThrough(cache, cycle.queue)
        self._gone: FIFOCache[str, None] = FIFOCache(GONE_PODS_REMEMBERED)
        self.unseen: Timers[str] = Timers()

    def observed(self, uid: str, old: Pod | None, pod: Pod | None, now: float) -> None:
        """A pod's event may bring a refusal that never reached `filter`, or settle its open bind call."""
        if pod is None:
            self._gone[uid] = None
        group = self._members.group_of.get(uid)
        refusal = pod.refusal if pod and not (old and old is not pod and old.refusal == pod.refusal) else ""
        if group and refusal and author_of(refusal, group.key) is Author.SCHEDULER:
            group.complaints[uid] = refusal
            self._cycle.backlog.took_turn(uid, self._cycle.plans.in_force.values(), now)
        call = self._cycle.barrier.get(uid)
        if call and (uid in self.unseen or not (pod and pod.pending)):
            self.unseen.cancel(uid)
            self._consider(call, now)

    def tick(self, now: float) -> None:
        for uid in self.unseen.expired(now):
            self._cycle.barrier.answer(uid, "Muster has not seen this pod")

    def filter(self, pod: Pod, offered: Sequence[str], now: float) -> Offer:
        """`pod` is as kube-scheduler sees it, which shows whether the current plan has reached it."""
        self._cycle.catch_up(now)
        cycle = self._cycle
        self._cycle.backlog.took_turn(pod.uid, cycle.plans.in_force.values(), now)
        if not self._members.is_ours(pod):
            cycle.end_rests(now)
            return Offer(self._passing.foreign(pod, offered), NO_ROOM)
        pod = self._cache.devices.backing.applied(self._cache.workloads.completed(pod))
        group = self._members.group_of.get(pod.uid)
        reason = cycle.notices.shown(pod.group_key)
        if group:
            group.complaints.pop(pod.uid, None)
            if group.plan and pod.uid in group.plan.tenants:
                with cycle.transitions.isolating(group, now):
                    return Offer(self._steered(group, pod, offered, now), reason)
                return Offer([], reason)
        if needs_plan(pod):
            return Offer([], reason)
        cycle.end_rests(now)
        rank, queue = cycle.queue.rank_of_pod(pod), cycle.queue.queue_of(pod)
        searched = cycle.searches.jobs.get(Lane.QUICK)
        ahead = chain([searched.group] if searched else (), cycle.queue.active)
        # While another queue has a group to be searched for, the fair order decides, and this pod joins it.
        for other in (other for other in ahead if other is not group):
            harmless = other.key.lone_uid and cycle.contest.is_idle
            if rank_of(other) < rank if other.standing.queue == queue else not harmless:
                return Offer([], reason)
        passed = self._passing.own(pod, offered)
        return Offer(passed, NO_ROOM if passed else reason)

    def prioritize(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        return self._passing.scores(pod, offered)

    def preempt(self, pod: Pod, victims: Mapping[str, Sequence[str]]) -> list[str]:
        """The nodes whose victims, given by UID, kube-scheduler may evict. It would evict for one member alone."""
        if self._members.is_ours(pod) and self._cache.workloads.completed(pod).marking.group:
            return []
        return [node for node, uids in victims.items() if self._cycle.preemptions.spares_groups(uids)]

    def bind_opened(self, call: Call, now: float) -> None:
        self._cycle.barrier.open(call)
        if call.uid in self._cache.pods or call.uid in self._gone:
            self.unseen.cancel(call.uid)  # an earlier call's wait must not end this one
            self._consider(call, now)
        else:
            self.unseen.set(call.uid, now + UNSEEN_POD_WAIT)

    def bind_closed(self, call: Call) -> None:
        """The caller has gone."""
        self._cycle.barrier.withdraw(call)

    def _steered(self, group: Group, pod: Pod, offered: Sequence[str], now: float) -> list[str]:
        assert group.plan
        node = group.plan.tenants[pod.uid].node
        if node in offered:
            return [node]
        told = pod.plan == group.plan.tokens[pod.uid] and (pod.nominated == node or not self._settings.nominate)
        if told and group.state is not State.COMMITTING:
            self._cycle.gathering.veto(group, pod, offered, now)
        return []

    def _consider(self, call: Call, now: float) -> None:
        self._cycle.catch_up(now)
        cycle, uid = self._cycle, call.uid
        pod, group = self._members.pod(uid), self._members.group_of.get(uid)
        if pod and pod.node:
            cycle.barrier.answer(uid, "" if pod.node == call.node else f"the pod is already bound to {pod.node}")
        elif not pod or not pod.pending:
            cycle.barrier.answer(uid, "the pod is gone")
        elif group and group.plan and uid in group.plan.tenants and group.plan.tenants[uid].node == call.node:
            with cycle.transitions.isolating(group, now):
                cycle.gathering.arrived(group, uid, now)
        elif (self._members.is_ours(pod) and needs_plan(pod)) or (group and group.state is State.COMMITTING):
            cycle.barrier.answer(uid, f"{subject(pod.group_key)} has no plan with this pod on {call.node}")
        else:
            self._pass_through(pod, group, call, now)

    def _pass_through(self, pod: Pod, group: Group | None, call: Call, now: float) -> None:
        cycle, tenant, key = self._cycle, Tenant(pod, call.node), GroupKey(pod.namespace, pod.name, pod.uid)
        try:
            if cycle.check.admits([tenant], cycle.queue.rank_of_pod(pod), Source.SCHEDULER):
                cycle.committer.commit_alone(group or self._members.join(key, pod), tenant, now)
            else:
                cycle.barrier.answer(
                    pod.uid, f"node {call.node} has no room for the pod, or has it reserved, or its queue has none"
                )
        except Exception as error:
            cycle.barrier.answer(pod.uid, own_fault(error))
            cycle.transitions.set_aside(group or self._members.join(key, pod), error, now)
