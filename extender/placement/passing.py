"""Pods that pass through: kube-scheduler chooses their node, and Muster only guards room and scores."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from extender.cache.backing import plugin_nodes
from extender.cache.maintenance import closed_for
from extender.cache.nodes import Ints, Mask
from extender.cache.snapshot import Snapshot
from extender.model.constraints import NodeRules, Toleration
from extender.model.device import is_gpu_resource
from extender.model.frozen import FrozenMap
from extender.model.placement import Member, Request, Tenant
from extender.model.pod import Demand, Marking, Pod
from extender.placement.devices.nodes import with_claimed_cards
from extender.placement.problem.shapes import pose
from extender.placement.scoring.fragmentation.packer import Packer
from extender.placement.scoring.packing import hole_sizes

TOP_SCORE = 10
_ANYWHERE = NodeRules(tolerations=(Toleration(operator="Exists"),))


def open_nodes(snapshot: Snapshot, pod: Pod, nodes: Ints, own_rules: bool = False) -> Mask:
    """Which of `nodes` have room, no clashing port and no tenant that objects; and suit its node rules, if asked."""
    demand = _bare(snapshot, pod, pod.demand.node_rules if own_rules else _ANYWHERE)
    if backed := list(filter(snapshot.catalog.backing.class_of, demand.requests)):
        return _open_with_backed(snapshot, pod, nodes, own_rules, backed[0])
    # kube-scheduler judges its volumes, but does not know of the pods that only Muster has a place for.
    if mounting := snapshot.mounts and any(not tenant.pod.node for tenant in snapshot.mounts.users.values()):
        demand = replace(demand, volume_claims=pod.demand.volume_claims, disks=pod.demand.disks)
    if mounting or snapshot.neighbours or snapshot.ledger.cards or snapshot.unreadable:
        bare = replace(pod, demand=demand, marking=Marking())
        problem = pose(replace(snapshot, volume_ties={}, quota=None, now=math.inf), Request((Member(bare),), 1))
        mask: Mask = problem.shapes[0].room(problem.free)[nodes] > 0
        return mask
    mask = snapshot.nodes.admitting(demand.node_rules)[nodes]
    for resource, amount in demand.requests.items():
        mask &= snapshot.free[resource][nodes] >= amount
    return mask


def _open_with_backed(snapshot: Snapshot, pod: Pod, nodes: Ints, own_rules: bool, resource: str) -> Mask:
    """For a pod of another profile, whose own DynamicResources plugin finds it devices on nodes with no plugin."""
    offering, demand = plugin_nodes(snapshot.nodes, resource), pod.demand
    enough = snapshot.free[resource] >= demand.requests[resource]
    if is_gpu_resource(resource):
        enough &= ~with_claimed_cards(snapshot)
    rest = replace(pod, demand=demand.backing([*demand.backed, resource]))
    mask: Mask = open_nodes(snapshot, rest, nodes, own_rules) & (enough | ~offering)[nodes]
    return mask


def permitted_nodes(snapshot: Snapshot, pod: Pod, nodes: Sequence[str]) -> list[str]:
    """Those of these nodes where its queues can afford it, and that do not close for maintenance before it ends."""
    quota, index = snapshot.quota, snapshot.nodes.index
    if snapshot.nodes.windows:
        closed = closed_for(snapshot, [pod])
        nodes = [node for node in nodes if node not in index or not closed[index[node]]]
    if not (quota and (caps := quota.caps([pod]))):
        return list(nodes)
    peers = quota.charges.peers(nodes)
    charges = {peer: quota.charges.own(Tenant(pod, peer)) for peer in set(peers)}
    affordable = {peer for peer, one in charges.items() if all(one.get(cap.resource, 0) <= cap.left for cap in caps)}
    if len(affordable) == len(charges):
        return list(nodes)
    return [node for node, peer in zip(nodes, peers, strict=True) if peer in affordable]


def has_room(snapshot: Snapshot, tenant: Tenant) -> bool:
    node = snapshot.nodes.index.get(tenant.node)
    return node is not None and bool(open_nodes(snapshot, tenant.pod, np.array([node]))[0])


def scores(snapshot: Snapshot, pod: Pod, nodes: Ints) -> Ints:
    """From 0 to 10 by rank, so that a slightly smaller loss or hole still wins."""
    demand = _bare(snapshot, pod, _ANYWHERE)
    free = {resource: np.maximum(column[nodes], 0) for resource, column in snapshot.free.items()}
    keys = [hole_sizes(snapshot.nodes, demand.requests, free, np.arange(len(nodes))).round(9)]
    if snapshot.mix.appetites and (packer := Packer(snapshot)).appraiser.knows_shapes:
        keys.append(packer.losses_among(packer.need(demand), nodes, free))
    order = np.lexsort(keys)
    ordered = np.array(keys)[:, order]
    rises = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0).cumsum()
    ranked = np.full(len(nodes), TOP_SCORE, dtype=np.int64)
    ranked[order[1:]] -= -(-TOP_SCORE * rises // rises.max(initial=1))
    return ranked


def _bare(snapshot: Snapshot, pod: Pod, rules: NodeRules) -> Demand:
    """A resource that no node lists is left out: if kube-scheduler let it pass, something else manages it."""
    requests = pod.demand.requests
    if not requests.keys() <= snapshot.free.keys():
        requests = FrozenMap((r, amount) for r, amount in requests.items() if r in snapshot.free)
    return Demand(requests, rules, pod.demand.host_ports)
