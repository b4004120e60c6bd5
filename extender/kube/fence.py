"""Shuts out the late writes of an earlier Muster, whether it was deposed or killed.

Its Bindings carry the pod's resourceVersion, so touching the pod makes them fail. The touch states the new term, so a
Muster that reads the pod again learns that it no longer leads.
"""

import asyncio
import logging
from itertools import count

from extender.kube.calls import CONFLICT, GONE, pause, pod_path
from extender.kube.client import Api, ApiError
from extender.model import names
from extender.model.pod import NO_TERM, Pod
from extender.readers.kinds import POD
from extender.readers.pods import read_pod

log = logging.getLogger(__name__)

REPLACED = 422  # the name belongs to a pod with another UID


async def fence(api: Api, scheduler_names: frozenset[str], term: int, instance: str) -> None:
    """Returns only when it is done. List again afterwards: a Binding may have landed just before."""
    touching = asyncio.Semaphore(32)

    async def touch(pod: Pod) -> None:
        patch = {"metadata": {"uid": pod.uid, "annotations": {names.TERM: f"{term}-{instance}"}}}
        try:
            async with touching:
                await api.patch(f"{pod_path(pod)}/status", patch)
        except ApiError as error:
            if error.status not in (GONE, CONFLICT, REPLACED):
                raise

    for attempt in count():
        try:
            for name in sorted(scheduler_names):
                unbound = await api.items(POD.path, {"fieldSelector": f"spec.nodeName=,spec.schedulerName={name}"})
                exposed = [pod for pod in map(read_pod, unbound) if _may_be_in_flight(pod)]
                for failure in filter(None, await asyncio.gather(*map(touch, exposed), return_exceptions=True)):
                    raise failure
            return
        except ApiError as error:
            log.warning("cannot fence an earlier Muster's writes yet: %s", error)
            await asyncio.sleep(pause(attempt, error))


def _may_be_in_flight(pod: Pod) -> bool:
    """A gated pod is steered before its gate is lifted."""
    return bool(pod.plan) or not (pod.at_rest or ((pod.gates or pod.group_gate) and pod.term == NO_TERM))
