"""Muster's writes: marks on pending pods, Bindings, Events, and the status of pools."""

import asyncio
import logging
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from extender.admission.effects import Announce, Mark
from extender.exports.allocation import binding_annotations
from extender.exports.holds import hold_annotations
from extender.kube.client import JSON_PATCH, STRATEGIC_PATCH, Api, ApiError
from extender.model import names
from extender.model.json import Json
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.readers.kinds import POOL
from extender.readers.pods import read_pod
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

GONE, CONFLICT, UNAUTHORIZED = 404, 409, 401
REFUSALS_BEFORE_GIVING_UP = 3
EVENT_TRIES = 4
WAITING, COLLISION = "GroupWaiting", "CardCollision"
LONGEST_PAUSE = 2.0


class Writes:
    def __init__(self, api: Api, metrics: Metrics) -> None:
        self._api = api
        self._metrics = metrics
        # Together below the client's 100 connections, and apart so that Events never hold up Bindings.
        self._binding, self._marking, self._announcing, self._reporting = map(asyncio.Semaphore, (40, 32, 4, 4))

    async def mark(self, mark: Mark) -> None:
        """One try. Admission sees from the watch whether it has to be repeated."""
        pod = mark.pod
        annotations = {names.PLAN: mark.plan or None} | ({names.WAKE: mark.wake} if mark.wake else {})
        metadata: Json = {"uid": pod.uid, "annotations": annotations}
        status: Json = {"nominatedNodeName": mark.nominated or None}
        if mark.reason:
            metadata["resourceVersion"] = pod.version  # it must not land on a pod that has been bound since
            status["conditions"] = [
                {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": mark.reason}
            ]
        path, patch = f"{pod_path(pod)}/status", {"metadata": metadata, "status": status}
        if mark.lift_gate:
            gates = [{"name": names.GROUP, "$patch": "delete"}]
            path, patch = pod_path(pod), {"metadata": metadata, "spec": {"schedulingGates": gates}}
        try:
            async with self._marking:
                self._metrics.api_writes.labels("gate" if mark.lift_gate else "status").inc()
                await self._api.patch(path, patch, STRATEGIC_PATCH)
        except ApiError as error:
            if error.status not in (GONE, CONFLICT):
                log.warning("cannot update pod %s/%s: %s", pod.namespace, pod.name, error)
                await asyncio.sleep(error.retry_after)

    async def announce(self, announce: Announce) -> None:
        await self.event(announce.pod, announce.kind, announce.reason)

    async def event(self, pod: Pod, reason: str, message: str) -> None:
        """One for each pod and reason."""
        suffix = pod.uid[:13] if reason == WAITING else f"{reason.lower()}-{pod.uid[:8]}"
        involved = {"kind": "Pod", "namespace": pod.namespace, "name": pod.name, "uid": pod.uid}
        async with self._announcing:
            for attempt in range(EVENT_TRIES):
                try:
                    await self._set_event(involved, suffix, reason, message)
                    return
                except ApiError as error:
                    if not error.transient or attempt == EVENT_TRIES - 1:
                        log.warning("cannot record an Event for %s/%s: %s", pod.namespace, pod.name, error)
                        return
                    await asyncio.sleep(pause(attempt, error))

    async def warn_of_collision(self, node: str, message: str) -> bool:
        """One try. Whether that was enough."""
        involved = {
            "kind": "Node",
            "name": node,
            "uid": node,
        }  # as the kubelet does, and as `kubectl describe` seeks it
        try:
            await self._set_event(involved, "collision", COLLISION, message)
        except ApiError as error:
            log.warning("cannot record an Event for node %s: %s", node, error)
            return False
        return True

    async def set_pool_status(self, name: str, version: str, status: Json) -> str | None:
        """One try, on that version of the pool. Its version now, empty if another write came first, or None."""
        patch: list[Json] = [
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "add", "path": "/status", "value": status},
        ]
        try:
            async with self._reporting:
                self._metrics.api_writes.labels("pool").inc()
                pool = await self._api.patch(f"{POOL.path}/{name}/status", patch, JSON_PATCH)
        except ApiError as error:
            if error.status in (GONE, CONFLICT):
                return ""
            log.warning("cannot update the status of pool %s: %s", name, error)
            return None
        return str(pool["metadata"]["resourceVersion"])

    async def bind(self, tenant: Tenant, term: int) -> str:
        """Why the pod is not bound there, or nothing if it is.

        It rolls forward until the outcome is certain: a write that timed out may have landed, and its room must stay
        reserved until that is known. The Binding carries the pod's version, which lets a later Muster fence it.
        """
        pod, refusals = tenant.pod, 0
        for attempt in count():
            if tenant.pod.term > term:
                return "another Muster has taken over"
            try:
                async with self._binding:
                    if tenant.pod.at_rest:
                        tenant = replace(tenant, pod=await self._rouse(tenant.pod, term))
                    self._metrics.api_writes.labels("binding").inc()
                    await self._api.create(f"{pod_path(pod)}/binding", _binding(tenant))
                return ""
            except ApiError as error:
                failure = error
            if not failure.transient and failure.status != UNAUTHORIZED:
                try:
                    settled = await self._settled(tenant)
                except ApiError as error:
                    failure = error
                else:
                    if isinstance(settled, str):
                        return settled
                    outdated = failure.status == CONFLICT and settled.version != tenant.pod.version
                    tenant = replace(tenant, pod=tenant.pod.with_marks_of(settled))
                    if outdated:
                        continue
                    refusals += 1
                    if refusals >= REFUSALS_BEFORE_GIVING_UP:
                        return f"the API server refused to bind {pod.name}: {failure}"
            log.warning("cannot bind %s/%s yet: %s", pod.namespace, pod.name, failure)
            await asyncio.sleep(pause(attempt, failure))
        raise AssertionError("count() does not end")

    async def _rouse(self, pod: Pod, term: int) -> Pod:
        """A later Muster's fence leaves pods at rest alone, since there may be thousands."""
        metadata = {"uid": pod.uid, "resourceVersion": pod.version, "annotations": {names.TERM: str(term)}}
        self._metrics.api_writes.labels("status").inc()
        return pod.with_marks_of(read_pod(await self._api.patch(f"{pod_path(pod)}/status", {"metadata": metadata})))

    async def _settled(self, tenant: Tenant) -> str | Pod:
        """As `bind` answers, or the pod while it can still be bound."""
        pod = tenant.pod
        try:
            stored = await self._api.get(pod_path(pod))
        except ApiError as error:
            if error.status != GONE:
                raise
            return f"{pod.name} was deleted"
        node = stored["spec"].get("nodeName")
        if stored["metadata"]["uid"] != pod.uid or (stored["metadata"].get("deletionTimestamp") and not node):
            return f"{pod.name} was deleted"
        if node:
            return "" if node == tenant.node else f"{pod.name} is already bound to {node}"
        return read_pod(stored)

    async def _set_event(self, involved: Json, suffix: str, reason: str, message: str) -> None:
        """Its name follows from the object, so a new cause or a restart rewrites the one Event."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        path = f"/api/v1/namespaces/{involved.get('namespace', 'default')}/events"
        name = f"{involved['name'][:200].rstrip('.-')}.muster-{suffix}"
        event = {
            "metadata": {"name": name},
            "involvedObject": {"apiVersion": "v1", **involved},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "source": {"component": "muster"},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        self._metrics.api_writes.labels("event").inc()
        try:
            await self._api.create(path, event)
        except ApiError as error:
            if error.status != CONFLICT:
                raise
            await self._api.patch(f"{path}/{name}", {"message": message, "lastTimestamp": now})


def pod_path(pod: Pod) -> str:
    return f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"


def pause(attempt: int, error: ApiError) -> float:
    return max(error.retry_after, min(0.05 * 2.0 ** min(attempt, 10), LONGEST_PAUSE))


def _binding(tenant: Tenant) -> Json:
    annotations = binding_annotations(tenant) | hold_annotations(tenant)
    return {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {
            "name": tenant.pod.name,
            "uid": tenant.pod.uid,
            "resourceVersion": tenant.pod.version,
            "annotations": annotations,
        },
        "target": {"kind": "Node", "name": tenant.node},
    }
