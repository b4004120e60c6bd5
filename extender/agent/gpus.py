"""Asks nvidia-smi, or reads what it printed."""

import asyncio
import os
import signal
from contextlib import suppress
from dataclasses import replace

from extender.model.errors import InputError
from extender.readers.files import read_text
from extender.readers.nvidia_smi import Survey, listed_cards, read_listing, read_survey

_NO_CARDS = "No devices were found"
_CARD_LOST = "Unable to determine the device handle"
_TIME_TO_DIE = 1.0


def survey_from_file(path: str) -> Survey:
    try:
        text = read_text(path)
        return Survey(notes=(_NO_CARDS,)) if text.strip() == _NO_CARDS else read_survey(text)
    except InputError as error:
        raise InputError(f"{'standard input' if path == '-' else path}: {error}") from error


class NvidiaSmi:
    def __init__(self, program: str, timeout: float) -> None:
        self._program = program
        self._timeout = timeout
        self._last: asyncio.subprocess.Process | None = None

    async def survey(self) -> Survey:
        try:
            survey = await self._query()
            if any(card.instances for card in survey.cards):
                return replace(survey, listed=read_listing((await self._run("-L"))[1]))
            return survey
        except InputError as error:
            raise InputError(f"{self._program}: {error}") from error

    async def _query(self) -> Survey:
        status, output, said = await self._run("-q", "-x")
        if "<gpu " not in output and _NO_CARDS in said:
            return Survey(notes=(_NO_CARDS,))
        if "</nvidia_smi_log>" not in output and _CARD_LOST in said:
            # A card that has fallen off the bus fails the whole query, so the others are asked by name.
            loss = next(line.strip() for line in said.splitlines() if _CARD_LOST in line)
            _, listing, said = await self._run("-L")
            if survivors := listed_cards(listing):
                survey = read_survey((await self._run("-q", "-x", "-i", ",".join(survivors)))[1])
                cards = tuple(replace(card, index=None) for card in survey.cards)
                return replace(survey, cards=cards, notes=(loss,))
            if _CARD_LOST in said or _NO_CARDS in said:
                return Survey(notes=(loss,))
        if status and "</nvidia_smi_log>" not in output:
            raise InputError(f"ended with status {status}: {' '.join(said.split())[:200] or 'it printed nothing'}")
        return read_survey(output)

    async def _run(self, *arguments: str) -> tuple[int | None, str, str]:
        """Its status, its standard output, and all that it said."""
        if self._last and self._last.returncode is None:  # stuck in the driver, where no signal reaches it
            raise InputError("its last run still hangs, so no other is started")
        pipe = asyncio.subprocess.PIPE
        try:
            process = self._last = await asyncio.create_subprocess_exec(
                self._program, *arguments, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe, process_group=0
            )
        except FileNotFoundError as error:
            raise InputError("not found; name it with --nvidia-smi, or use --from-file or --no-gpus") from error
        except OSError as error:
            raise InputError(f"cannot be run: {error.strerror or error}") from error
        try:
            output, errors = await asyncio.wait_for(process.communicate(), self._timeout)
        except TimeoutError as error:
            await _kill(process)
            raise InputError(f"gave no answer within {self._timeout:g}s") from error
        except asyncio.CancelledError:
            await _kill(process)
            raise
        return process.returncode, output.decode(errors="replace"), (errors + b"\n" + output).decode(errors="replace")


async def _kill(process: asyncio.subprocess.Process) -> None:
    """With its children, since it may be a wrapper script."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), _TIME_TO_DIE)
