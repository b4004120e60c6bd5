"""Where to keep freed room for a group that does not fit yet."""

import numpy as np

from extender.cache.snapshot import Snapshot
from extender.model.placement import Request, Tenant
from extender.placement.budget import Budget, Undecided
from extender.placement.packing import weights
from extender.placement.search import seat
from extender.placement.shapes import pose
from extender.placement.solve import solve


def room_to_keep(snapshot: Snapshot, request: Request, budget: Budget) -> tuple[Tenant, ...]:
    """A placement for when the present tenants have left, on the nodes where the least has to leave."""
    group = request.members[0].pod.group_key
    leaving = [
        tenant
        for tenants in snapshot.tenants.values()
        for tenant in tenants
        if tenant.pod.deleting or not (tenant.pod.stays_with_node or tenant.pod.group_key == group)
    ]
    problem = pose(snapshot.without(leaving), request)
    problem.node_cost = np.zeros(len(snapshot.nodes))
    for shape in problem.shapes:
        for resource, weight in weights(problem, shape).items():
            lacking = float(shape.needs.get(resource, 0)) - np.maximum(snapshot.free[resource], 0)
            problem.node_cost += weight * lacking.clip(0)
    try:
        solution = solve(problem, budget, any_will_do=True)
    except Undecided:
        return ()
    return tuple(seat(problem, solution)) if solution else ()
