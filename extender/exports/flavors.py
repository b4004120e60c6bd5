"""FLUIDOS Flavors, with the GPU fields that FLARE matches on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from extender.model.device import ONE, Attribute
from extender.model.errors import InputError
from extender.model.inventory import PROFILE, Item, NodeStock
from extender.model.json import Json
from extender.model.names import PREFIX
from extender.model.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, format_amount, parse_quantity

API_VERSION = "nodecore.fluidos.eu/v1alpha1"
_STEPS = {"cpuStep": "1", "memoryStep": "100Mi", "podsStep": "1", "gpuStep": "1"}
_MINIMA = {"cpuMin": "0", "memoryMin": "0", "podsMin": "0", "gpuMin": "0"}


@dataclass(frozen=True, slots=True)
class Seller:
    domain: str
    node_id: str
    address: str
    namespace: str


def _quantity(value: Attribute) -> str:
    """In Kubernetes' canonical form, where 1.8G is 1800M."""
    amount = round(parse_quantity(str(value)) * 1000)
    for suffix in ("m", "", "k", "M", "G", "T"):
        if amount % 1000 or suffix == "T":
            break
        amount //= 1000
    return f"{amount}{suffix}" if amount else "0"


def _decimal(value: Attribute) -> str:
    return f"{Decimal(str(float(value))).normalize():f}"


def _whole_or_more(value: Attribute) -> int:
    """The field is an integer, and half a millisecond must not become none."""
    return -int(-float(value) // 1)


# Each field's attribute, and how it is written. One that is false, zero or empty is left out, as upstream does.
_FIELDS: dict[str, tuple[str, Callable[[Attribute], Any]]] = {
    "vendor": ("vendor", str),
    "model": ("model", str),
    "tier": ("tier", str),
    "architecture": ("architecture", str),
    "compute_capability": ("computeCapability", lambda value: str(float(value))),
    "clock_speed": ("clockSpeed", _quantity),
    "fp32_tflops": ("tflops", float),
    "interconnect": ("interconnect", str),
    "interconnect_bandwidth": ("interconnectBandwidth", _quantity),
    "topology": ("topology", str),
    "multi_gpu_efficiency": ("multiGpuEfficiency", _decimal),
    "shared": ("sharingCapable", lambda value: value is True),
    "sharing_strategy": ("sharingStrategy", str),
    "dedicated": ("dedicated", lambda value: value is True),
    "interruptible": ("interruptible", lambda value: value is True),
    "multi_instance": ("migCapable", lambda value: value is True),
    **{f"{use}_score": (f"{use}Score", float) for use in ("training", "inference", "hpc", "graphics")},
    "network_bandwidth": ("networkBandwidth", _quantity),
    "network_latency_ms": ("latencyMs", _whole_or_more),
    "network_tier": ("networkTier", str),
    "region": ("region", str),
    "zone": ("zone", str),
    "hourly_rate": ("hourlyRate", float),
    "provider": ("provider", str),
    "pre_emptible": ("preemptible", lambda value: value is True),
}
_ALWAYS = {"vendor": "", "model": "", "cores": "0", "clock_speed": "0"}
_ALWAYS |= {"interconnect_bandwidth": "0", "network_bandwidth": "0"}


def flavors(stock: NodeStock, seller: Seller, faults: list[str]) -> Iterator[Json]:
    """A Flavor holds one model, so a node of unlike cards gets several, which divide the rest of it between them."""
    kinds: dict[str, list[Item]] = {}
    for card in () if stock.set_aside else stock.cards:
        kinds.setdefault(f"{card.model} {card.attributes.get(PROFILE, '')} {_memory(card)}", []).append(card)
    for kind, cards in kinds.items():
        identity = f"{seller.node_id} {stock.name} {kind if len(kinds) > 1 else ''}"
        name = f"{seller.domain}-k8slice-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
        yield _flavor(name, stock, cards, seller, faults)


def _flavor(name: str, stock: NodeStock, cards: Sequence[Item], seller: Seller, faults: list[str]) -> Json:
    def share(resource: str) -> str:
        return format_amount(resource, stock.resource(resource).free * len(cards) // len(stock.cards))

    attributes, free = stock.node.description | cards[0].attributes, sum(card.free for card in cards)
    gpu = _gpu(cards, attributes, lambda fault: faults.append(f"node {stock.name}: {fault}"))
    priced = "hourly_rate" in gpu or attributes.get("hourlyRate") == 0
    if "hourly_rate" in gpu and len(cards) < len(stock.cards):
        gpu["hourly_rate"] = round(gpu["hourly_rate"] * len(cards) / len(stock.cards), 6)
    characteristics = {
        "architecture": stock.node.architecture,
        "cpu": share(CPU),
        "memory": share(MEMORY),
        "pods": share(PODS),
        "storage": share(EPHEMERAL_STORAGE),
        "gpu": gpu,
    }
    return {
        "apiVersion": API_VERSION,
        "kind": "Flavor",
        "metadata": {
            "name": name,
            **({"namespace": seller.namespace} if seller.namespace else {}),
            "annotations": {f"{PREFIX}node": stock.name, f"{PREFIX}free-gpus": str(free)},
        },
        "spec": {
            "providerID": seller.node_id,
            "owner": {"domain": seller.domain, "nodeID": seller.node_id, "ip": seller.address},
            "price": {
                "amount": _decimal(gpu.get("hourly_rate", 0)) if priced else "",
                "currency": str(attributes.get("currency", "")),
                "period": "hourly" if priced else "",
            },
            "availability": bool(free) and not stock.cordoned,
            "flavorType": {
                "typeIdentifier": "K8Slice",
                "typeData": {
                    "characteristics": characteristics,
                    "properties": {},
                    "policies": {"partitionability": _MINIMA | _STEPS},
                },
            },
        },
    }


def _gpu(cards: Sequence[Item], attributes: dict[str, Attribute], report: Callable[[str], None]) -> Json:
    count = len(cards)
    gpu: Json = _ALWAYS | {"count": count, "memory": format_amount(MEMORY, _memory(cards[0]) * count)}
    cores = "cores", lambda value: _quantity(int(value) * count)
    for field, (attribute, write) in (_FIELDS | {"cores": cores}).items():
        try:
            if attribute in attributes and (value := write(attributes[attribute])):
                gpu[field] = value
        except (ValueError, OverflowError, InputError):  # a pool's attributes may be of any type
            report(f"the attribute {attribute} of its cards is {str(attributes[attribute])[:60]!r}, not a number")
    return dict(sorted(gpu.items()))


def _memory(card: Item) -> int:
    return card.capacity[MEMORY].total // ONE if MEMORY in card.capacity else 0
