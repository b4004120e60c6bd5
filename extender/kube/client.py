"""Raw JSON calls to the API server.

kubernetes-asyncio supplies credentials and transport. Its generated models are left out: they cost thirty times the
JSON parse, and its Binding call raises after a bind that succeeded.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import aiohttp
import msgspec
import orjson
from kubernetes_asyncio.client import ApiClient

from extender.kube.lenient import decoded
from extender.kube.pages import Decode, ReadPage, decode_whole, one_by_one
from extender.model.errors import MusterError
from extender.model.json import Json

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
REQUEST_TIMEOUT = 30.0
PAGE_SIZE, BATCH_SIZE = 500, 20
LONG_LINE = 16_384  # bytes; such an object may take milliseconds to read
NO_ANSWER = 0

Query = Mapping[str, str]


class ApiError(MusterError):
    """A call failed. With status `NO_ANSWER`, a write may or may not have landed."""

    def __init__(
        self, status: int, message: str, retry_after: float = 0.0, causes: frozenset[str] = frozenset()
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.causes = causes  # the reasons and the fields that its Status gives as details

    @property
    def transient(self) -> bool:
        return self.status in (NO_ANSWER, 408, 429) or self.status >= 500

    @property
    def may_have_landed(self) -> bool:
        """The API server answers 500 or 504 where etcd was too slow, and a proxy 502 where the server has gone."""
        return self.status in (NO_ANSWER, 408, 500, 502, 504)


class Api:
    def __init__(self, client: ApiClient, namespace: str = "default") -> None:
        self.namespace = namespace  # of the kubeconfig's context
        self._client = client
        self.may_write: Callable[[], bool] = lambda: True  # asked last thing, since the process may have been frozen

    async def get(self, path: str, query: Query | None = None) -> Json:
        return await self._call("GET", path, query=query)

    async def create(self, path: str, body: Json, query: Query | None = None) -> Json:
        return await self._call("POST", path, body, query)

    async def get_encoded(self, path: str, content_type: str, query: Query | None = None) -> bytes:
        timeout = aiohttp.ClientTimeout(total=REQUEST_TIMEOUT)
        async with self._open("GET", path, None, query, JSON, timeout, accept=content_type) as response:
            return await response.read()

    async def replace(self, path: str, body: Json | bytes, content_type: str = JSON) -> Json:
        return await self._call("PUT", path, body, content_type=content_type)

    async def patch(
        self, path: str, body: Json | list[Json], content_type: str = MERGE_PATCH, query: Query | None = None
    ) -> Json:
        return await self._call("PATCH", path, body, query, content_type)

    async def delete(self, path: str, options: Json | None = None, query: Query | None = None) -> Json:
        return await self._call("DELETE", path, options, query)

    async def pages(
        self, path: str, query: Query | None = None, decode: Decode = decode_whole, read_page: ReadPage | None = None
    ) -> AsyncGenerator[tuple[str, list[Json]], None]:
        """A list in batches, each with the list's resourceVersion. The next page is fetched meanwhile.

        `read_page` takes the place of `decode`, for objects that are cheaper to read together.
        """
        read = read_page or partial(one_by_one, decode=decode)
        query = {"limit": str(PAGE_SIZE), **(query or {})}
        coming = asyncio.create_task(self.get_encoded(path, JSON, query))
        try:
            while True:
                with _answered("GET", path):
                    metadata, items = read(await coming)  # only now, so that it takes the memory of the last
                if token := metadata.next_page:
                    coming = asyncio.create_task(self.get_encoded(path, JSON, query | {"continue": token}))
                while True:
                    with _answered("GET", path):
                        batch = list(islice(items, BATCH_SIZE))
                    yield metadata.version, batch
                    if len(batch) < BATCH_SIZE:
                        break
                    await asyncio.sleep(0)  # for the verbs, and for the next page
                if not token:
                    return
        finally:
            coming.cancel()
            await asyncio.gather(coming, return_exceptions=True)

    async def items(self, path: str, query: Query | None = None) -> list[Json]:
        return [item async for _, batch in self.pages(path, query) for item in batch]

    async def lines(self, path: str, query: Query, silence: float) -> AsyncGenerator[Json, None]:
        """A stream of JSON lines, given up after `silence` seconds without a byte."""
        timeout = aiohttp.ClientTimeout(sock_connect=REQUEST_TIMEOUT, sock_read=silence)
        async with self._open("GET", path, None, query, JSON, timeout) as response:
            unfinished = b""
            async for chunk in response.content.iter_any():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in filter(None, lines):
                    yield decoded(orjson.loads, line)
                    if len(line) > LONG_LINE:
                        await asyncio.sleep(0)
                # A busy stream always has data ready, and would otherwise never yield to the verbs.
                await asyncio.sleep(0)

    async def _call(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | bytes | None = None,
        query: Query | None = None,
        content_type: str = JSON,
    ) -> Json:
        timeout = aiohttp.ClientTimeout(total=REQUEST_TIMEOUT)
        async with self._open(method, path, body, query, content_type, timeout) as response:
            reply: Json = decoded(orjson.loads, await response.read())
            return reply

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        body: Json | list[Json] | bytes | None,
        query: Query | None,
        content_type: str,
        timeout: aiohttp.ClientTimeout,
        accept: str = JSON,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        client: Any = self._client
        with _answered(method, path):
            headers = {"User-Agent": "muster", "Accept": accept, "Content-Type": content_type}
            await client.update_params_for_auth(headers, [], ["BearerToken"])
            if method != "GET" and not self.may_write():
                raise ApiError(NO_ANSWER, f"{method} {path} was not sent, since this Muster may no longer lead")
            transport = client.rest_client
            response = await transport.pool_manager.request(
                method,
                client.configuration.host + path,
                params=query,
                headers=headers,
                # orjson refuses what users' YAML may hold: integers of over 64 bits, and subclasses of float.
                data=body if body is None or isinstance(body, bytes) else json.dumps(body).encode(),
                timeout=timeout,
                proxy=transport.proxy or None,
                proxy_headers=transport.proxy_headers,
                server_hostname=transport.server_hostname or None,
            )
            async with response:
                if response.status >= 300:
                    raise await _refusal(response)
                yield response


@contextmanager
def _answered(method: str, path: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, orjson.JSONDecodeError, msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = str(error) or type(error).__name__
        raise ApiError(NO_ANSWER, f"no answer from the API server to {method} {path}: {cause}") from error


async def _refusal(response: aiohttp.ClientResponse) -> ApiError:
    body = await response.read()
    causes = frozenset[str]()
    try:
        status = orjson.loads(body)
        message, causes = str(status["message"]), causes_of(status)
    except (ValueError, KeyError, TypeError, AttributeError):
        message = f"{response.status} {body.decode(errors='replace').strip()[:200] or response.reason}"
    delay = response.headers.get("Retry-After", "")
    return ApiError(response.status, message, float(delay) if delay.isdecimal() else 0.0, causes)


def causes_of(status: Json) -> frozenset[str]:
    causes = (status.get("details") or {}).get("causes") or ()
    return frozenset(cause[key] for cause in causes for key in ("reason", "field") if key in cause)
