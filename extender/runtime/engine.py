"""Runs admission: feeds it the watches, keeps its timers and its search worker, and carries out its effects."""

import asyncio
import gc
import logging
import math
import secrets
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from typing import Any

from extender.admission.barrier import Call
from extender.admission.core import Admission, Offer
from extender.admission.effects import (
    PREEMPTED,
    Allocate,
    Announce,
    Answer,
    Commit,
    Effect,
    Evict,
    Mark,
    Report,
    Tidy,
)
from extender.admission.job import Job, Result
from extender.admission.settings import Settings
from extender.cache.cluster import Cache
from extender.kube.claims import ClaimWrites
from extender.kube.client import Api
from extender.kube.evictions import Evictions
from extender.kube.fence import fence
from extender.kube.lease import Election, Lease
from extender.kube.pod_groups import PodGroupWrites
from extender.kube.watch import Sink, Watch
from extender.kube.writes import Writes
from extender.model.placement import Outcome, Tenant, Verdict
from extender.model.pod import Pod
from extender.readers.kinds import KINDS, POD, POOL, REPORTED_POD_GROUPS, RESOURCE_CLAIM, Kind
from extender.runtime.device_reports import DeviceReports
from extender.runtime.feed import Feed, WrittenFeed
from extender.runtime.inquiries import Inquiries
from extender.runtime.milestones import record_milestone
from extender.runtime.pod_group_reports import PodGroupReports
from extender.runtime.queue_gauges import set_queue_gauges
from extender.runtime.stocktaking import Stocktaking
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

SHUTDOWN_GRACE = 20.0  # for commits under way; within a pod's default 30 s


class Engine:
    def __init__(self, api: Api, settings: Settings, election: Election | None = None) -> None:
        self._api = api
        self._settings = settings
        self._lease = Lease(api, election) if election else None
        self._term = 0
        self._leading = self._draining = False
        self._standing_by = False  # synced, while another replica leads
        self.cache = Cache()
        self.metrics = Metrics()
        self.stocktaking = Stocktaking(self.cache)
        self._admission = Admission(self.cache, settings)
        self.inquiries = Inquiries(lambda: self._admission, settings.topology_levels, self._now)
        self._writes = Writes(api, self.metrics)
        sinks: dict[str, Sink] = {kind.name: Feed(kind, self._storer(kind)) for kind in KINDS}
        sinks[POOL.name] = self._reports = DeviceReports(self.cache, sinks[POOL.name], self._writes, self.metrics)
        sinks[RESOURCE_CLAIM.name] = claims = WrittenFeed(RESOURCE_CLAIM, self._storer(RESOURCE_CLAIM))
        self._claim_writes = ClaimWrites(api, self.metrics, claims.written)
        status_writes, names = PodGroupWrites(api, self.metrics), settings.scheduler_names
        self._pod_groups = {
            kind.name: PodGroupReports(kind, sinks[kind.name], self.cache, status_writes, names)
            for kind in REPORTED_POD_GROUPS
        }
        sinks |= self._pod_groups
        unserved: set[str] = set()
        self._watches = [
            Watch(api, kind.paths, sinks[kind.name], optional=kind.optional, reported=unserved) for kind in KINDS
        ]
        self._granting = [
            watch for kind, watch in zip(KINDS, self._watches, strict=True) if kind in (POD, RESOURCE_CLAIM)
        ]
        self._evictions = Evictions(api, self._writes, self.metrics)
        self._loop_time = asyncio.get_running_loop().time
        self._epoch = time.time() - self._loop_time()
        self._stirred = asyncio.Event()
        self._worker = ThreadPoolExecutor(1, "search")
        self._tasks = asyncio.TaskGroup()
        self._commits: set[asyncio.Task[None]] = set()
        self._calls: dict[int, asyncio.Future[str]] = {}
        self._call_ids = count()

    @property
    def ready(self) -> bool:
        """To schedule."""
        return self._leading and not self._draining

    @property
    def synced(self) -> bool:
        return (self._leading or self._standing_by) and not self._draining

    def _now(self) -> float:
        """Comparable with the API server's timestamps, yet it never jumps."""
        return self._epoch + self._loop_time()

    async def run(self) -> None:
        """Until cancelled. A fault in any task ends it: the API server is the only store, so a restart is safe."""
        try:
            async with asyncio.TaskGroup() as following:
                if self._lease:
                    following.create_task(self._lease.run())
                else:
                    await self._fence()  # before the first list, which then needs no second
                for watch in self._watches:
                    following.create_task(watch.run())
                self._worker.submit(_load_solver)
                for watch in self._watches:
                    await watch.synced.wait()
                gc.freeze()  # or each full collection would walk the whole cache while `filter` waits
                log.info("synced, with %d nodes and %d pods", len(self.cache.nodes), len(self.cache.pods))
                await (self._follow(self._lease) if self._lease else self._lead())
        finally:
            self._worker.shutdown(wait=False, cancel_futures=True)

    async def _follow(self, lease: Lease) -> None:
        while True:
            self._standing_by = True
            self._term = await lease.acquired()
            async with asyncio.TaskGroup() as term:
                leading = term.create_task(self._take_over())
                await lease.lost(self._term)
                leading.cancel()
            log.warning("standing by: the Lease has passed on, or cannot be confirmed")

    async def _take_over(self) -> None:
        await self._fence()
        await asyncio.gather(*(watch.list_again() for watch in self._granting))
        log.info("leading, in term %d", self._term)
        await self._lead()

    async def _fence(self) -> None:
        await fence(
            self._api, self._settings.scheduler_names, self._term, self._settings.instance + secrets.token_hex(2)
        )

    async def _lead(self) -> None:
        """Each term starts from the cache alone, as a restart does. Its end cancels every write."""
        settings = replace(self._settings, instance=self._settings.instance + secrets.token_hex(2))
        self._admission = Admission(self.cache, settings)
        for uid, pod in list(self.cache.pods.items()):
            if pod.pending or pod.marking.group:  # the rest are on no roster
                self._admission.set_pod(uid, pod, self._now())
        self._tasks = asyncio.TaskGroup()
        self._leading, self._standing_by = True, False
        try:
            async with self._tasks:
                try:
                    self._spawn(self._reports.run())
                    for reports in self._pod_groups.values():
                        self._spawn(reports.run())
                    await self._work()
                finally:
                    self._leading = False
        finally:
            self._release_calls("this Muster no longer leads")
            for uid in list(self.cache.reservations):
                self.cache.release(uid)
            self.cache.seats.clear()
            self._admission = Admission(self.cache, self._settings)

    async def drain(self) -> None:
        """Take on nothing new, let commits under way finish, and release the bind calls that still wait."""
        if self._leading:
            self._step()
        self._draining = True
        deadline = self._now() + SHUTDOWN_GRACE
        while self._commits and self._leading and self._now() < deadline:
            await asyncio.wait(self._commits, timeout=deadline - self._now())
            for effect in self._admission.step(self._now()) if self._leading else ():
                if isinstance(effect, Answer | Commit | Tidy):
                    self._carry_out(effect)
        self._release_calls("Muster is shutting down")

    def _release_calls(self, why: str) -> None:
        for call in list(self._calls):
            self._carry_out(Answer(call, why))

    def filter(self, pod: Pod, offered: Sequence[str]) -> Offer:
        offer = self._admission.filter(pod, offered, self._now())
        if pod.plan and not offer.passed:  # perhaps a veto; no other call leaves work behind
            self._stirred.set()
        return offer

    def prioritize(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        return self._admission.prioritize(pod, offered)

    def preempt(self, pod: Pod, victims: Mapping[str, Sequence[str]]) -> list[str]:
        return self._admission.preempt(pod, victims)

    def is_bound(self, uid: str) -> bool:
        return uid in self.cache.pods and bool(self.cache.pods[uid].node)

    async def bind(self, uid: str, node: str) -> str:
        """The error, if any. Cancelling it withdraws the arrival, but never a commit that has begun."""
        call = Call(next(self._call_ids), uid, node)
        self._calls[call.id] = asyncio.get_running_loop().create_future()
        try:
            self._admission.bind_opened(call, self._now())
            self._stirred.set()
            return await self._calls[call.id]
        finally:
            del self._calls[call.id]
            self._admission.bind_closed(call)

    def refresh_gauges(self) -> None:
        metrics = self.metrics
        set_queue_gauges(metrics, self._admission, self.cache, self._now())
        for kind, watch in zip(KINDS, self._watches, strict=True):
            metrics.watch_staleness.labels(kind.name).set(watch.staleness)
        metrics.leader.set(self.ready)
        metrics.nodes.set(len(self.cache.nodes))
        metrics.pods.set(len(self.cache.pods))
        metrics.reserved_pods.set(len(self.cache.reservations))

    def _storer(self, kind: Kind) -> Callable[[Any, Any], None]:
        def store(key: Any, value: Any) -> None:
            if kind is POD and self._leading:
                old = self.cache.pods.get(key)
                self._admission.set_pod(key, value, self._now())
                for reports in self._pod_groups.values():
                    reports.pod_changed(old)
                    reports.pod_changed(self.cache.pods.get(key))
            else:
                kind.store(self.cache, key, value)
            if self._standing_by:
                self.cache.take_changes()  # nobody waits for them
                self.cache.take_remarked()
            self._stirred.set()

        return store

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._stirred.clear()
            self._step()
            self._reports.stir()
            deadline = self._admission.next_deadline if not self._draining else math.inf
            # The loop's clock counts whole milliseconds, and a timer that fires early would find nothing due.
            timer = loop.call_at(deadline - self._epoch + 0.001, self._stirred.set) if deadline < math.inf else None
            await self._stirred.wait()
            if timer:
                timer.cancel()

    def _step(self) -> None:
        if self._draining:
            return
        for effect in self._admission.step(self._now()):
            self._carry_out(effect)
        if job := self._admission.next_job(self._now()):
            self._spawn(self._search(job))

    def _carry_out(self, effect: Effect) -> None:
        match effect:
            case Answer(call, error):
                if call in self._calls and not self._calls[call].done():
                    self._calls[call].set_result(error)
            case Mark():
                self._spawn(self._mark(effect))
            case Announce():
                self._spawn(self._writes.announce(effect))
            case Commit(tenants):
                for tenant in tenants:
                    self._spawn_commit(self._bind(tenant))
            case Allocate():
                self._spawn_commit(self._allocate(effect))
            case Evict():
                self._spawn_commit(self._evict(effect))
            case Tidy():
                self._spawn_commit(self._tidy(effect))
            case Report():
                record_milestone(effect, self.metrics)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        return self._tasks.create_task(work)

    def _spawn_commit(self, work: Coroutine[Any, Any, None]) -> None:
        """Work that a shutdown waits for."""
        task = self._spawn(work)
        self._commits.add(task)
        task.add_done_callback(self._commits.discard)

    async def _allocate(self, allocate: Allocate) -> None:
        errors = await asyncio.gather(*map(self._claim_writes.allocate, allocate.orders))
        self._admission.allocated(allocate.group, next(filter(None, errors), ""), self._now())
        self._stirred.set()

    async def _evict(self, evict: Evict) -> None:
        refusals = await self._evictions.evict(evict.victims, evict.kind, evict.message)
        if evict.kind == PREEMPTED:
            self._admission.evicted(evict.group, refusals, self._now())
        self._stirred.set()

    async def _tidy(self, tidy: Tidy) -> None:
        changed = await self._claim_writes.tidy(tidy)
        self._admission.tidied(tidy.claim.key, changed, self._now())
        self._stirred.set()

    async def _search(self, job: Job) -> None:
        try:
            with self.metrics.search_seconds.time():
                result = await asyncio.get_running_loop().run_in_executor(self._worker, job.run)
        except Exception:  # one group's request must not stop every other group, now and after each restart
            log.exception("the search for %s failed", job.group.key)
            result = Result(Outcome(Verdict.UNDECIDED, "met a fault in Muster's search; the log has the details."))
        self.metrics.searches.labels(result.outcome.verdict.value).inc()
        self._admission.searched(job, result, self._now())
        self._stirred.set()

    async def _mark(self, mark: Mark) -> None:
        await self._writes.mark(mark)
        self._admission.marked(mark.pod.uid, self._now())
        self._stirred.set()

    async def _bind(self, tenant: Tenant) -> None:
        error = await self._writes.bind(replace(tenant, pod=self._latest(tenant.pod)), self._term)
        self._admission.bound(tenant, error, self._now())
        self._stirred.set()

    def _latest(self, pod: Pod) -> Pod:
        """With the version that Muster's own marks have given it since it was planned."""
        now = self.cache.pods.get(pod.uid, pod)
        return replace(pod, version=now.version or pod.version, term=now.term)


def _load_solver() -> None:
    """Ahead of the first hard group, which should not wait for OR-Tools to load."""
    import extender.placement.exact.model  # noqa: F401
