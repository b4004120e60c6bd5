"""Nodes that devices rule out for a shape, whatever is free there."""

from collections.abc import Iterator

from extender.cache.nodes import Mask
from extender.cache.snapshot import Snapshot
from extender.model import names
from extender.model.device import Grant, is_gpu_driver, is_gpu_resource
from extender.model.pod import Demand
from extender.placement.devices.criteria import MIG_PROFILE, Criteria, Judge, is_whole_card
from extender.placement.devices.hints import selector_hint
from extender.selectors.flat import compile_flat

_MIG_RESOURCE = "nvidia.com/mig-"


def uses_plugin(demand: Demand) -> bool:
    return any(map(is_gpu_resource, demand.requests))


def plugin_exclusions(snapshot: Snapshot, demand: Demand) -> Iterator[tuple[Mask, str]]:
    """For a pod that gets its cards from the device plugin."""
    if snapshot.ledger.cards or snapshot.unreadable:
        yield snapshot.nodes.named([*snapshot.ledger.cards, *snapshot.unreadable]), "hand{s} out cards through claims"
    if demand.gpu_selector:
        judge, criteria = Judge(), Criteria(selectors=(compile_flat(demand.gpu_selector),))
        known, suited = _judge_cards(snapshot, demand, criteria, judge)
        yield ~known, f"lack{{s}} a description of its GPUs, which {names.GPU_SELECTOR} needs"
        yield ~suited, f"fail{{s}} {names.GPU_SELECTOR}{selector_hint(snapshot.catalog, criteria, judge)}"


def held_exclusions(snapshot: Snapshot, held: tuple[Grant, ...]) -> Iterator[tuple[Mask, str]]:
    nodes = snapshot.nodes
    for grant in held:
        place = snapshot.catalog.locate(grant)
        holders = (tenant.node for tenant in snapshot.neighbours if grant in tenant.grants)
        reach = snapshot.catalog.reach(*place) if place else nodes.named(holders)
        yield ~reach, f"cannot reach {grant.device}, which claim {grant.claim} holds"


def _judge_cards(snapshot: Snapshot, demand: Demand, criteria: Criteria, judge: Judge) -> tuple[Mask, Mask]:
    """The plugin may pick any card, so all must pass. A pod that asks for a MIG profile is judged by those slices."""
    shelves, read = snapshot.catalog.shelves, criteria.attributes()
    kinds = snapshot.catalog.sorting(None if read is None else read | {MIG_PROFILE})
    profiles = {r.removeprefix(_MIG_RESOURCE) for r in demand.requests if r.startswith(_MIG_RESOURCE)}
    verdicts: dict[int, set[tuple[bool, bool]]] = {}  # by kind: is it the sort of device asked for, and does it pass
    for kind in set(kinds):
        unit, pool = shelves.units[kind], shelves.pool_of[kind]
        verdicts[kind] = {
            (
                unit.attribute(device, MIG_PROFILE) in profiles if profiles else is_whole_card(pool, unit, device),
                judge.qualifies(criteria, pool, unit, device),
            )
            for device in range(len(unit.frame.devices) if is_gpu_driver(pool.key.driver) else 0)
        }
    known, suited = ~snapshot.nodes.everywhere(), snapshot.nodes.everywhere()
    for node, units in shelves.local.items():
        found = set().union(*(verdicts[kinds[unit]] for unit in units))
        asked_for = {passes for right_sort, passes in found if right_sort} or {passes for _, passes in found}
        known[node], suited[node] = bool(found), all(asked_for)
    return known, suited
