"""One term as the leader: keeps admission's timer and its searches going, and carries out its effects."""

import asyncio
import math
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from extender.admission.binding.barrier import Call
from extender.admission.core import Admission
from extender.admission.effects import (
    Allocate,
    Announce,
    Answer,
    Commit,
    Effect,
    Evict,
    Fault,
    Mark,
    Pardon,
    Report,
    Resume,
    Tidy,
)
from extender.admission.planning.job import Job
from extender.admission.planning.results import Deferred
from extender.admission.settings import Settings
from extender.cache.cluster import Cache
from extender.kube.bindings import Bindings
from extender.kube.claims import ClaimWrites
from extender.kube.events import Events, involved_pod
from extender.kube.evictions import Evictions
from extender.kube.statuses import StatusWrites
from extender.model.errors import Inconsistent, own_fault
from extender.model.frozen import copy_with
from extender.model.placement import Tenant
from extender.readers.kinds import RESOURCE_CLAIM
from extender.runtime.faults import Faults, kept_going
from extender.runtime.milestones import record_milestone
from extender.runtime.owner_events import OwnerEvents
from extender.runtime.pace import Pace
from extender.telemetry.metrics import Metrics

SHUTDOWN_GRACE = 20.0  # for commits under way; within a pod's default 30 s

Work = Coroutine[Any, Any, None]


@dataclass(frozen=True, slots=True)
class Means:
    """What outlasts a term."""

    cache: Cache
    statuses: StatusWrites
    events: Events
    bindings: Bindings
    claim_writes: ClaimWrites
    evictions: Evictions
    searcher: Executor
    metrics: Metrics
    now: Callable[[], float]
    stepped: Callable[[], None]
    faults: Faults | None = None


class Term:
    """It starts from the cache alone, as a restart does. Its end cancels every write."""

    def __init__(self, number: int, means: Means, settings: Settings) -> None:
        self.admission = Admission(means.cache, settings)
        self.running = False
        self._number = number
        self._faults = means.faults or Faults(means.events, means.metrics)
        self._means = means
        self._owner_events = OwnerEvents(means.events, means.cache.workloads)
        self._now = means.now
        self._draining = False
        self._stirred = asyncio.Event()
        self._searched, self._pace = asyncio.Event(), Pace()
        self._tasks = asyncio.TaskGroup()
        self._commits: set[asyncio.Task[None]] = set()
        self._calls: dict[int, asyncio.Future[str]] = {}
        self._call_ids = count()

    def stir(self) -> None:
        """Admission has been told something."""
        self._stirred.set()

    async def run(self, reporters: Iterable[Work], enrolled: Callable[[], None] = lambda: None) -> None:
        """Until cancelled. `enrolled` is called once admission knows the pods, before it decides anything."""
        for pod in list(self._means.cache.pods.values()):
            try:
                self.admission.add_existing(pod, self._now())
            except Exception:
                with self._or_rebuild([pod.uid]):
                    raise
        enrolled()
        try:
            async with self._tasks:
                self.running = True
                try:
                    for reporter in (*reporters, kept_going(self._means.events.run)):
                        self._spawn(reporter)
                    await self._work()
                finally:
                    self.running = False
        finally:
            self.admission.close()
            self._release_calls("this Muster no longer leads")

    async def drain(self) -> None:
        """Take on nothing new, let commits under way finish, and release the bind calls that still wait."""
        if self.running:
            self._step()
        self._draining = True
        deadline = self._now() + SHUTDOWN_GRACE
        while self._commits and self.running and self._now() < deadline:
            await asyncio.wait(self._commits, timeout=deadline - self._now())
            for effect in self.admission.step(self._now()) if self.running else ():
                if isinstance(effect, Answer | Commit | Tidy | Fault | Resume):
                    self._carry_out(effect)
        self._release_calls("Muster is shutting down")

    async def bind(self, uid: str, node: str) -> str:
        """The error, if any. Cancelling it withdraws the arrival, but never a commit that has begun."""
        call = Call(next(self._call_ids), uid, node)
        self._calls[call.id] = asyncio.get_running_loop().create_future()
        try:
            self.admission.verbs.bind_opened(call, self._now())
            self.stir()
            return await self._calls[call.id]
        finally:
            del self._calls[call.id]
            self.admission.verbs.bind_closed(call)

    def _release_calls(self, why: str) -> None:
        for call in list(self._calls):
            self._carry_out(Answer(call, why))

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            if pause := self._pace.pause(self._now()):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._searched.wait(), pause)
            self._searched.clear()
            self._stirred.clear()
            self._step()
            self._means.stepped()
            deadline = self.admission.next_deadline if not self._draining else math.inf
            # The loop's clock counts whole milliseconds, and a timer that fires early would find nothing due.
            timer = loop.call_later(deadline - self._now() + 0.001, self.stir) if deadline < math.inf else None
            await self._stirred.wait()
            if timer:
                timer.cancel()

    def _step(self) -> None:
        if self._draining:
            return
        for effect in self.admission.step(self._now()):
            self._carry_out(effect)
        while job := self.admission.next_job(self._now()):
            self._spawn(self._search(job))
        if self.admission.has_effects:
            self.stir()

    @contextmanager
    def _or_rebuild(self, uids: Iterable[str]) -> Iterator[None]:
        """For work whose outcome is then unknown. These pods are set aside after the rebuild."""
        try:
            yield
        except Inconsistent:
            raise
        except Exception as error:
            self._faults.strike(uids)
            raise Inconsistent("the work on one group failed part-way") from error

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case Answer(call, error):
                if call in self._calls and not self._calls[call].done():
                    self._calls[call].set_result(error)
            case Mark():
                self._spawn(self._mark(effect))
            case Announce():
                if not effect.owners_only:
                    self._means.events.post(involved_pod(effect.pod), effect.kind, effect.reason)
                self._owner_events.post(effect)
            case Fault(key, members, cause, contained):
                self._faults.of_group(key, cause)
                if not contained:
                    self._faults.strike(members)
                    raise Inconsistent(f"{key} cannot be set aside")
            case Commit(tenants):
                for tenant in tenants:
                    self._spawn_commit(self._bind(tenant))
            case Allocate():
                self._spawn_commit(self._allocate(effect))
            case Evict():
                self._spawn_commit(self._evict(effect))
            case Pardon(pods):
                self._spawn(self._means.evictions.records.pardon(pods))
            case Resume(ref, uid):
                self._spawn_commit(self._means.evictions.records.resume(ref, uid))
            case Tidy():
                self._spawn_commit(self._tidy(effect))
            case Report():
                record_milestone(effect, self._means.metrics)

    def _spawn(self, work: Work) -> asyncio.Task[None]:
        return self._tasks.create_task(work)

    def _spawn_commit(self, work: Work) -> None:
        """Work that a shutdown waits for."""
        task = self._spawn(work)
        self._commits.add(task)
        task.add_done_callback(self._commits.discard)

    async def _allocate(self, allocate: Allocate) -> None:
        writes = self._means.claim_writes
        users = [consumer.uid for order in allocate.orders for consumer in order.consumers]
        with self._or_rebuild([*users, *(order.pod.uid for order in allocate.extended)]):
            errors = await asyncio.gather(
                *(writes.allocate(order, self._number) for order in allocate.orders),
                *(writes.extended.allocate(order, self._number) for order in allocate.extended),
            )
        self.admission.allocated(allocate.group, next(filter(None, errors), ""), self._now())
        self.stir()

    async def _evict(self, evict: Evict) -> None:
        try:
            refusals, culprits = await self._means.evictions.carry_out(evict)
        except Exception as error:
            self._faults.of_group(evict.group, error)
            refusals, culprits = {pod.uid: own_fault(error) for pod in evict.victims}, set()
        self.admission.eviction_ended(evict, refusals, culprits, self._now())
        self.stir()

    async def _tidy(self, tidy: Tidy) -> None:
        try:
            changed = await self._means.claim_writes.tidy(tidy)
        except Inconsistent:
            raise
        except Exception as error:
            claim, changed = tidy.claim, False
            metadata = {"namespace": claim.namespace, "name": claim.name, "uid": claim.uid}
            self._faults.of_object(RESOURCE_CLAIM, metadata, own_fault(error), error)
        self.admission.tidied(tidy.claim.key, changed, self._now())
        self.stir()

    async def _search(self, job: Job) -> None:
        metrics = self._means.metrics
        try:
            with metrics.search_seconds.time():
                result = await asyncio.get_running_loop().run_in_executor(self._means.searcher, job.run)
        except Exception as error:
            self.admission.search_failed(job, error, self._now())
        else:
            if isinstance(result, Deferred):
                metrics.searches_deferred.inc()
            else:
                metrics.searches.labels(result.outcome.verdict).inc()
            self.admission.searched(job, result, self._now())
        self._searched.set()
        self.stir()

    async def _mark(self, mark: Mark) -> None:
        try:
            await self._means.statuses.mark(mark)
        except Exception as error:  # like any failed patch, it is sent again after a back-off
            self._faults.of_group(mark.pod.group_key, error)
        self.admission.marked(mark.pod.uid, self._now())
        self.stir()

    async def _bind(self, tenant: Tenant) -> None:
        with self._or_rebuild([tenant.pod.uid]):
            error = await self._means.bindings.bind(self._latest(tenant), self._number)
            self.admission.bound(tenant, error, self._now())
        self.stir()

    def _latest(self, tenant: Tenant) -> Tenant:
        """With the version that Muster's own marks have given its pod since it was planned."""
        pod = tenant.pod
        now = self._means.cache.pods.get(pod.uid, pod)
        return tenant if now is pod or now.node else copy_with(tenant, pod=pod.with_marks_of(now))
