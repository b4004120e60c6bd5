"""The claims that the controller would make from templates, for pods that come from files."""

from collections.abc import Callable

from extender.model.json import Json
from extender.readers.metadata import read_namespace

TEMPLATE_KIND = "ResourceClaimTemplate"


def with_claims(pod: Json, find: Callable[[str, str, str], Json | None]) -> tuple[Json, list[Json]]:
    """The pod with its claims named in its status, and those claims. `find` takes kind, namespace and name."""
    namespace, status = read_namespace(pod["metadata"]), pod.get("status") or {}
    made = {entry["name"]: entry for entry in status.get("resourceClaimStatuses") or ()}
    claims = []
    for entry in pod["spec"].get("resourceClaims") or ():
        template = find(TEMPLATE_KIND, namespace, entry.get("resourceClaimTemplateName") or "")
        given = find("ResourceClaim", namespace, made.get(entry["name"], {}).get("resourceClaimName") or "")
        if template and not given:
            name = f"{pod['metadata']['name']}-{entry['name']}"
            while find("ResourceClaim", namespace, name):
                name += "-new"
            made[entry["name"]] = {"name": entry["name"], "resourceClaimName": name}
            claims.append({"metadata": {"name": name, "namespace": namespace}, "spec": template["spec"]["spec"]})
    return pod | {"status": status | {"resourceClaimStatuses": list(made.values())}}, claims
