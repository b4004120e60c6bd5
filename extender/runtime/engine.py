"""Keeps the cache in step with the API server, and leads whenever this replica should."""

import asyncio
import gc
import logging
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from prometheus_client import generate_latest

from extender.admission.groups.group import Lane
from extender.admission.settings import Settings
from extender.admission.status.queues import QueueReport
from extender.admission.verbs import Offer
from extender.cache.cluster import Cache
from extender.kube.bindings import Bindings
from extender.kube.claims import ClaimWrites
from extender.kube.client import Api
from extender.kube.events import Events
from extender.kube.evictions import Evictions
from extender.kube.fence import fence_claims, fence_pods
from extender.kube.leader import Leader
from extender.kube.lease import Lease
from extender.kube.pod_groups import PodGroupWrites
from extender.kube.statuses import StatusWrites
from extender.kube.watch import Sink
from extender.model.errors import Inconsistent, own_fault
from extender.model.json import Json
from extender.model.pod import Pod
from extender.readers.kinds import KINDS, NODE, POD, POOL, QUEUE, REPORTED_POD_GROUPS, RESOURCE_CLAIM, Kind
from extender.runtime.advisor import Advisor
from extender.runtime.contact import Contact
from extender.runtime.device_reports import DeviceReports
from extender.runtime.estimator import Estimator
from extender.runtime.faults import Faults, kept_going
from extender.runtime.feed import Feed, PodFeed, WrittenFeed
from extender.runtime.group_views import GroupViews
from extender.runtime.inquiries import Inquiries
from extender.runtime.node_protection import NodeProtection
from extender.runtime.pod_group_reports import PodGroupReports
from extender.runtime.queue_gauges import set_by_queue, set_queue_gauges
from extender.runtime.queue_reports import QueueReports
from extender.runtime.stocktaking import Stocktaking
from extender.runtime.term import Means, Term
from extender.runtime.usage_log import UsageLog
from extender.runtime.watches import Watches
from extender.telemetry.lag import measure_lag
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

REBUILD_PAUSE = 0.5
SOLVER_AFTER = 0.2  # loading it takes half a second of the interpreter, which the start needs first


class Engine:
    def __init__(self, api: Api, settings: Settings, lease: Lease | None = None) -> None:
        self._api = api
        self._settings = settings
        self._lease = lease
        if lease:
            api.may_write = lambda: lease.term is not None
        self._draining = False
        self._loop_time = asyncio.get_running_loop().time
        self._epoch = time.time() - self._loop_time()
        self.cache = Cache()
        self.metrics = Metrics()
        self.stocktaking = Stocktaking(self.cache)
        self.inquiries = Inquiries(lambda: self._term.admission, settings.topology_levels, self._now)
        self.contact = Contact(api, lambda: self._watches.staleness())
        self.leader = Leader(api, lease) if lease else None
        self._events = Events(api, self.metrics)
        self._faults = Faults(self._events, self.metrics)
        self._searcher = ThreadPoolExecutor(len(Lane), "search")
        self._forecaster = ThreadPoolExecutor(2, "forecast")  # for estimates, and for advice
        self._scraper = ThreadPoolExecutor(1, "scrape")
        self._start_afresh()

    def _start_afresh(self) -> None:
        """With an empty cache, and watches that have listed nothing."""
        api, events, names = self._api, self._events, self._settings.scheduler_names
        self._standing_by = False  # synced, while another replica leads
        self.cache.clear()
        statuses, group_writes = StatusWrites(api, self.metrics), PodGroupWrites(api, self.metrics)
        sinks: dict[str, Sink] = {kind.name: Feed(kind, self._storer(kind), self._faults) for kind in KINDS}
        sinks[POD.name] = PodFeed(self._store_pod, self._faults, self.cache, names)
        sinks[POOL.name] = self._reports = DeviceReports(self.cache, sinks[POOL.name], statuses, events, self.metrics)
        sinks[RESOURCE_CLAIM.name] = claims = WrittenFeed(RESOURCE_CLAIM, self._storer(RESOURCE_CLAIM), self._faults)
        sinks[QUEUE.name] = self._queue_reports = QueueReports(
            sinks[QUEUE.name], statuses, self.inquiries.queue_reports_in_slices
        )
        sinks[NODE.name] = self._protection = NodeProtection(sinks[NODE.name], api, self.metrics, self._to_protect)
        self._pending: set[str] = set()  # the UIDs of those of Muster's profiles
        self._usage_log: UsageLog | None = None
        self._pod_groups = {
            kind.name: PodGroupReports(kind, sinks[kind.name], self.cache, group_writes, names)
            for kind in REPORTED_POD_GROUPS
        }
        self._watches = Watches(api, sinks | self._pod_groups)
        self._means = Means(
            self.cache,
            statuses,
            events,
            Bindings(api, self.metrics),
            ClaimWrites(api, self.metrics, claims.written),
            Evictions(api, events, self.metrics),
            self._searcher,
            self.metrics,
            self._now,
            self._stepped,
            self._faults,
        )
        self._term = self._between_terms = Term(0, self._means, self._settings)  # never run, so its queue stays empty

    @property
    def ready(self) -> bool:
        """To schedule."""
        return self._term.running and not self._draining

    @property
    def synced(self) -> bool:
        return (self._term.running or self._standing_by) and not self._draining

    def gates_new_pods(self) -> bool:
        return self._settings.autoscaler or len(self._pending) >= self._settings.gate_above

    def _to_protect(self) -> set[str]:
        return self._term.admission.queue.reservations.lasting_nodes() if self._settings.autoscaler else set()

    def _stepped(self) -> None:
        self._reports.stir()
        self._queue_reports.stir()

    def _now(self) -> float:
        """Comparable with the API server's timestamps, yet it never jumps."""
        return self._epoch + self._loop_time()

    async def run(self) -> None:
        """Until cancelled. A fault that no one object or group has caused ends it, since a restart is safe."""
        try:
            async with asyncio.TaskGroup() as tasks:
                if self._lease:
                    tasks.create_task(self._lease.run())
                while True:
                    try:
                        await self._sync_and_serve()
                    except* Inconsistent:
                        log.exception("the cache may be wrong, so it is rebuilt from the API server")
                    self.metrics.rebuilds.inc()
                    self._start_afresh()
                    gc.unfreeze()
                    await asyncio.sleep(REBUILD_PAUSE)
        finally:
            for threads in (self._searcher, self._forecaster):
                threads.shutdown(wait=False, cancel_futures=True)

    async def _sync_and_serve(self) -> None:
        async with asyncio.TaskGroup() as following:
            if not self._lease:
                await self._fence_pods(0)  # before the first list, which then needs no second
            await self._watches.start(following)
            gc.freeze()  # or each full collection would walk the whole cache while `filter` waits
            following.create_task(self._load_solver_soon())
            following.create_task(measure_lag(self.metrics.loop_lag_seconds))
            log.info("synced, with %d nodes and %d pods", len(self.cache.nodes), len(self.cache.pods))
            await (self._follow(self._lease) if self._lease else self._lead(0))

    async def _load_solver_soon(self) -> None:
        await asyncio.sleep(SOLVER_AFTER)
        self._searcher.submit(_load_solver)

    async def _follow(self, lease: Lease) -> None:
        while True:
            self._standing_by = True
            number = await lease.acquired()
            async with asyncio.TaskGroup() as term:
                leading = term.create_task(self._take_over(number))
                await lease.lost(number)
                leading.cancel()
            log.warning("standing by: the Lease has passed on, or cannot be confirmed")

    async def _take_over(self, number: int) -> None:
        await self._fence_pods(number)
        await self._watches.list_grants_again()
        await self._lead(number)

    async def _fence_pods(self, number: int) -> None:
        await fence_pods(self._api, self._settings.scheduler_names, number, self._new_instance())

    async def _lead(self, number: int) -> None:
        await fence_claims(self._means.claim_writes, self.cache.devices.claims.values())
        if self._draining:
            return
        if self._lease:
            log.info("leading, in term %d", number)
        instance = self._new_instance()
        term = Term(number, self._means, replace(self._settings, instance=instance))
        usage = UsageLog(self._api, term.admission.queue.meter, self.metrics, instance, self._now)
        await usage.read_briefly()
        if self._draining:
            return
        self._term, self._usage_log, self._standing_by = term, usage, False
        reporters = [self._reports.run, self._queue_reports.run, *(one.run for one in self._pod_groups.values())]
        estimator = Estimator(term.admission, self._forecaster, self.metrics, self._now, term.stir)
        advisor = Advisor(term.admission, self._forecaster, self._now)
        views = GroupViews(self._api, term.admission, self.inquiries, advisor, self.metrics, self._now)
        reporters += advisor.run, views.run
        try:
            await term.run(map(kept_going, (usage.run, estimator.run, self._protection.run, *reporters)), usage.begin)
        finally:
            self._term, self._usage_log = self._between_terms, None

    def _new_instance(self) -> str:
        return self._settings.instance + secrets.token_hex(2)

    async def drain(self) -> None:
        self._draining = True
        await self._term.drain()
        if self._usage_log:
            await self._usage_log.close()

    def filter(self, pod: Pod, offered: Sequence[str]) -> Offer:
        offer = self._term.admission.verbs.filter(pod, offered, self._now())
        if (pod.plan and not offer.passed) or self._term.admission.has_effects:  # perhaps a veto
            self._term.stir()
        return offer

    def prioritize(self, pod: Pod, offered: Sequence[str]) -> list[int]:
        return self._term.admission.verbs.prioritize(pod, offered)

    def preempt(self, pod: Pod, victims: Mapping[str, Sequence[str]]) -> list[str]:
        return self._term.admission.verbs.preempt(pod, victims)

    async def bind(self, uid: str, node: str) -> str:
        return await self._term.bind(uid, node)

    def failed_on(self, metadata: Json, error: Exception) -> str:
        """A verb raised this for one pod. Returns what to tell kube-scheduler."""
        self._faults.of_object(POD, metadata, own_fault(error), error)
        return own_fault(error)

    def is_bound(self, uid: str) -> bool:
        return uid in self.cache.pods and bool(self.cache.pods[uid].node)

    async def scrape(self) -> bytes:
        """Thousands of series are written out on another thread."""

        def written(reports: list[QueueReport], now: float) -> bytes:
            set_by_queue(self.metrics, reports, now)
            return generate_latest(self.metrics.registry)

        self.refresh_gauges()
        reports = await self.inquiries.queue_reports_in_slices()
        return await asyncio.get_running_loop().run_in_executor(self._scraper, written, reports, self._now())

    def refresh_gauges(self) -> None:
        """All but those of each Queue."""
        metrics = self.metrics
        set_queue_gauges(metrics, self._term.admission, self.cache, self._now())
        for kind, seconds in self._watches.staleness().items():
            metrics.watch_staleness.labels(kind).set(seconds)
        metrics.leader.set(self.ready)
        metrics.nodes.set(len(self.cache.nodes))
        metrics.pods.set(len(self.cache.pods))
        metrics.reserved_pods.set(len(self.cache.reservations))

    def _storer(self, kind: Kind) -> Callable[[Any, Any], None]:
        def store(key: Any, value: Any) -> None:
            kind.store(self.cache, key, value)
            self._stored()

        return store

    def _store_pod(self, uid: str, pod: Pod | None) -> None:
        if pod and not pod.node and pod.pending and not pod.gates and pod.scheduler in self._settings.scheduler_names:
            self._pending.add(uid)
        else:
            self._pending.discard(uid)
        if self._term.running:
            old = self.cache.pods.get(uid)
            self._term.admission.set_pod(uid, pod, self._now())
            for reports in self._pod_groups.values():
                reports.pod_changed(old)
                reports.pod_changed(self.cache.pods.get(uid))
        else:
            self.cache.set_pod(uid, pod)
        self._stored()

    def _stored(self) -> None:
        while self.cache.workloads.faults:
            self._faults.of_owners(self.cache.workloads.faults.pop())
        if self._standing_by:
            self.cache.take_changes()  # nobody waits for them
            self.cache.take_remarked()
        self._term.stir()


def _load_solver() -> None:
    """Ahead of the first hard group, which should not wait for OR-Tools to load."""
    import extender.placement.solver.exact.model  # noqa: F401
