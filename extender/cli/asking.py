"""Asks a running Muster's status listener."""

import asyncio
from typing import Annotated

import typer

from extender.model.errors import InputError, MusterError
from extender.model.json import Json

DEFAULT_SERVER = "http://127.0.0.1:8889"
PATIENCE = 60.0  # above the time for every explanation that may be ahead of this one

ServerOption = Annotated[
    str, typer.Option(envvar="MUSTER_SERVER", metavar="URL", help="The status listener of a running Muster.")
]


def ask(server: str, path: str, expected: str) -> Json:
    """`expected` is a field that tells Muster's answer from another server's."""
    return asyncio.run(_ask(server if "://" in server else f"http://{server}", path, expected))


async def _ask(server: str, path: str, expected: str) -> Json:
    import aiohttp
    import orjson

    try:
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=PATIENCE)) as session,
            session.get(server.rstrip("/") + path, allow_redirects=False) as response,
        ):
            status, body = response.status, await response.read()
    except (ValueError, aiohttp.NonHttpUrlClientError) as error:
        raise InputError(f"--server must be a URL such as {DEFAULT_SERVER}, not {server!r}") from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise MusterError(
            f"no Muster answers at {server} ({str(error) or 'timed out'}). Name its status listener with --server, "
            "or reach the leader's port 8889 with kubectl port-forward"
        ) from error
    try:
        answer = orjson.loads(body)
    except orjson.JSONDecodeError:
        answer = None
    if isinstance(answer, dict) and status == 200 and expected in answer:
        return answer
    if isinstance(answer, dict) and isinstance(answer.get("error"), str):
        raise MusterError(answer["error"])
    raise MusterError(f"{server} does not answer like Muster's status listener (HTTP {status})")
