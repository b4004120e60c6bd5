"""Nodes whose cards are handed out in two ways at once. Muster never does that, but another scheduler may."""

from typing import NamedTuple

from extender.cache.cluster import Cache
from extender.model.device import is_gpu_driver, is_gpu_resource
from extender.model.pod import Pod


class Collision(NamedTuple):
    by_resource: Pod
    by_claim: Pod


def collisions(cache: Cache) -> dict[str, Collision]:
    """By node, each with one pod of either side. A reservation holds no card yet."""
    found = {}
    for node in cache.devices.ledger.cards:
        if any(map(is_gpu_resource, cache.used(node))):
            bound = [tenant for tenant in cache.tenants(node) if tenant.pod.node]
            by_resource = [t.pod for t in bound if any(map(is_gpu_resource, t.pod.demand.requests))]
            by_claim = [t.pod for t in bound if any(is_gpu_driver(g.pool.driver) and not g.admin for g in t.grants)]
            if by_resource and by_claim:
                found[node] = Collision(by_resource[0], by_claim[0])
    return found
