"""The scheduling cycle: what happens after any event, step by step. Each step's work is done in one of the rooms."""

import math
from collections.abc import Iterable, Iterator

from extender.admission.binding.backlog import SchedulerBacklog
from extender.admission.binding.barrier import Barrier
from extender.admission.binding.claims import ClaimCleanup
from extender.admission.binding.commit import Committer
from extender.admission.binding.gathering import Gathering
from extender.admission.binding.half_bound import HalfBound
from extender.admission.binding.marks import Marks
from extender.admission.binding.plans import Plans, plan_suits_members
from extender.admission.binding.scale_up import ScaleUp
from extender.admission.effects import Effect, Evict
from extender.admission.eviction.departures import Departures
from extender.admission.eviction.evictor import Evictor
from extender.admission.eviction.preemptions import Preemptions
from extender.admission.eviction.restarts import Restarts
from extender.admission.eviction.retries import PreemptionRetries
from extender.admission.eviction.rivals import as_rivals
from extender.admission.groups.group import Group, State
from extender.admission.groups.membership import Membership
from extender.admission.planning.check import AdmissionCheck
from extender.admission.planning.job import Job
from extender.admission.planning.planner import Planner
from extender.admission.planning.results import Placed, Preempts, Refused, SearchResult
from extender.admission.planning.searches import Searches
from extender.admission.planning.standing import standing_of
from extender.admission.queue.queue import Queue
from extender.admission.quota.contest import Contest
from extender.admission.quota.homes import in_queue
from extender.admission.reservations.expected import ExpectedMembers
from extender.admission.settings import Settings
from extender.admission.status.cautions import Cautions
from extender.admission.status.notices import Notices
from extender.admission.transitions import GroupTransitions
from extender.cache.cluster import Cache
from extender.model.frozen import copy_with
from extender.model.pod import GroupKey


class Cycle:
    def __init__(self, cache: Cache, settings: Settings, effects: list[Effect], groups: dict[GroupKey, Group]) -> None:
        self._cache = cache
        self._had_durations = cache.queue_tree.has_durations
        # What is known of groups and pods.
        self.members = Membership(cache, settings, groups)
        self.queue = queue = Queue(cache, settings)
        self.contest = Contest(cache)
        self.expected = ExpectedMembers(cache, queue.reservations)
        self.searches = Searches(queue)
        self.check = check = AdmissionCheck(cache, queue)
        self.barrier, self.marks, self.backlog = Barrier(effects), Marks(settings.instance), SchedulerBacklog()
        self.plans = plans = Plans(cache, queue.reservations, check, self.barrier, self.marks, settings.instance)
        self.notices, self.cautions = Notices(self.marks), Cautions(cache, effects)
        self.scale_up = ScaleUp(cache, groups, queue, self.marks)
        self.half_bound = HalfBound(settings.evict_half_bound_after)
        self.claim_cleanup = ClaimCleanup(cache, settings.scheduler_names)
        self.departures = departures = Departures(cache, groups, self.members.review_soon)
        self.preemptions, self.retries = (
            Preemptions(cache, groups, settings.preempt, departures, settings),
            PreemptionRetries(),
        )
        self.restarts = Restarts(queue, self.preemptions, departures)
        # What acts on a group, in the order in which it meets them.
        self.transitions = moves = GroupTransitions(queue, self.searches, plans, self.retries, self.notices, effects)
        self.planner = Planner(queue, check, self.expected, moves, effects)
        self.evictor = Evictor(cache, groups, queue, self.preemptions, departures, self.restarts, moves, effects)
        self.committer = Committer(cache, queue, plans, self.expected, self.half_bound, moves, effects)
        self.gathering = Gathering(settings, plans, self.committer, moves, effects)

    def run(self, now: float) -> Iterator[Effect]:
        """The writes that are due. The caller starts the next searches afterwards."""
        self.catch_up(now)
        self.end_timeouts(now)
        self.catch_up(now)
        self.notices.flush(now)
        yield from self._report_half_bound(now)
        yield from self.evictor.see_through(now)
        self.catch_up(now)
        self.scale_up.review(now)
        yield from self.marks.flush(now)
        yield from self.claim_cleanup.flush(now)

    def catch_up(self, now: float) -> None:
        """Groups are reviewed once for a burst of events, and always before anything is decided."""
        self._cache.now = now
        for uid in self._cache.take_remarked():
            self.enrol(uid, now)
        self._plan_contested(now)
        for group in self.expected.timers.expired(now):
            with self.transitions.isolating(group, now):
                self.expected.review(group, now)
        for group in self.members.take_changed():
            self._review_alone(group, now)
        self.wake_helped(now)

    @property
    def next_deadline(self) -> float:
        queue, departures, restarts = self.queue, self.departures, self.restarts
        own = self.gathering, self.marks, self.notices, self.claim_cleanup, self.half_bound, self.expected
        others = queue.backoff, queue.starvation.timers, self.marks.reminders, queue.reopenings, queue.rests.timers
        evictions = self.preemptions.stuck, self.preemptions.overruns.timers
        timers = (
            *others,
            *evictions,
            departures.resumptions,
            restarts.returns,
            *(one.timers for one in (*own, departures, restarts)),
        )
        return min(
            self.scale_up.next_deadline,
            self.retries.next_deadline,
            queue.stale.next_deadline,
            queue.next_review,
            *(one.next() for one in timers),
        )

    def enrol(self, uid: str, now: float) -> None:
        """A pod has changed."""
        self.contest.note(uid, self.members.lone(uid))
        pod, left_a_group = self.members.enrol(uid)
        pending = pod if pod and pod.pending else None
        ours = pending if pending and self.members.is_ours(pending) else None
        if left_a_group:
            self.marks.explain(uid, "")
        if pending:
            self.backlog.appeared(uid, now)
        else:
            self.backlog.forget(uid)
        # Another's nomination, such as DefaultPreemption's for a lone pod, is not Muster's to clear.
        if ours and (ours.plan or uid in self.members.group_of):
            self.marks.observe(ours)
        else:
            self.marks.forget(uid)
        self.cautions.observe(uid, ours)
        self.queue.meter.observe(uid, self._cache.pods.get(uid), now)
        self.departures.observe(uid, pod, now)
        self.preemptions.observe(uid, pod, now, bool(pod and self.queue.reservations.is_awaited(pod.node)))

    def review(self, group: Group, now: float) -> None:
        """Its members have changed."""
        group.set_aside = False
        self.expected.review(group, now)
        self.preemptions.members_changed(group)
        if group.state is State.COMMITTING:
            return  # it is reviewed when the commit ends
        self.departures.brief(group)
        waiting = [pod for pod in group.roster.members.values() if pod.pending]
        standing = in_queue(standing_of(group, self._cache), waiting, self._cache.queue_tree)
        standing = group.standing = copy_with(standing, handicap=self.queue.handicap(waiting)) if waiting else standing
        self.half_bound.review(group, now)
        self.restarts.review(group, now)
        self.retries.rival_changed(group, now)
        self.plans.release_replaced_stand_ins(group)
        if standing.held or not standing.pending:
            self.transitions.stand_down(group, State.HELD if standing.held else State.IDLE, standing.held, now)
        elif not (group.state is State.GATHERING and plan_suits_members(group)):
            if group.state is State.HELD:  # its old reason must not be written to every member during a long search
                self.transitions.explain(group, None, now)
            self.transitions.requeue(group, now)

    def wake_helped(self, now: float) -> None:
        """The cluster has changed."""
        self._cache.now = now
        while self._cache.has_changes:
            changes = self._cache.take_changes()
            if changes.queues or changes.nodes:
                self.preemptions.rations.renew()
            if changes.queues:
                self._review_waiting(now)
            self.claim_cleanup.suspect(changes.claims)
            self.transitions.wake(self.queue.helped_by(changes, now), now)
            if changes.freed or changes.nodes or changes.evictable:
                self._offer_rights(self.preemptions.unowed.take_covered(), now)
            if changes.freed or changes.budgets or changes.evictable or changes.nodes or changes.volumes:
                self.retries.cluster_changed(now)
            if changes.nodes or changes.volumes or changes.catalog or changes.queues:
                self.gathering.recheck(now)
        self.queue.call_next()

    def end_timeouts(self, now: float) -> None:
        queue, moves = self.queue, self.transitions
        moves.wake([*queue.starvation.tick(now), *self.retries.due(now), *queue.stale.due(now)], now)
        moves.wake([*self.restarts.due(now), *self._held_up_by_stuck_pods(now), *queue.review_order(now)], now)
        moves.wake([*queue.reopened(now), *queue.rests.timers.expired(now)], now)
        if self.preemptions.overruns.tick(now):
            moves.wake(list(queue.reservations.waiting), now)
            self._offer_rights(queue.unschedulable, now)
        self.gathering.end_timeouts(now)
        for group in queue.backoff.expired(now):
            if group.set_aside:
                self.members.review_soon(group)
                continue
            if group.state is not State.RESTING:
                group.vetoes.expire()
            with moves.isolating(group, now):
                moves.requeue(group, now)

    def end_rests(self, now: float) -> None:
        """Someone is about to be offered room."""
        self.transitions.wake(self.queue.rests.end_all(), now)

    def next_job(self, now: float) -> Job | None:
        self.queue.shares.decay(now)
        if self.queue.rests.under_way and self.queue.asks_for_room():
            self.end_rests(now)
        while group := self.searches.next_group():
            with self.transitions.isolating(group, now):
                self.retries.searching(group, now)
                rights, restart = (
                    self.preemptions.rights(group, now, group in self.queue.reservations.waiting),
                    self.restarts.attempt(group, now),
                )
                rivals = as_rivals(group.rivals, self.queue) if rights or restart else ()
                return self.searches.start(group, rights, now, rivals, restart)
            if not group.set_aside:
                break  # the fault was not contained
        return None

    def searched(self, job: Job, result: SearchResult, now: float) -> None:
        group, outdated = job.group, self.searches.is_outdated(job.group)
        if not self.searches.ended(job, result, now):
            return
        if self.queue.must_ask_again(group, found=isinstance(result, Placed | Preempts)):
            self.transitions.requeue(group, now)
        elif isinstance(result, Placed) and self.planner.accept(job, result, now):
            self.gathering.steer(group, result.outcome.tenants, now)
            self.restarts.release(group.key)
        elif isinstance(result, Refused) or (isinstance(result, Preempts) and self.evictor.evict(job, result, now)):
            self.planner.refuse(job, result, now)
            could_evict = self.restarts.is_due(group, now) or ((job.rights or group.bar) and result.outcome.lacks_room)
            if isinstance(result, Refused) and could_evict:
                self.retries.add(
                    group, now, job.rights.queues.ripens_at if job.rights and job.rights.queues else math.inf
                )
            if outdated:
                self.transitions.requeue(group, now)
        else:  # the cluster has moved on, or the search gave way or needs a slower lane
            self.transitions.requeue(group, now)

    def _plan_contested(self, now: float) -> None:
        begins = self.contest.begins(bool(self.queue.reservations.waiting))
        self.members.plans_lone_pods = self.contest.on or self.queue.settings.plan_every_pod
        for uid in [uid for uid in self.contest.pods if uid not in self.members.group_of] if begins else ():
            self.enrol(uid, now)

    def _offer_rights(self, groups: Iterable[Group], now: float) -> None:
        """These may have gained the right to evict since their search began."""
        waiting = [group for group in groups if group in self.queue.unschedulable]
        self.transitions.wake([group for group in waiting if group.state is State.SEARCHING], now)
        if refused := [one for one in waiting if one.state is State.REFUSED and one.outcome and one.outcome.lacks_room]:
            self.retries.offer(refused, now)

    def _review_waiting(self, now: float) -> None:
        """The Queues have changed."""
        for uid, pod in self._cache.pods.items() if self._had_durations or self._cache.queue_tree.has_durations else ():
            self.preemptions.overruns.observe(uid, pod, now)
        self._had_durations = self._cache.queue_tree.has_durations
        for group in [group for group in self.members.groups.values() if group.state is not State.IDLE]:
            self._review_alone(group, now)
            for pod in (pod for pod in group.roster.members.values() if pod.pending):
                self.cautions.observe(pod.uid, pod)

    def _review_alone(self, group: Group, now: float) -> None:
        with self.transitions.isolating(group, now):
            self.review(group, now)
        if not group.roster.members and (group.state is State.IDLE or group.set_aside):
            self.queue.backoff.cancel(group)
            self.members.forget(group)

    def _report_half_bound(self, now: float) -> Iterator[Effect]:
        for group in list(self.half_bound.timers.expired(now)):
            with self.transitions.isolating(group, now):
                for effect in self.half_bound.due(group, now):
                    yield self.evictor.recorded(effect, now) if isinstance(effect, Evict) else effect

    def _held_up_by_stuck_pods(self, now: float) -> list[Group]:
        stuck = list(self.preemptions.stuck.expired(now))
        for uid in stuck:
            self.departures.observe(uid, self._cache.pods.get(uid), now)
        return list(self.queue.reservations.waiting) if stuck else []
