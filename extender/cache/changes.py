"""What has happened in the cache that could let a refused group fit."""

from collections import Counter
from dataclasses import dataclass, field, fields
from operator import attrgetter

from extender.model.device import Grant, asks_for_accelerators
from extender.model.dra import ClaimKey
from extender.model.node import Node
from extender.model.placement import Tenant
from extender.model.pod import Health, Pod


@dataclass(slots=True)
class Changes:
    # By node: the amounts, where nothing but amounts came free there.
    freed: dict[str, Counter[str] | None] = field(default_factory=dict)
    nodes: bool = False  # `nodes_before` says which, where that is known
    neighbours: list[Pod] = field(default_factory=list)  # came, went or changed, as before and after
    anything: bool = False  # a running pod's anti-affinity has ended, or a namespace has new labels
    volumes: bool = False
    catalog: bool = False  # pools or classes
    grants_freed: bool = False
    budgets: bool = False  # a disruption budget allows more than it did
    evictable: bool = False  # a pod may have become a victim, or have begun to end
    claims: set[ClaimKey] = field(default_factory=set)  # that changed, or gained or lost a user
    nodes_before: dict[str, Node | None] = field(default_factory=dict)  # those that changed; None for a new one
    unmounted: set[tuple[str, str]] = field(default_factory=set)  # volume claims that a pod has left
    queues: bool = False  # a Queue, or the labels by which one picks namespaces

    def __bool__(self) -> bool:
        return any(_EVERYTHING(self))

    def note(self, old: Tenant | None, new: Tenant | None) -> None:
        """One pod's place, before and after."""
        if new and not old:
            self.claims.update(new.pod.claim_keys)
            self.neighbours.append(new.pod)
            return
        if old and new and _as_victim(old.pod) != _as_victim(new.pod):
            self.evictable = True
        if old and not new:
            self.claims |= old.pod.claim_keys
        if old and _held(old) != () and (new is None or _held(new) != _held(old)):
            self.grants_freed = True
            self.freed[old.node] = None  # its cards may now go to the device plugin
        if old is None or new is None or old.node != new.node:
            self.neighbours += (tenant.pod for tenant in (old, new) if tenant)
            if old:
                self._free(old)
                self.unmounted.update((old.pod.namespace, name) for name in old.pod.demand.volume_claims)
                self.volumes |= bool(old.pod.demand.volume_claims and not old.pod.node)  # it had a call on free ones
                self.anything |= bool(old.pod.demand.anti_affinity)
            return
        if (old.pod.labels, old.pod.deleting) != (new.pod.labels, new.pod.deleting):
            self.neighbours += (old.pod, new.pod)
        if any(amount > new.pod.demand.requests.get(r, 0) for r, amount in old.pod.demand.requests.items()):
            self._free(old)

    def _free(self, tenant: Tenant) -> None:
        amounts = self.freed.setdefault(tenant.node, Counter())
        if amounts is not None and holds_amounts_alone(tenant) and not tenant.pod.demand.mounts:
            amounts.update(tenant.pod.demand.requests)
        else:
            self.freed[tenant.node] = None


_EVERYTHING = attrgetter(*(one.name for one in fields(Changes)))


def holds_amounts_alone(tenant: Tenant) -> bool:
    """No port and no device. A card from the device plugin closes its node to claims, so it is more than an amount."""
    demand = tenant.pod.demand
    return _held(tenant) == () and not (
        demand.host_ports or demand.resource_claims or asks_for_accelerators(demand.requests)
    )


def _as_victim(pod: Pod) -> tuple[object, ...]:
    return pod.node, pod.labels, pod.health is Health.UNREADY, pod.deleting, pod.priority, pod.marking


def _held(tenant: Tenant) -> tuple[Grant, ...] | None:
    return None if tenant.pod.grants is None else tenant.grants
