"""Evicts a preemptor's victims through the Eviction API, which has the last word on disruption budgets."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from extender.admission.effects import Evict, VictimOwner
from extender.kube.calls import CONFLICT, EVICTIONS_AT_ONCE, GONE, pod_path
from extender.kube.client import Api, ApiError
from extender.kube.events import Events, Involved, involved_pod
from extender.kube.eviction_records import API_VERSIONS, EvictionRecords
from extender.kube.retry import retried
from extender.model.pod import GroupKey, Pod
from extender.model.words import plural
from extender.telemetry.metrics import Metrics

TRIES = 5


class Evictions:
    def __init__(self, api: Api, events: Events, metrics: Metrics) -> None:
        self._api = api
        self._events = events
        self._metrics = metrics
        self._writing = asyncio.Semaphore(EVICTIONS_AT_ONCE)
        self.records = EvictionRecords(api, metrics, self._writing)

    async def evict(self, victims: Sequence[Pod], reason: str, message: str) -> dict[str, str]:
        """Why not, by the UID of each pod that stays."""
        order = Evict(GroupKey("", ""), tuple(victims), message, reason, lost={pod.uid: 0.0 for pod in victims})
        return (await self.carry_out(order))[0]

    async def carry_out(self, order: Evict) -> tuple[dict[str, str], set[str]]:
        """As `evict`, and the pods that were refused for their own sake.

        All are tried dry first, so that one refusal spares the rest. Then the decision is stored, and then acted on.
        """
        victims = order.victims
        refusals = {} if order.begun else await self._evict_each(victims, set(), dry=True)
        if not refusals and (failure := await self.records.write(victims, order.records)):
            await self.records.pardon([] if order.begun else _recorded(order, victims))
            return dict.fromkeys((pod.uid for pod in victims), failure), set()
        if refusals:
            return dict.fromkeys((pod.uid for pod in victims), min(refusals.values())), set(refusals)
        marked = await asyncio.gather(*(self.records.mark_owner(owner) for owner in order.owners))
        suspended = {uid for owner, done in zip(order.owners, marked, strict=True) if done for uid in owner.pods}
        in_doubt: set[str] = set()
        refusals = await self._evict_each([pod for pod in victims if pod.uid not in suspended], in_doubt)
        # It may have gone, so its group cannot be spared. Recorded pods are asked for again while they run.
        refusals = {uid: why for uid, why in refusals.items() if not (uid in in_doubt and uid in order.records)}
        gone = [pod for pod in victims if pod.uid not in refusals]
        broken = {pod.group_key for pod in gone if pod.uid in order.records and order.records[pod.uid].whole}
        spared = [pod for pod in victims if pod.uid in refusals and pod.group_key not in broken and not order.begun]
        await self.records.pardon(_recorded(order, spared))
        self._tell(order, gone, suspended)
        return refusals, set(refusals)

    def _tell(self, order: Evict, gone: Sequence[Pod], suspended: set[str]) -> None:
        for pod in (pod for pod in gone if pod.uid in order.lost):
            self._metrics.evictions.labels(order.kind).inc()
            self._metrics.work_lost.labels(order.kind).inc(order.lost[pod.uid])
            self._events.post(involved_pod(pod), order.kind, order.message)
        for owner in order.owners:
            if count := len(owner.pods.intersection(pod.uid for pod in gone)):
                ref, text = owner.ref, f"{order.message} {_what_next(owner, count, owner.pods <= suspended)}"
                about = Involved(ref.kind, ref.namespace, ref.name, owner.uid, API_VERSIONS.get(ref.kind, ""))
                self._events.post(about, order.kind, text)

    async def _evict_each(self, pods: Sequence[Pod], in_doubt: set[str], dry: bool = False) -> dict[str, str]:
        """`in_doubt` gains the pods for which a call failed in a way that leaves open whether it landed."""
        refusals = await asyncio.gather(*(self._evict(pod, in_doubt, dry) for pod in pods))
        return {pod.uid: refusal for pod, refusal in zip(pods, refusals, strict=True) if refusal}

    async def _evict(self, pod: Pod, in_doubt: set[str], dry: bool) -> str:
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": pod.name, "namespace": pod.namespace},
            "deleteOptions": {"preconditions": {"uid": pod.uid}, **({"dryRun": ["All"]} if dry else {})},
        }

        async def attempt() -> None:
            async with self._writing:
                self._metrics.api_writes.labels("eviction").inc()
                try:
                    await self._api.create(f"{pod_path(pod)}/eviction", eviction)
                except ApiError as error:
                    if error.may_have_landed:
                        in_doubt.add(pod.uid)
                    elif "DisruptionBudget" in error.causes:  # no budget holds a pod that is ending
                        in_doubt.discard(pod.uid)
                    if error.status != CONFLICT or (await self._api.get(pod_path(pod)))["metadata"]["uid"] == pod.uid:
                        raise  # unless another pod has its name by now

        try:
            await retried(attempt, _may_pass, TRIES)
        except ApiError as error:
            if error.status != GONE:
                return f"{pod.namespace}/{pod.name} cannot be evicted: {error}"
        return ""


def _recorded(order: Evict, pods: Sequence[Pod]) -> list[Pod]:
    return [replace(pod, eviction=order.records[pod.uid]) for pod in pods if pod.uid in order.records]


def _what_next(owner: VictimOwner, count: int, suspended: bool) -> str:
    pods = plural(count, "pod")
    if owner.winding_down:
        return f"It loses {pods} for good: a Job with no completions makes no more once one has succeeded."
    if suspended:
        return (
            f"Muster suspends this {owner.ref.kind} to stop its {pods}, and resumes it at once. No failure is counted, "
            "and activeDeadlineSeconds starts afresh. It keeps its place in the queue, "
            "and starts again when all of it fits."
        )
    if owner.whole:
        return f"It loses {pods}. Their replacements keep its place in the queue, and start together when they all fit."
    return f"It loses {pods}, and any others keep running. Replacements start when there is room."


def _may_pass(error: ApiError) -> bool:
    """A disruption budget answers 429 too, but asking again at once would not change its mind."""
    return (error.transient or error.status == CONFLICT) and "DisruptionBudget" not in error.causes
