"""Run `muster` as a user would, and find what it leaves behind."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

import psutil

from tests.e2e.harness.waiting import until

PATIENCE = 180


class Command:
    def __init__(self, process, scratch):
        self.process = process
        self._scratch = scratch

    async def read_until(self, text):
        return (await asyncio.wait_for(self.process.stdout.readuntil(text.encode()), PATIENCE)).decode()

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)  # a terminal signals the whole foreground group

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    async def ended(self):
        """Its exit status and the rest of its output."""
        output, _ = await asyncio.wait_for(self.process.communicate(), PATIENCE)
        return self.process.returncode, output.decode()

    async def leaves_nothing(self, processes=()):
        async def leftovers():
            return [process for process in processes if _is_alive(process)] + list(self._scratch.iterdir())

        await until(leftovers, lambda found: not found)


def kubectl(rig, *arguments, stdin=None):
    plane = rig.plane
    command = [plane.programs / "kubectl", f"--kubeconfig={plane.kubeconfig}", *arguments]
    cache = f"--cache-dir={plane.workspace.folder / 'kubectl'}"
    run = subprocess.run([*command, cache], input=stdin, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@asynccontextmanager
async def muster(folder, *arguments, python=sys.executable, **environment):
    """Runs in `folder`, with a temporary directory of its own."""
    scratch = folder / "tmp"
    scratch.mkdir()
    process = await asyncio.create_subprocess_exec(
        *(python, "-m", "extender", *arguments),
        cwd=folder,
        env=os.environ | {"TMPDIR": str(scratch), "COLUMNS": "120"} | environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # the tests themselves may run under nohup
    )
    try:
        yield Command(process, scratch)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
