"""Create objects of any kind, as people write them or as `kubectl get` printed them from another cluster."""

import asyncio
import re
from collections.abc import Iterable

from extender.kube.client import Api, ApiError, Query
from extender.kube.live import PRIORITY_CLASSES
from extender.model.errors import InputError
from extender.model.json import Json
from extender.readers.files import Document
from extender.schemas.pools import GROUP

# The rest belongs to the cluster that the object came from. An owner that is not here would get it garbage-collected.
PORTABLE_METADATA = ("name", "generateName", "namespace", "labels", "annotations")
NEEDED_BY_OTHERS = ("CustomResourceDefinition", "Namespace", "PriorityClass", "RuntimeClass", "Node")
FINISHED = ("Succeeded", "Failed")
KUBELET_MAX_PODS = "110"
NOT_FOUND = 404
_STRICT = {"fieldValidation": "Strict"}  # or a misspelt field of a pool is dropped without a word
LAG_POLL, LAG_TRIES = 0.05, 600  # for the API server's own caches


class Objects:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._resources: dict[tuple[str, str], Json] = {}

    async def collection(self, body: Json) -> str:
        """The path at which objects like this one are created."""
        version, kind = body.get("apiVersion"), body.get("kind")
        if not (isinstance(version, str) and isinstance(kind, str) and version and kind):
            raise InputError("an object needs an apiVersion and a kind")
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        if (version, kind) not in self._resources:
            await self._discover(root, version)
        resource = self._resources.get((version, kind))
        if resource is None:
            raise InputError(f"the API server has no kind {kind} in {version}")
        if resource["namespaced"]:
            root += f"/namespaces/{body['metadata'].get('namespace') or 'default'}"
        return f"{root}/{resource['name']}"

    async def create(self, body: Json, query: Query | None = None) -> Json:
        collection = await self.collection(body)
        for _ in range(LAG_TRIES):
            try:
                return await self._api.create(collection, body, query)
            except ApiError as error:
                if not await self._admission_lags(error):
                    raise
            await asyncio.sleep(LAG_POLL)
        return await self._api.create(collection, body, query)

    async def _admission_lags(self, error: ApiError) -> bool:
        """It looks for a pod's PriorityClass in a cache, and never in the store."""
        missed = re.search(r"no PriorityClass with name (\S+) was found", str(error))
        if not missed:
            return False
        return any(one["metadata"]["name"] == missed[1] for one in await self._api.items(PRIORITY_CLASSES))

    async def load(self, documents: Iterable[Document]) -> None:
        """Create them all, and any namespace that they need. A refusal names the document's place."""
        namespaces = {item["metadata"]["name"] for item in await self._api.items("/api/v1/namespaces")}
        for document in sorted(documents, key=lambda document: document.body.get("kind") not in NEEDED_BY_OTHERS):
            try:
                await self._load(_portable(document.body), namespaces)
            except (ApiError, InputError) as error:
                raise InputError(f"{document.place}: {error}") from error

    async def _load(self, body: Json, namespaces: set[str]) -> None:
        kind, metadata = body.get("kind"), body["metadata"]
        if kind == "Namespace" and metadata.get("name") in namespaces:
            await self._api.patch(f"/api/v1/namespaces/{metadata['name']}", {"metadata": metadata})
            return
        if (namespace := metadata.get("namespace")) and namespace not in namespaces:
            await self._api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
            namespaces.add(namespace)
        collection = await self.collection(body)
        created = await self.create(body, _STRICT if str(body["apiVersion"]).startswith(GROUP) else None)
        name = created["metadata"]["name"]
        if kind == "Namespace":
            namespaces.add(name)
        elif kind == "CustomResourceDefinition":
            await self._await_discovery(created["spec"])
        elif kind == "Node":
            await self._report_as_kubelet(created)
        elif kind == "Pod" and (phase := (body.get("status") or {}).get("phase")) in FINISHED:
            await self._api.patch(f"{collection}/{name}/status", {"status": {"phase": phase}})

    async def _await_discovery(self, definition: Json) -> None:
        """The API server takes a moment to serve a new kind."""
        kind = definition["names"]["kind"]
        for version in (f"{definition['group']}/{each['name']}" for each in definition["versions"] if each["served"]):
            self._resources.pop((version, kind), None)
            for _ in range(LAG_TRIES):
                await self._discover(f"/apis/{version}", version)
                if (version, kind) in self._resources:
                    break
                await asyncio.sleep(LAG_POLL)
            else:
                raise InputError(f"the API server did not come to serve {kind} in {version}")

    async def _report_as_kubelet(self, node: Json) -> None:
        """Fill in what every real node has, and a hand-written one leaves out."""
        status: Json = {}
        if "pods" not in node["status"].get("allocatable", {}):
            status["capacity"] = status["allocatable"] = {"pods": KUBELET_MAX_PODS}
        if not node["status"].get("conditions"):
            status["conditions"] = [{"type": "Ready", "status": "True", "reason": "Sandbox"}]
        if status:
            await self._api.patch(f"/api/v1/nodes/{node['metadata']['name']}/status", {"status": status})

    async def _discover(self, root: str, version: str) -> None:
        try:
            resources = (await self._api.get(root)).get("resources", ())
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise
            return
        for resource in resources:
            if "/" not in resource["name"]:
                self._resources[version, resource["kind"]] = resource


def _portable(body: Json) -> Json:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        raise InputError("metadata must be a mapping with a name")
    for key in ("name", "namespace"):
        if not isinstance(metadata.get(key) or "", str):
            raise InputError(f"metadata.{key} must be text; quote it")
    return {**body, "metadata": {key: metadata[key] for key in PORTABLE_METADATA if key in metadata}}
