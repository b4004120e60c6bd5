"""The agent's life: measure, publish, wait."""

import asyncio
import logging
import random
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from extender.agent.gpus import NvidiaSmi, survey_from_file
from extender.agent.host import read_host
from extender.agent.publisher import Publisher
from extender.kube.connection import connect
from extender.model.errors import MusterError
from extender.model.readings import Host
from extender.model.words import plural
from extender.readers.nvidia_smi import Survey

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Instruments:
    gpus: NvidiaSmi | str | None  # the program, a file of its output, or no GPUs
    root: Path
    storage: Path
    _noted: tuple[str, ...] = ()

    async def measure(self) -> tuple[Host, Survey | None]:
        if isinstance(self.gpus, NvidiaSmi):
            survey: Survey | None = await self.gpus.survey()
        else:
            survey = None if self.gpus is None else survey_from_file(self.gpus)
        notes = survey.notes if survey else ()
        for note in (note for note in notes if note not in self._noted):
            log.warning("%s", note)
        self._noted = notes
        return read_host(self.root, self.storage), survey


async def run_agent(kubeconfig: Path | None, node: str, instruments: Instruments, interval: float | None) -> None:
    """Until a signal comes. Without an interval, one round, whose fault is raised."""
    async with connect(kubeconfig) as api:
        publisher = Publisher(api, node)
        if interval is None:
            await _round(node, instruments, publisher)
            return
        rounds = asyncio.create_task(_keep_current(node, instruments, publisher, interval))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, rounds.cancel)
        with suppress(asyncio.CancelledError):
            await rounds


async def _keep_current(node: str, instruments: Instruments, publisher: Publisher, interval: float) -> None:
    fault = ""
    while True:
        try:
            await _round(node, instruments, publisher)
            if fault:
                log.info("pool %s is current again", node)
            fault = ""
        except MusterError as error:
            if str(error) != fault:
                log.warning("%s; the last good pool stays in place", error)
            fault = str(error)
        await asyncio.sleep(interval * random.uniform(0.9, 1.1))  # or agents that started together call together


async def _round(node: str, instruments: Instruments, publisher: Publisher) -> None:
    host, survey = await instruments.measure()
    if await publisher.publish(host, survey):
        log.info("wrote pool %s, with %s", node, plural(len(survey.cards) if survey else 0, "card"))
