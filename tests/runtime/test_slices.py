import asyncio
from types import SimpleNamespace

from extender.runtime import slices


async def test_others_get_a_turn_whenever_a_slice_of_time_is_used_up(monkeypatch):
    clock, order = SimpleNamespace(monotonic=lambda: 0.4 * slices.SLICE * len(order)), []
    monkeypatch.setattr(slices, "time", clock)
    turns = []
    async for item in slices.in_slices(range(7)):
        order.append(item)
        asyncio.get_running_loop().call_soon(lambda: turns.append(len(order)))
    assert (order, turns) == ([*range(7)], [3, 3, 3, 6, 6, 6])
