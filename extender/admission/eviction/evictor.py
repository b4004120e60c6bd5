"""A preemptor's evictions, from the search's choice to the API server's answer."""

from collections.abc import Collection, Iterator, Mapping

from extender.admission.effects import (
    HALF_BOUND_EVICTED,
    PREEMPTED,
    RESTARTED,
    Effect,
    Evict,
    Milestone,
    Pardon,
    Report,
)
from extender.admission.eviction.departures import Departures
from extender.admission.eviction.orders import with_records
from extender.admission.eviction.preemptions import Preemptions
from extender.admission.eviction.restarts import Restarts
from extender.admission.eviction.retries import SHORTEST_GAP
from extender.admission.eviction.rivals import groups_ahead
from extender.admission.groups.group import Group, State
from extender.admission.groups.moves import Transitions
from extender.admission.planning.job import Job
from extender.admission.planning.results import Preempts
from extender.admission.queue.order import rank_of
from extender.admission.queue.queue import Queue
from extender.cache.cluster import Cache
from extender.model.placement import Cause, Outcome, Verdict
from extender.model.pod import GroupKey
from extender.model.words import plural
from extender.placement.room.reserving import Reservation

_WAITING = State.REFUSED, State.QUEUED, State.SEARCHING


class Evictor:
    def __init__(
        self,
        cache: Cache,
        groups: Mapping[GroupKey, Group],
        queue: Queue,
        preemptions: Preemptions,
        departures: Departures,
        restarts: Restarts,
        transitions: Transitions,
        effects: list[Effect],
    ) -> None:
        self._cache = cache
        self._groups = groups
        self._queue = queue
        self._preemptions = preemptions
        self._departures = departures
        self._restarts = restarts
        self._transitions = transitions
        self._effects = effects

    def evict(self, job: Job, result: Preempts, now: float) -> bool:
        """False if the group must be searched for again first, since these victims might not do."""
        if not result.victims:
            return True
        group, ahead = job.group, groups_ahead(job.group, self._groups.values())
        # Looking at the groups ahead is dear, so a search does that only once it is known to find victims.
        allowed_for, group.rivals = {key for rival in job.rivals for key in rival.groups}, ahead
        if any(other.key not in allowed_for for other in ahead):
            return False
        pods = job.restart.request.pods if result.restarts and job.restart else job.request.pods
        evict = self._preemptions.order(job, result, self._queue.view(pods, rank_of(group), every_claim=True))
        if evict is None:
            group.rest_until = now + SHORTEST_GAP
            return False
        self._effects.append(self.recorded(evict, now))
        if result.restarts:
            self._restarts.reserve(group, result.reservation, now)
        else:
            staying = (tenant for tenant in group.victims if tenant.pod.uid in self._cache.pods)
            group.victims, group.paid_for, group.vetoes.rounds = (
                (*staying, *result.victims),
                result.reservation.tenants,
                0,
            )
            group.paid_at = now
            self._effects.append(Report(group.key, Milestone.PREEMPTS, plural(len(evict.victims), "pod")))
        return True

    def recorded(self, evict: Evict, now: float) -> Evict:
        """Every eviction begins here."""
        evict = with_records(evict, self._cache, self._groups, self._preemptions.going(), now)
        self._departures.begin(evict, now)
        return evict

    def see_through(self, now: float) -> Iterator[Effect]:
        """The writes that are due for evictions under way. Pods that are given up on count as refused."""
        for effect in self._departures.flush(now):
            if isinstance(effect, Pardon):
                staying = [pod.uid for pod in effect.pods]
                self._preemptions.spared(staying, culprits=staying)
            yield effect

    def ended(self, evict: Evict, refusals: Mapping[str, str], culprits: Collection[str], now: float) -> None:
        staying = self._departures.answered(evict, refusals, now)
        self._preemptions.spared(refusals, culprits)
        if staying and not evict.begun and evict.kind != HALF_BOUND_EVICTED:
            self._restarts.release(evict.group)
            self.evicted(self._groups.get(evict.group), {uid: refusals[uid] for uid in staying}, now, evict.kind)

    def evicted(self, group: Group | None, refusals: Mapping[str, str], now: float, kind: str = PREEMPTED) -> None:
        """The group may have gone, or have been searched for again, while the API server was asked."""
        self._preemptions.spared(refusals)
        if not (refusals and group):
            return
        group.victims = tuple(tenant for tenant in group.victims if tenant.pod.uid not in refusals)
        group.paid_for = group.paid_for if group.victims else ()
        reason = f"would {'restart' if kind == RESTARTED else 'preempt'}, but {min(refusals.values()).rstrip('.')}."
        with self._transitions.isolating(group, now):
            if kind == RESTARTED or group.state in _WAITING:
                self._transitions.back_off(group, Outcome(Verdict.WAITING, reason, cause=Cause.PROTECTED), now)
            if group.state in _WAITING:
                self._queue.reserve(group, Reservation())
                self._transitions.requeue(group, now)
