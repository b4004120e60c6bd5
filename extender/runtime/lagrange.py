"""Posts the registration, the heartbeat and the resource report to a Lagrange server. Nothing else waits for it."""

import asyncio
import io
import logging
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import orjson

from extender.exports.lagrange import has_room, report_bytes
from extender.model.errors import InputError, MusterError
from extender.runtime.stocktaking import Stocktaking
from extender.telemetry.metrics import Metrics

log = logging.getLogger(__name__)

HEARTBEAT = 1.5  # in intervals: upstream reports every 10 s, and beats every 15 s
LONGEST_BACK_OFF = 30  # times the usual wait
MAX_TOKEN = 16 * 1024
_PATHS = {"registration": "/cp", "heartbeat": "/cp/heartbeat", "report": "/cp/summary"}


@dataclass(frozen=True, slots=True)
class Provider:
    url: str
    token_file: Path | None
    node_id: str = ""
    name: str = ""
    address: str = ""
    region: str = ""
    interval: float = 10.0
    timeout: float = 10.0

    def __post_init__(self) -> None:
        try:
            url = urlsplit(self.url)
            sound = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            sound = False
        if not sound or url.username or url.query or url.fragment:
            raise InputError("--lagrange-url must be an http or https address, with no user and no query")
        if self.interval <= 0:
            raise InputError("--lagrange-interval must be above zero")
        self.token()

    def token(self) -> str:
        """Read for each call, since a mounted Secret changes in place."""
        if self.token_file is None:
            raise InputError("--lagrange-url needs --lagrange-token-file")
        try:
            with self.token_file.open(encoding="utf-8-sig", errors="replace") as file:
                token = file.read(MAX_TOKEN + 1).strip()
        except OSError as error:
            raise InputError(f"cannot read the Lagrange token from {self.token_file}: {error.strerror}") from error
        if not (0 < len(token) < MAX_TOKEN and token.isascii() and token.isprintable()):
            raise InputError(f"{self.token_file} must hold the Lagrange token, as one line of ASCII")
        return token


def pause(period: float, failures: int) -> float:
    """Until the next call, after this many failures in a row."""
    return period * min(1 << min(failures, 16), LONGEST_BACK_OFF) * (random.uniform(0.8, 1) if failures else 1)


@asynccontextmanager
async def reporting(
    provider: Provider | None, stocktaking: Stocktaking, ready: Callable[[], bool], metrics: Metrics
) -> AsyncIterator[None]:
    if provider is None:
        yield
        return
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=provider.timeout)) as session:
        task = asyncio.create_task(_Reporter(provider, session, stocktaking, ready, metrics).run())
        try:
            yield
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


@dataclass(slots=True)
class _Reporter:
    provider: Provider
    session: aiohttp.ClientSession
    stocktaking: Stocktaking
    ready: Callable[[], bool]
    metrics: Metrics

    async def run(self) -> None:
        """Each call keeps its own pace, so that one which hangs holds up no other."""
        interval = self.provider.interval
        await asyncio.gather(
            self._repeat("registration", interval * HEARTBEAT, self._registration),
            self._repeat("heartbeat", interval * HEARTBEAT, self._heartbeat),
            self._repeat("report", interval, self._report),
        )

    async def _registration(self) -> bytes:
        provider, active = self.provider, await self.stocktaking.read(has_room)
        identity = {"name": provider.name, "node_id": provider.node_id, "multi_address": provider.address}
        return orjson.dumps(
            identity | {"autobid": 1, "wallet_address": 0, "status": "Active" if active else "Inactive"}
        )

    async def _heartbeat(self) -> bytes:
        return orjson.dumps({"node_id": self.provider.node_id, "status": "Active"})

    async def _report(self) -> bytes:
        return await self.stocktaking.read(
            lambda taken: report_bytes(taken, self.provider.node_id, self.provider.region)
        )

    async def _repeat(self, call: str, period: float, body: Callable[[], Awaitable[bytes]]) -> None:
        failures, fault = 0, ""
        while True:
            while not self.ready():  # half a cache would be reported as a smaller cluster
                await asyncio.sleep(min(period, 0.2))
            before, fault = fault, await self._attempt(call, body)
            self.metrics.lagrange_posts.labels(call, "failed" if fault else "sent").inc()
            if fault != before:
                log.log(logging.WARNING if fault else logging.INFO, "the Lagrange %s %s", call, fault or "works again")
            failures = failures + 1 if fault else 0
            await asyncio.sleep(pause(period, failures))

    async def _attempt(self, call: str, body: Callable[[], Awaitable[bytes]]) -> str:
        """The fault, if any. A redirect is one, since following it could hand the token to another host."""
        try:
            token = await asyncio.to_thread(self.provider.token)
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            url, data = self.provider.url.rstrip("/") + _PATHS[call], io.BytesIO(await body())  # sent in pieces
            async with self.session.post(url, data=data, headers=headers, allow_redirects=False) as response:
                return "" if 200 <= response.status < 300 else f"was refused with status {response.status}"
        except TimeoutError:
            return f"got no answer within {self.provider.timeout:g}s"
        except (aiohttp.ClientError, OSError, MusterError) as error:
            return f"failed: {str(error) or type(error).__name__}"
        except Exception:  # it must neither stop the scheduler, nor end unseen
            log.exception("the Lagrange %s met a fault in Muster", call)
            return "failed"
