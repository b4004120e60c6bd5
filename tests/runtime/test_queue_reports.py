"""How often the Queues' statuses are written."""

import asyncio
from types import SimpleNamespace

from extender.runtime import queue_reports
from extender.runtime.inquiries import Inquiries
from tests.admission.simulation import Simulation
from tests.makers import node
from tests.queues import jobs, queue


async def test_new_queues_are_written_at_once_and_figures_take_turns(monkeypatch):
    names, rounds = [f"q{index}" for index in range(25)], [[]]
    sim = Simulation(node("n", gpus=100), [queue(name) for name in names])

    async def write(metadata, status):
        rounds[-1].append(metadata["name"])
        reports.put({"metadata": metadata, "status": status})
        return True

    async def pause(_):
        if len(rounds) == 4:
            running.cancel()
        sim.add([jobs(name, 1, first=len(rounds), on="n") for name in names])
        rounds.append([])
        await asyncio.sleep(0)

    monkeypatch.setattr(queue_reports, "asyncio", SimpleNamespace(**vars(asyncio) | {"sleep": pause}))
    monkeypatch.setattr(queue_reports, "PAUSE", 0)
    feed, writes = SimpleNamespace(put=lambda item: None), SimpleNamespace(set_queue_status=write)
    reports = queue_reports.QueueReports(
        feed, writes, Inquiries(lambda: sim.admission, (), float).queue_reports_in_slices
    )
    for name in names:
        reports.put({"metadata": {"name": name, "uid": name, "generation": 1}})
    running = asyncio.create_task(reports.run())
    await asyncio.wait([running])
    assert [len(written) for written in rounds[:4]] == [25, 10, 10, 10]
    assert set().union(*rounds[1:4]) == set(names)
