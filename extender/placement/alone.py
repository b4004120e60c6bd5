"""The search for one pod of a trace, which has requests, node selectors and at most one claim on any card.

It ranks nodes and cards with the scores that the full search uses, and gives the same answer. It leaves out the survey
of every device, which such a pod does not need and which would take most of the time.
"""

import numpy as np

from extender.cache.snapshot import Snapshot
from extender.model.device import ONE, Grant
from extender.model.placement import Member, Request, Tenant
from extender.model.pod import Pod
from extender.model.usage import Usage, can_take
from extender.placement.budget import Budget
from extender.placement.devices.portions import portion
from extender.placement.fragmentation.holes import FIRST_SHARED_ROW, WHOLE_ROW
from extender.placement.fragmentation.losses import NO_ROOM
from extender.placement.fragmentation.packer import Packer
from extender.placement.packing import ACCELERATOR_WEIGHT, hole_sizes
from extender.placement.search import search


def place_alone(snapshot: Snapshot, pod: Pod) -> Tenant | None:
    packer, demand = Packer(snapshot), pod.demand
    need = packer.need(demand)
    if demand.claims and not need.bite.count:
        return _search_in_full(snapshot, pod)
    if not demand.requests.keys() <= snapshot.free.keys():
        return None
    holes = packer.holes(need, snapshot.free)
    losses = packer.losses(need, holes)
    roomy = packer.appraiser.bites.suited(demand.node_rules)
    for resource, amount in demand.requests.items():
        roomy = roomy & (snapshot.free[resource] >= amount)
    loss = np.where(roomy, losses.loss, NO_ROOM)
    if (least := loss.min(initial=NO_ROOM)) == NO_ROOM:
        return None
    equals = (loss == least).nonzero()[0]
    node = int(equals[0])
    if len(equals) > 1:
        sizes = hole_sizes(snapshot.nodes, demand.requests, snapshot.free)
        if demand.claims:
            cards = holes[WHOLE_ROW] + holes[FIRST_SHARED_ROW:].sum(axis=0, dtype=np.float64) / ONE
            sizes += ACCELERATOR_WEIGHT / packer.deck.sizes.max() * cards
        node = int(equals[sizes[equals].round(9).argmin()])
    grants = _grants(snapshot, packer, pod, node, int(losses.card[node])) if demand.claims else ()
    return _search_in_full(snapshot, pod) if grants is None else Tenant(pod, snapshot.nodes.names[node], grants)


def _grants(snapshot: Snapshot, packer: Packer, pod: Pod, node: int, left: int) -> tuple[Grant, ...] | None:
    """Scores are rounded, so the ledger has the last word."""
    [claim] = pod.demand.claims
    ask, shelves, usage_of = claim.asks[0], snapshot.catalog.shelves, packer.deck.usage_under(snapshot.ledger)
    grants = []
    for index, device in packer.cards_with(left, node, usage_of)[: ask.count]:
        unit = shelves.units[index]
        amounts = portion(ask, unit.frame.devices[device])
        if amounts is not False and can_take(
            unit.frame, usage_of(index) or Usage(unit.frame.counters), device, amounts
        ):
            grants.append(Grant(claim.name, shelves.pool_of[index].key, unit.names.values[device], amounts))
    return tuple(grants) if len(grants) == ask.count else None


def _search_in_full(snapshot: Snapshot, pod: Pod) -> Tenant | None:
    return next(iter(search(snapshot, Request((Member(pod),), 1), Budget()).tenants), None)
