"""Picks into grants, and the check that grants can still be made."""

from collections.abc import Iterable
from dataclasses import replace

from extender.model.device import Grant, is_gpu_driver
from extender.model.frozen import NO_AMOUNTS
from extender.placement.devices.criteria import is_whole_card
from extender.placement.devices.picker import Picker
from extender.placement.devices.stock import Stock
from extender.placement.devices.wants import Pick, Wants


def make_grants(stock: Stock, wants: Wants, picks: Iterable[Pick]) -> tuple[Grant, ...]:
    grants = [_named(stock, grant) for grant in wants.held]
    for pick in picks:
        want, unit = wants.wants[pick.want], stock.units[pick.unit]
        admin = want.options[pick.option].ask.admin
        grant = Grant(
            want.name,
            stock.shelves.pool_of[pick.unit].key,
            unit.names.values[pick.device],
            pick.amounts,
            admin,
            want.shared,
            NO_AMOUNTS if admin else unit.consumed_by(pick.device),
        )
        grants.append(_named(stock, grant))
    return tuple(grants)


def _named(stock: Stock, grant: Grant) -> Grant:
    """For NVIDIA_VISIBLE_DEVICES. A partition's index would be its card's, and would show the pod all of that."""
    place = stock.snapshot.catalog.locate(grant)
    if not place or not is_gpu_driver(grant.pool.driver):
        return grant
    unit, device = stock.units[place[0]], place[1]
    name = unit.attribute(device, "uuid")
    if name is None and is_whole_card(stock.shelves.pool_of[place[0]], unit, device):
        name = unit.attribute(device, "index")
    return grant if name is None else replace(grant, visible=str(name))


class Recheck:
    """Takes a plan's grants from a later stock, one member after another."""

    def __init__(self, stock: Stock, plugin_nodes: set[int]) -> None:
        self._stock = stock.fresh()
        self._plugin_nodes = plugin_nodes
        self._shared: dict[Grant, Pick] = {}

    def allows(self, wants: Wants, node: int, grants: tuple[Grant, ...]) -> bool:
        if not set(wants.held) <= set(grants):
            return False
        fresh = [grant for grant in grants if grant not in wants.held]
        picks = []
        for index, want in enumerate(wants.wants):
            own = [grant for grant in fresh if grant.claim == want.name]
            taken = (self._take(wants, index, option, node, own) for option in range(len(want.options)))
            picks += next(filter(None, taken), [])
        complete = len(picks) == len(fresh) and len({pick.want for pick in picks}) == len(wants.wants)
        return complete and Picker(self._stock, wants, node, False).adopt(picks)

    def _take(self, wants: Wants, want: int, index: int, node: int, grants: list[Grant]) -> list[Pick]:
        """All of the grants under this option, or none."""
        stock, option = self._stock, wants.wants[want].options[index]
        if grants and all(grant in self._shared for grant in grants):
            return [self._shared[grant]._replace(want=want) for grant in grants]
        if not (option.ask.every or option.ask.count <= len(grants) <= option.ask.max_count):
            return []
        usable = dict(stock.site(node) if option.ask.admin else stock.open_site(node, node in self._plugin_nodes))
        picks: list[Pick] = []
        for grant in grants:
            unit, device = stock.snapshot.catalog.locate(grant) or (-1, -1)
            openings = stock.openings(unit, option) if unit in usable else []
            if grant.admin != option.ask.admin or (device, grant.amounts) not in [opening[1:] for opening in openings]:
                break
            picks.append(Pick(want, index, unit, device, grant.amounts))
            if not grant.admin:
                stock.take(picks[-1])
        if len(picks) == len(grants) and Picker(stock, wants, node, False).adopt(picks):
            self._shared.update((grant, pick) for grant, pick in zip(grants, picks, strict=True) if grant.id)
            return picks
        for pick in [] if option.ask.admin else picks:
            stock.give_back(pick)
        return []
