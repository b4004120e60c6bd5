"""The searches that are under way, at most one in each lane."""

from dataclasses import replace

from extender.admission.groups.group import Group, Lane, State
from extender.admission.planning.job import Job, Restart
from extender.admission.planning.remarks import Lending
from extender.admission.planning.results import Deferred, SearchResult
from extender.admission.queue.order import rank_of
from extender.admission.queue.queue import Queue
from extender.admission.reservations.reservations import Kind
from extender.cache.segments import segments_of
from extender.model.placement import Member, Request, Verdict
from extender.placement.room.preemption import Rights
from extender.placement.room.reserving import Reservation
from extender.placement.room.rivals import Rival

_LANES = tuple(Lane)


class Searches:
    def __init__(self, queue: Queue) -> None:
        self.jobs: dict[Lane, Job] = {}
        self._queue = queue
        self._wanted: dict[Group, Job] = {}  # a group may have changed since its job began
        self._outdated: set[Group] = set()  # the cluster has changed during their search

    def next_group(self) -> Group | None:
        """The first of a lane that is free."""
        for lane in _LANES:
            if lane not in self.jobs:
                group = self._queue.first() if lane is Lane.QUICK else self._queue.lanes.take_turn(lane)
                if group:
                    return group
        return None

    def start(
        self,
        group: Group,
        rights: Rights | None,
        now: float,
        rivals: tuple[Rival, ...] = (),
        restart: Restart | None = None,
    ) -> Job:
        queue, quick = self._queue, group.lane is Lane.QUICK
        group.move(State.SEARCHING)
        # A vetoed one lacks more than room. One that could use none looks whether that is still so.
        places = 0 if group.vetoes else queue.starvation.places(group, now) or int(group.beyond_keeping)
        job = job_for(group, queue, places, rights, queue.contested(group) if quick else frozenset())
        job = replace(job, rivals=rivals, restart=restart) if rivals or restart else job
        job.deadline.time_slice = queue.lanes.time_slice(group, job.lane, now)
        if quick:
            queue.active.took_turn()
        self.jobs[job.lane] = self._wanted[group] = job
        return job

    def ended(self, job: Job, result: SearchResult | None, now: float) -> bool:
        """Whether its result is still wanted. There is none if it raised an exception."""
        group, lanes = job.group, self._queue.lanes
        if job.lane is Lane.QUICK:
            lanes.charge(group, job.deadline.used, now)
        if self.jobs.get(job.lane) is job:
            del self.jobs[job.lane]
        if self._wanted.get(group) is not job:
            return False
        del self._wanted[group]
        if group in self._queue.reservations.waiting:
            self._queue.rests.searched(group, job.deadline.used, now)
        self._outdated.discard(group)
        if isinstance(result, Deferred):
            group.lane = lanes.after(job.lane)
        elif result:
            group.lane = lanes.next_time(job.deadline.used, decided=result.outcome.verdict is not Verdict.UNDECIDED)
        return True

    def outdate(self, group: Group) -> None:
        self._outdated.add(group)

    def is_outdated(self, group: Group) -> bool:
        return group in self._outdated

    def cancel(self, group: Group) -> None:
        self._outdated.discard(group)
        if job := self._wanted.pop(group, None):
            job.deadline.cancel()

    def cancel_all(self) -> None:
        for job in self.jobs.values():
            job.deadline.cancel()


def job_for(group: Group, queue: Queue, places: int, rights: Rights | None, contested: frozenset[str]) -> Job:
    settings = queue.settings
    request = group.request(settings.topology_levels)
    queue.searching(group, request)
    places, reserved = max(places, bool(group.standing.missing)), queue.reservations.of(Kind.WAITING, group)
    snapshot = queue.view(request.pods, rank_of(group), every_claim=bool(places or rights or reserved))
    need = _need(group, request, reserved)
    return Job(
        group,
        snapshot,
        request,
        settings.search_budget,
        need,
        places,
        rights,
        contested,
        reserved,
        group.lane,
        avoid=group.keeping.avoid,
        with_reason=settings.with_reasons,
        lending=_lending(group, queue, request) if settings.with_reasons else None,
    )


def _lending(group: Group, queue: Queue, request: Request) -> Lending | None:
    rooms = queue.reserved_against(group)
    return Lending(queue.reservations.unreserved(request.pods), rooms) if rooms else None


def _need(group: Group, request: Request, reserved: Reservation) -> Request:
    """The members that it cannot do without, drawn to the room that is reserved for them already."""
    nodes = {tenant.pod.uid: tenant.node for tenant in reversed(reserved.tenants)}
    required = sum(member.required for member in request.members)
    members = sorted(request.members, key=lambda member: (not member.required, member.pod.uid not in nodes))
    needed = members[: group.standing.missing or max(request.quorum, required)]
    if any(member.pod.marking.segmenting for member in needed):
        needed = _to_whole_segments(request, members, len(needed))
    drawn = tuple(replace(member, previous=nodes.get(member.pod.uid, "")) for member in needed)
    return replace(request, members=drawn, quorum=len(needed))


def _to_whole_segments(request: Request, members: list[Member], count: int) -> list[Member]:
    """The first so many, and the rest of their segments."""
    needed = {member.pod.uid for member in members[:count]}
    for segment, pods in segments_of([*(one.pod for one in members), *(t.pod for t in request.running)]).items():
        if taken := sum(pod.uid in needed for pod in pods):
            more = -(taken + sum(bool(pod.node) for pod in pods)) % segment.rule.size
            needed.update(pod.uid for pod in (pods[: taken + more] if segment.number is None else pods))
    return [member for member in members if member.pod.uid in needed]
