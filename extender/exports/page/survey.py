"""The cluster and the queue at one moment, in rows that every viewer's query then reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from extender.admission.status.inquiry import Entry, kind_of
from extender.admission.status.queues import QueueReport
from extender.cache.ends import NEVER, end_if_started, end_of
from extender.cache.inventory import Inventory
from extender.cache.quota.charges import Charges, uses_devices
from extender.cache.quota.tree import QueueTree
from extender.exports.groups import in_order
from extender.exports.page.query import searchable
from extender.model.constraints import HOSTNAME
from extender.model.device import ONE
from extender.model.inventory import NodeStock
from extender.model.node import CORDON, Node
from extender.model.placement import Tenant
from extender.model.pod import GroupKey, Pod
from extender.model.queue import GPU

MOST_LABELS = 50
_NOT_READY = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


class Sources(NamedTuple):
    """Copied on the event loop, beside the inventory."""

    entries: Sequence[Entry]
    queues: Sequence[QueueReport]
    tree: QueueTree
    charges: Charges
    now: float

    def counts_like(self, other: "Sources") -> bool:
        """The same pod has the same queue, end and charge by both."""
        return self.tree is other.tree and self.charges.catalog is other.charges.catalog


@dataclass(frozen=True, slots=True)
class GroupRow:
    key: GroupKey
    queue: str
    entry: Entry | None  # while it has pending members
    position: int | None
    bound: Sequence[Tenant]
    pending: Sequence[Pod]
    started: float | None
    end: float | None  # of its bound members; NEVER for a service
    text: str


class Cards(NamedTuple):
    """Each card is counted once."""

    used: int = 0
    reserved: int = 0  # idle, for a waiting group
    free: int = 0
    unavailable: int = 0


@dataclass(frozen=True, slots=True)
class NodeRow:
    stock: NodeStock
    tenants: Sequence[Tenant]
    closed: str  # why it takes no pods, if so
    cards: Cards
    kept_for: Sequence[GroupRow]
    queues: frozenset[str]
    text: str


@dataclass(frozen=True, slots=True)
class Survey:
    sources: Sources
    groups: Mapping[str, GroupRow]  # by `group_id`: the queue in order, then those that only run
    nodes: Mapping[str, NodeRow]
    topology: Sequence[str]  # the labels that nodes are grouped by, the widest first
    labels: Sequence[str]  # others that would divide them
    cards: Cards

    def is_in(self, queue: str, team: str) -> bool:
        return not team or team in self.sources.tree.chain(queue)


def group_id(key: GroupKey) -> str:
    """For URLs. No namespace has a colon, so no name can pass for a kind."""
    kind = kind_of(key)
    return str(key) if kind == "group" else f"{kind}:{key}"


def take_survey(inventory: Inventory, sources: Sources, levels: Iterable[str], before: Survey | None = None) -> Survey:
    """`levels` are the labels known to be topology. Those that pods name now are added.

    Unchanged rows are taken over from `before`. New ones would set off full collections, which stop every thread.
    """
    if before and not before.sources.counts_like(sources):
        before = None
    groups = list(_groups(inventory, sources, {row.key: row for row in before.groups.values()} if before else {}))
    kept: dict[str, list[tuple[GroupRow, Tenant]]] = {}
    for row in groups:
        for tenant in row.entry.kept if row.entry else ():
            kept.setdefault(tenant.node, []).append((row, tenant))
    queue_of = {row.key: row.queue for row in groups}
    nodes = []
    for stock in inventory.nodes:
        old = before.nodes.get(stock.name) if before else None
        if old and old.stock is stock and not (old.kept_for or stock.name in kept or stock.node.window):
            nodes.append(old)
        else:
            nodes.append(_node(stock, inventory, kept.get(stock.name, []), queue_of, sources))
    values: dict[str, set[str]] = {}
    for stock in inventory.nodes:
        for key, value in stock.node.labels.items():
            values.setdefault(key, set()).add(value)
    samples = (row.pending[0] if row.pending else row.bound[0].pod for row in groups if row.pending or row.bound)
    named = sorted({key for pod in samples for key in pod.marking.node_labels})
    present = [key for key in dict.fromkeys([*levels, *named]) if key in values and key != HOSTNAME]
    dividing = sorted(key for key, seen in values.items() if 1 < len(seen) < len(nodes))
    return Survey(
        sources,
        {group_id(row.key): row for row in groups},
        {row.stock.name: row for row in nodes},
        sorted(present, key=lambda key: len(values[key])),
        list(dict.fromkeys([*present, *dividing[:MOST_LABELS]])),
        added(row.cards for row in nodes),
    )


def added(cards: Iterable[Cards]) -> Cards:
    return Cards(*map(sum, zip(*cards, strict=True)))


def gpus_of(tenants: Sequence[Tenant], charges: Charges) -> int:
    """In thousandths, as a queue is charged."""
    return charges.together(tenants)[GPU] if tenants else 0


def gpus_asked(row: GroupRow, sources: Sources) -> int | None:
    """By its pending members, in thousandths. What a claim costs is not known until it has a place."""
    placed = (*row.entry.planned, *row.entry.kept) if row.entry else ()
    by_uid = {tenant.pod.uid: tenant for tenant in placed}
    if any(pod.uid not in by_uid and (pod.demand.claims or pod.demand.resource_claims) for pod in row.pending):
        return None
    return gpus_of([by_uid.get(pod.uid) or Tenant(pod, "") for pod in row.pending], sources.charges)


def length_of(row: GroupRow, sources: Sources) -> float | None:
    """How long its pending members would run."""
    end = end_if_started(row.pending, sources.tree, sources.now)
    return end - sources.now if row.pending and sources.now < end < NEVER else None


def _groups(inventory: Inventory, sources: Sources, before: Mapping[GroupKey, GroupRow]) -> Iterable[GroupRow]:
    bound: dict[GroupKey, list[Tenant]] = {}
    for stock in inventory.nodes:
        for tenant in filter(_is_workload, inventory.tenants(stock.name)):
            bound.setdefault(tenant.pod.group_key, []).append(tenant)

    def row(key: GroupKey, entry: Entry | None, position: int | None) -> GroupRow:
        old, own = before.get(key), bound.pop(key, [])
        if not old or old.entry is not entry or old.bound != own or any(tenant.pod.deleting for tenant in own):
            return _group(key, entry, position, own, sources)
        return old if old.position == position else replace(old, position=position)

    yield from (row(entry.key, entry, position) for entry, position in in_order(sources.entries))
    yield from (row(key, None, None) for key in sorted(bound))


def _is_workload(tenant: Tenant) -> bool:
    """Daemons, and other schedulers' lone pods with no device, would bury the rest. Their node lists them."""
    pod = tenant.pod
    of_note = (
        pod.marking.group is not None or pod.scheduler != "default-scheduler" or uses_devices(pod.demand, tenant.grants)
    )
    return bool(pod.node) and of_note and not pod.stays_with_node


def _group(key: GroupKey, entry: Entry | None, position: int | None, bound: list[Tenant], sources: Sources) -> GroupRow:
    now, tree, running = sources.now, sources.tree, {tenant.pod.uid for tenant in bound}
    pending = [pod for pod in entry.pods if pod.pending and pod.uid not in running] if entry else []
    queue = entry.queue if entry else tree.home(bound[0].pod.account).queue
    ends = [end_of(tenant.pod, tree, now) for tenant in bound]
    names = [str(key), key.name, key.namespace, queue, *{tenant.node for tenant in bound}]
    names += filter(None, (entry.verdict, entry.cause, *entry.kept_nodes)) if entry else ()
    for pod in (*pending, *(tenant.pod for tenant in bound)):
        names += pod.name, f"{pod.namespace}/{pod.name}"
    return GroupRow(
        key,
        queue,
        entry,
        position,
        bound,
        pending,
        min((min(tenant.pod.bound_at or tenant.pod.created, now) for tenant in bound), default=None),
        None if None in ends else max(filter(None, ends), default=None),
        searchable(names),
    )


def _node(
    stock: NodeStock,
    inventory: Inventory,
    kept: Sequence[tuple[GroupRow, Tenant]],
    queue_of: Mapping[GroupKey, str],
    sources: Sources,
) -> NodeRow:
    tenants, closed, count = inventory.tenants(stock.name), _closed(stock.node, sources.now), stock.gpus
    idle = 0 if closed else count.free
    reserved = min(idle, -(-gpus_of([tenant for _, tenant in kept], sources.charges) // ONE))
    kept_for = list({row.key: row for row, _ in kept}.values())
    keys = {tenant.pod.group_key for tenant in tenants} | {row.key for row in kept_for}
    queues = frozenset(queue_of[key] for key in keys if key in queue_of)
    names = [stock.name, closed, *{card.model for card in stock.cards}, *queues]
    for key in keys:
        names += str(key), key.name, key.namespace
    for tenant in tenants:
        names += tenant.pod.name, f"{tenant.pod.namespace}/{tenant.pod.name}"
    cards = Cards(count.used, reserved, idle - reserved, count.total - count.used - idle)
    return NodeRow(stock, tenants, closed, cards, kept_for, queues, searchable(names))


def _closed(node: Node, now: float) -> str:
    if any(taint.key in _NOT_READY for taint in node.taints):
        return "NotReady"
    if CORDON in node.taints:
        return "cordoned"
    return "maintenance" if node.window and node.window[0] <= now < node.window[1] else ""
