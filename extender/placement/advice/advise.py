"""The front door of `explain`."""

from collections.abc import Collection
from dataclasses import replace

from extender.cache.mix import NO_MIX
from extender.cache.snapshot import Snapshot
from extender.model.advice import Advice
from extender.model.placement import Request
from extender.model.pod import GroupKey
from extender.placement.advice import changes, shortfall
from extender.placement.advice.near_miss import near_misses
from extender.placement.advice.trials import Trials


def advise(snapshot: Snapshot, request: Request, kept_for: Collection[GroupKey], trials: Trials) -> Advice:
    snapshot = replace(snapshot, mix=NO_MIX)  # packing chooses among fits, and never decides whether there is one
    if trials.any_fit(snapshot, request):
        return Advice(fits_now=True)
    rooms = shortfall.Rooms(snapshot, request)
    holdings = shortfall.holdings(snapshot, rooms, kept_for)
    found = (
        *changes.fewer_members(snapshot, request, trials),
        *changes.wider_topology(snapshot, request, trials),
        *changes.more_nodes(snapshot, request, rooms, trials),
        *changes.groups_finish(snapshot, request, holdings, trials),  # last, since it can use any amount of time
    )
    return Advice(
        members=tuple(shortfall.member_shortfalls(rooms)),
        resources=tuple(shortfall.resource_shortfalls(rooms)),
        holdings=tuple(holdings),
        near_misses=tuple(near_misses(snapshot.catalog, rooms.problem, even_if_some_match=rooms.empty.refuse)),
        changes=found,
        cut_short=trials.cut_short,
    )
