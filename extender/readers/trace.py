"""Nodes and pods in the CSV form of Alibaba's 2023 GPU trace. A pod's cards become a claim."""

from dataclasses import replace
from functools import lru_cache

from extender.model.claim import BUILT_IN_CLASS, Ask, Claim
from extender.model.constraints import ANY_NODE, NodeRules, Requirement
from extender.model.device import ONE, Device, PoolKey, Source
from extender.model.errors import InputError
from extender.model.frozen import Amounts, FrozenMap
from extender.model.node import Node
from extender.model.pod import Demand, Pod
from extender.model.pool import Pool, derived_pool_name, make_pool
from extender.model.quantity import CPU, MEMORY
from extender.model.trace import card_name
from extender.readers.cards.facts import MAX_CARDS
from extender.readers.tables import Row, read_table

MODEL_LABEL = "model"
_DRIVER = "gpu.nvidia.com"
_MOST_MILLICORES = _MOST_MEBIBYTES = 10**12


def read_trace_nodes(path: str) -> list[Node]:
    nodes: dict[str, tuple[Node, int]] = {}
    for row in read_table(path, ("sn", "cpu_milli", "memory_mib", "gpu"), ("model",)):
        name, count = row.text("sn"), row.number("gpu", MAX_CARDS)
        if name in nodes:
            raise row.fault(f"node {name!r} is on line {nodes[name][1]} already")
        if name.lower() in ("total", "totals", "sum"):
            raise row.fault(f"{name!r} looks like the sum of the other rows; remove it, or rename the node")
        labels = FrozenMap({MODEL_LABEL: row.cells["model"].upper()})
        nodes[name] = Node(name, _amounts(row), labels, cards=_cards(name, count) if count else None), row.line
    if not nodes:
        raise InputError(f"{path}: there is no node below the header")
    return [node for node, _ in nodes.values()]


def read_trace_pods(path: str) -> list[Pod]:
    """In file order. Names may repeat, as they do in a trace that was lengthened with copies."""
    pods, demands = [], dict[tuple[str, ...], Demand]()
    columns = ("cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
    for row in read_table(path, ("name", *columns), ("gpu_spec",)):
        asked = tuple(row.cells[column] for column in (*columns, "gpu_spec"))
        if asked not in demands:
            demands[asked] = _demand(row)
        pods.append(Pod(str(row.line), "default", row.text("name"), demands[asked]))
    return pods


def unknown_models(nodes: list[Node], pods: list[Pod]) -> list[str]:
    """Those that some pod asks for and no node has."""
    rules = {pod.demand.node_rules for pod in pods} - {ANY_NODE}
    asked = {model for rule in rules for model in rule.required[0][0][0].values}
    return sorted(asked - {node.labels[MODEL_LABEL] for node in nodes})


def _demand(row: Row) -> Demand:
    requests, count = _amounts(row), row.number("num_gpu", MAX_CARDS)
    share = row.number("gpu_milli", ONE) if count or row.cells["gpu_milli"] else 0
    if count and not share:
        raise row.fault(f"num_gpu is {count}, but gpu_milli is 0; write {ONE} for whole cards")
    models = frozenset(filter(None, map(str.strip, row.cells["gpu_spec"].upper().split("|"))))
    selector = ((Requirement(MODEL_LABEL, "In", models),),)
    ask = Ask(device_class=BUILT_IN_CLASS, count=count, max_count=count, fraction=share % ONE)
    return Demand(
        requests, NodeRules((selector,)) if models else ANY_NODE, claims=(Claim("gpu", (ask,)),) if count else ()
    )


def _amounts(row: Row) -> Amounts:
    amounts = {CPU: row.number("cpu_milli", _MOST_MILLICORES), MEMORY: row.number("memory_mib", _MOST_MEBIBYTES) << 20}
    return FrozenMap((resource, amount) for resource, amount in amounts.items() if amount)


def _cards(node: str, count: int) -> Pool:
    pool = _template(count)
    units = tuple(replace(unit, node=node) for unit in pool.units)
    return replace(pool, key=PoolKey(_DRIVER, derived_pool_name(node)), units=units)


@lru_cache(maxsize=64)
def _template(count: int) -> Pool:
    return make_pool(PoolKey(_DRIVER, ""), Source.LABELS, [Device(card_name(i), node="*") for i in range(count)])
