"""Keeps the stored pool equal to what was measured."""

from urllib.parse import quote

from extender.agent.changes import matters, updated
from extender.agent.pool import agent_pool
from extender.kube.client import Api, ApiError
from extender.model import names
from extender.model.errors import MusterError
from extender.model.json import Json
from extender.model.readings import Host
from extender.readers.kinds import NODE, POOL
from extender.readers.nvidia_smi import Survey

NOT_FOUND, CONFLICT = 404, 409
QUIET_ROUNDS = 10  # without a call to the API server, while nothing changes here
ATTEMPTS = 5


class Publisher:
    def __init__(self, api: Api, node: str) -> None:
        self._api = api
        self._name = node
        self._path = f"{POOL.path}/{quote(node, safe='')}"
        self._seen: tuple[Json, Json] | None = None  # the node and its pool
        self._rounds = 0

    async def publish(self, host: Host, survey: Survey | None) -> bool:
        """Whether it wrote."""
        self._rounds += 1
        if self._seen and self._rounds <= QUIET_ROUNDS:
            node, stored = self._seen
            if not matters(stored, updated(stored, agent_pool(self._name, host, survey, node))):
                return False
        self._seen, self._rounds = None, 0
        for _ in range(ATTEMPTS - 1):
            try:
                return await self._reconcile(host, survey)
            except ApiError as error:
                if error.status != CONFLICT:  # `serve` writes the same object's status
                    raise
        return await self._reconcile(host, survey)

    async def _reconcile(self, host: Host, survey: Survey | None) -> bool:
        node = await self._api.get(f"{NODE.path}/{quote(self._name, safe='')}")
        measured, stored = agent_pool(self._name, host, survey, node), await self._stored()
        if stored is None:
            self._seen = node, await self._create(measured)
            return True
        if names.READINGS not in stored["metadata"].get("annotations", {}):
            raise MusterError(f"the DevicePool {self._name} was not made by the agent; delete or rename it")
        new = updated(stored, measured)
        due = matters(stored, new)
        self._seen = node, await self._api.replace(self._path, new) if due else stored
        return due

    async def _stored(self) -> Json | None:
        try:
            return await self._api.get(self._path)
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
            return None

    async def _create(self, pool: Json) -> Json:
        try:
            return await self._api.create(POOL.path, pool)
        except ApiError as error:
            if error.status == NOT_FOUND:
                raise MusterError("the cluster has no DevicePool resource; apply manifests/crds") from error
            raise
