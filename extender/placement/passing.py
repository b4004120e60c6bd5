"""Pods that pass through: kube-scheduler chooses their node, and Muster only guards room and scores."""

from dataclasses import replace

import numpy as np

from extender.cache.nodes import Ints, Mask
from extender.cache.snapshot import Snapshot
from extender.model.constraints import NodeRules, Toleration
from extender.model.frozen import FrozenMap
from extender.model.placement import Member, Request
from extender.model.pod import Demand, Pod
from extender.placement.packing import holes, packer_of
from extender.placement.problem import Problem
from extender.placement.shapes import pose

TOP_SCORE = 10
_ANYWHERE = NodeRules(tolerations=(Toleration(operator="Exists"),))


def open_nodes(snapshot: Snapshot, pod: Pod, own_rules: bool = False) -> Mask:
    """Where there is room, no port clashes and no tenant's anti-affinity objects; and its node rules, if asked."""
    problem = _pose(snapshot, pod, pod.demand.node_rules if own_rules else _ANYWHERE)
    return problem.shapes[0].room(problem.free) > 0


def scores(snapshot: Snapshot, pod: Pod, nodes: Ints) -> Ints:
    """From 0 to 10 by rank, so that a slightly smaller loss or hole still wins."""
    problem = _pose(snapshot, pod, _ANYWHERE)
    rank = np.unique(holes(problem, problem.shapes[0], problem.free)[nodes], return_inverse=True)[1]
    if packer := packer_of(problem):
        need = packer.need(problem.shapes[0].pod.demand)
        loss = packer.losses(need, packer.holes(need, problem.free)).loss[nodes]
        rank = np.unique(np.unique(loss, return_inverse=True)[1] * len(nodes) + rank, return_inverse=True)[1]
    ranked: Ints = TOP_SCORE - np.ceil(TOP_SCORE * rank / max(rank.max(initial=0), 1)).astype(np.int64)
    return ranked


def _pose(snapshot: Snapshot, pod: Pod, rules: NodeRules) -> Problem:
    """A resource that no node lists is left out: if kube-scheduler let it pass, something else manages it."""
    requests = FrozenMap((r, amount) for r, amount in pod.demand.requests.items() if r in snapshot.free)
    bare = replace(pod, demand=Demand(requests, rules, pod.demand.host_ports))
    return pose(replace(snapshot, volume_ties={}), Request((Member(bare),), 1))
