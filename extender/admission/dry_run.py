"""Where the pending pods would go: the queue and the search of `serve`, without a kube-scheduler to steer."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from extender.admission.group import Group
from extender.admission.holds import Holds
from extender.admission.queue import Queue
from extender.admission.roster import Roster
from extender.admission.settings import DEFAULT_LEVELS
from extender.cache.cluster import Cache
from extender.model.money import Money
from extender.model.placement import Tenant, Verdict
from extender.model.pod import GroupKey
from extender.placement.prices import prices_of


@dataclass(frozen=True, slots=True)
class Decision:
    group: GroupKey
    verdict: Verdict
    reason: str
    tenants: tuple[Tenant, ...]
    unplaced: tuple[str, ...]  # pod names
    cost: tuple[Money, ...] = ()  # an hour, for each currency
    unjudged: tuple[str, ...] | None = None  # of an intent: the fields that had no say
    stand_ins: tuple[Tenant, ...] = ()  # where room would be held for expected members


class Rehearsal(NamedTuple):
    decisions: list[Decision]
    groups: list[Group]  # those that only run, too
    queue: Queue


def dry_run(
    cache: Cache, search_budget: float, levels: tuple[str, ...] = DEFAULT_LEVELS, now: float = 0.0
) -> list[Decision]:
    """In the queue's order. The cache is left with the placements reserved."""
    return rehearse(cache, search_budget, levels, now).decisions


def rehearse(cache: Cache, search_budget: float, levels: tuple[str, ...], now: float) -> Rehearsal:
    groups: dict[GroupKey, Group] = {}
    for pod in cache.pods.values():
        if pod.pending or pod.marking.group:
            key = pod.group_key
            groups.setdefault(key, Group(Roster(key), len(groups))).roster.put(pod.uid, pod)
    queue = Queue(cache, search_budget, levels)
    placed: dict[Group, list[Tenant]] = {}
    holds = Holds(cache)
    for group in groups.values():
        holds.review(group.key, group.roster.members.values(), now)
        if any(pod.pending for pod in group.roster.members.values()):
            placed[group] = []
            _review(group, queue)
    remarks: dict[Group, str] = {}
    order = sorted(placed, key=lambda group: group.rank)
    cache.take_changes()
    while first := queue.first():
        job = queue.start(first)
        result = job.run()
        queue.kept.keep(first, result.kept)
        first.outcome = replace(result.outcome, reason=result.outcome.reason + holds.mismatch(job.request.pods))
        for tenant in result.outcome.tenants:
            cache.reserve(tenant)
            if not tenant.pod.stands_in:
                seat = cache.seats.get(tenant.pod.uid, "")
                first.roster.put(tenant.pod.uid, replace(tenant.pod, node=tenant.node, seat=seat))
            placed[first].append(tenant)
        if result.outcome.tenants:
            holds.review(first.key, first.roster.members.values(), now)
            _review(first, queue)
            remarks[first] = result.outcome.reason
        for helped in queue.helped_by(cache.take_changes()):
            queue.due.add(helped)
    decisions = [_decision(group, placed[group], remarks.get(group, ""), cache) for group in order]
    return Rehearsal(decisions, list(groups.values()), queue)


def _review(group: Group, queue: Queue) -> None:
    queue.remove(group)
    group.standing = group.roster.standing()
    group.outcome = group.standing.held
    if group.standing.pending and not group.standing.held:
        queue.due.add(group)


def _decision(group: Group, tenants: list[Tenant], remark: str, cache: Cache) -> Decision:
    unplaced = tuple(pod.name for pod in group.roster.members.values() if pod.pending)
    started_now = tenants and not group.standing.missing
    verdict = Verdict.PLACED if started_now or group.outcome is None else group.outcome.verdict
    reason = group.wording(group.outcome.reason) if group.outcome else remark and f"{group.roster.subject} {remark}"
    members, stand_ins = (tuple(t for t in tenants if t.pod.stands_in is flag) for flag in (False, True))
    ordered = tuple(sorted(members, key=lambda tenant: (len(tenant.pod.name), tenant.pod.name)))
    cost = prices_of(cache.devices.catalog(cache.table)).cost(tenants)
    return Decision(group.key, verdict, reason, ordered, unplaced, tuple(cost), stand_ins=stand_ins)
