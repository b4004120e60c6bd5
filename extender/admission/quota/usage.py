"""Counts GPU-seconds as pods run, and keeps each queue's decayed average for the fair order."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from extender.cache.cluster import Cache
from extender.cache.quota.charges import is_cards, uses_devices
from extender.model.device import ONE, Grant
from extender.model.placement import Tenant
from extender.model.pod import Pod
from extender.model.queue import GPU, Account, UsageRow

Usage = dict[UsageRow, float]  # GPU-seconds
_Key = tuple[Account, str]  # with a model


class _Held(NamedTuple):
    since: float
    cards: tuple[tuple[_Key, int], ...]


@dataclass(slots=True)
class _Rate:
    cards: int  # in thousandths
    since: float


class UsageMeter:
    def __init__(self, cache: Cache, half_life: float) -> None:
        self.past: dict[str, float] = {}  # by queue: thousandths of a card
        self._cache = cache
        self._decay = math.log(2) / half_life if half_life else 0.0
        self._held: dict[str | Grant, _Held] = {}  # by pod UID, and by the grants that pods share
        self._shared: dict[str, tuple[Grant, ...]] = {}
        self._holders: dict[Grant, int] = {}
        self._rates: dict[_Key, _Rate] = {}
        self._uncollected: defaultdict[_Key, float] = defaultdict(float)
        self._untaken: defaultdict[UsageRow, float] = defaultdict(float)
        self._past_at: float | None = None

    def observe(self, uid: str, pod: Pod | None, now: float) -> None:
        if uid in self._held:
            if not (pod and pod.occupies):
                self._ended(uid, now)
        elif pod and uses_devices(pod.demand, pod.grants) and pod.occupies:
            tenant = Tenant(pod, pod.node, pod.grants or ())
            self._begin(uid, pod, self._cache.charges.own(tenant), now)
            shared = self._cache.charges.shared(tenant)
            self._shared[uid] = tuple(shared)
            for grant, charge in shared.items():
                self._holders[grant] = self._holders.get(grant, 0) + 1
                if grant not in self._held:
                    self._begin(grant, pod, charge, now)

    def collect(self, now: float) -> None:
        for key in list(self._rates):
            self._shift(key, 0, now)
        used, self._uncollected = self._by_queue(self._uncollected), defaultdict(float)
        began, self._past_at = now if self._past_at is None else self._past_at, now
        faded = ((queue, cards * math.exp(self._decay * (began - now))) for queue, cards in self.past.items())
        self.past = {queue: cards for queue, cards in faded if cards > 1e-9}
        self.remember(used, began, now)
        for row, seconds in used.items():
            self._untaken[row] += seconds

    def resume(self, past: Mapping[str, float], now: float) -> None:
        """From another meter's `past`."""
        self.past, self._past_at = dict(past), now

    def take(self, now: float) -> Usage:
        """What has been used since the last call."""
        self.collect(now)
        taken, self._untaken = self._untaken, defaultdict(float)
        return taken

    def remember(self, usage: Mapping[UsageRow, float], start: float, end: float) -> None:
        """Count it toward the order, as if it were spread evenly over that time."""
        age, span = max((self._past_at or end) - end, 0.0), self._decay * (end - start)
        weight = self._decay * math.exp(-self._decay * age) * (-math.expm1(-span) / span if span > 0 else 1.0)
        for row, seconds in usage.items():
            for queue in self._cache.queue_tree.chain(row.queue) if weight else ():
                self.past[queue] = self.past.get(queue, 0.0) + ONE * seconds * weight

    def unmetered(self, start: float, end: float) -> Usage:
        """What the pods that run now had used between these times, while no Muster was counting."""
        used: defaultdict[_Key, float] = defaultdict(float)
        for held in self._held.values():
            for key, cards in held.cards:
                used[key] += cards / ONE * max(end - max(start, held.since), 0.0)
        return self._by_queue(used)

    def _by_queue(self, used: Mapping[_Key, float]) -> Usage:
        usage: defaultdict[UsageRow, float] = defaultdict(float)
        for (account, model), seconds in used.items():
            if seconds:
                usage[UsageRow(self._cache.queue_tree.home(account).queue, account.namespace, model)] += seconds
        return usage

    def _begin(self, holder: str | Grant, pod: Pod, charge: Mapping[str, int], now: float) -> None:
        cards = tuple(((pod.account, model), amount) for model, amount in _by_model(charge))
        self._held[holder] = _Held(pod.bound_at or pod.created, cards)
        for key, amount in cards:
            self._shift(key, amount, now)

    def _ended(self, uid: str, now: float) -> None:
        ended: list[str | Grant] = [uid]
        for grant in self._shared.pop(uid):
            self._holders[grant] -= 1
            if not self._holders[grant]:
                del self._holders[grant]
                ended.append(grant)
        for key, amount in (one for holder in ended for one in self._held.pop(holder).cards):
            self._shift(key, -amount, now)

    def _shift(self, key: _Key, cards: int, now: float) -> None:
        rate = self._rates.setdefault(key, _Rate(0, now))
        self._uncollected[key] += rate.cards / ONE * (now - rate.since)
        rate.cards, rate.since = rate.cards + cards, now
        if not rate.cards:
            del self._rates[key]


def _by_model(charge: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    models = {name.partition("/")[2]: amount for name, amount in charge.items() if is_cards(name) and name != GPU}
    yield from models.items()
    if unnamed := charge.get(GPU, 0) - sum(models.values()):
        yield "", unnamed
