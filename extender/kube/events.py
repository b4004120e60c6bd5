"""Events on pods and nodes."""

import asyncio
import logging
from datetime import UTC, datetime

from extender.admission.effects import Announce
from extender.kube.calls import CONFLICT, EVENTS_AT_ONCE, pause
from extender.kube.client import Api, ApiError
from extender.model.json import Json
from extender.model.pod import Pod
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

EVENT_TRIES = 4
WAITING, COLLISION = "GroupWaiting", "CardCollision"


class Events:
    def __init__(self, api: Api, metrics: Metrics) -> None:
        self._api = api
        self._metrics = metrics
        self._announcing = asyncio.Semaphore(EVENTS_AT_ONCE)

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
