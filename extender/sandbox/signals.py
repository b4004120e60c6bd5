"""Turn Ctrl-C, SIGTERM and a closed terminal into one cancellation, so that clean-up runs."""

import asyncio
import signal
from collections.abc import Coroutine

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_until_signal(work: Coroutine[None, None, None]) -> signal.Signals | None:
    """Return the signal that ended the work, or None if it finished."""
    received: list[signal.Signals] = []

    async def guarded() -> None:
        task = asyncio.create_task(work)

        def stop(number: signal.Signals) -> None:
            if not received:  # a second cancellation would interrupt the clean-up
                task.cancel()
            received.append(number)

        for number in STOP_SIGNALS:
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not under_nohup:
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
        try:
            await task
        except asyncio.CancelledError:
            if not received:
                raise

    asyncio.run(guarded())
    return received[0] if received else None
