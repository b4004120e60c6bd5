"""What an intent asks of a card and its node, as tests of their attributes."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from extender.model.device import Attribute
from extender.model.quantity import MEMORY, parse_quantity
from extender.readers.cards.facts import flag, number
from extender.readers.cards.models import model_of, slug
from extender.readers.flare.fields import Fields, bare
from extender.readers.flare.regions import lies_in

GPU = "workload.resources.gpu"
DEFAULT_LATENCY_MS = 100
# A card reports less than it is sold with: a T4 of 16 GB has 15,360 MiB. Sizes are in GiB.
_SOLD_WITH = (4, 6, 8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 64, 80, 94, 96, 128, 141, 180, 192, 256, 288)
_LEAST_REPORTED = 0.93
_SAYS_NOTHING = {"nvidia", "amd", "intel", "rtx", "tesla", "geforce"}  # nvidia-a6000 is nvidia-rtx-a6000


class Condition(NamedTuple):
    text: str
    attribute: str
    accepts: Callable[[Attribute], bool]
    if_unknown: bool = False

    def holds(self, value: Attribute | None) -> bool:
        return self.if_unknown if value is None else self.accepts(value)


def card_conditions(fields: Fields) -> Iterator[Condition]:
    """Sizes are those of one card. A flag that is false asks for nothing, but for `interruptible`."""
    if model := _word(fields, f"{GPU}.model"):
        yield Condition(f"model {model}", "model", lambda own: _is_model(str(own), model))
    for name in ("architecture", "tier", "interconnect", "topology"):
        if word := _word(fields, f"{GPU}.{name}"):
            yield _one_of(name, name, [word])
    if size := fields.take(f"{GPU}.memory_min", _size):
        yield Condition(f"memory_min {size / 2**30:g}Gi", MEMORY, lambda own: _sold_with(_number(own)) >= size)
    if most := fields.take(f"{GPU}.memory_max", _size):
        yield Condition(f"memory_max {most / 2**30:g}Gi", MEMORY, lambda own: _number(own) <= most)
    if cores := fields.take(f"{GPU}.cores_max", number):
        yield Condition(f"cores_max {cores:g}", "cores", lambda own: _number(own) <= cores)
    for name, attribute, parse in (
        ("cores_min", "cores", number),
        ("clock_speed_min", "clockSpeed", _hertz),
        ("compute_capability", "computeCapability", lambda text: 0 if bare(text) == "any" else number(text)),
        ("fp32_tflops", "tflops", number),
        ("multi_gpu_efficiency", "multiGpuEfficiency", number),
    ):
        if least := fields.take(f"{GPU}.{name}", parse):
            yield _at_least(name, attribute, least)
    for name, attribute in {
        "shared": "sharingCapable",
        "dedicated": "dedicated",
        "multi_instance": "migCapable",
    }.items():
        if fields.take(f"{GPU}.{name}", flag):
            yield Condition(name, attribute, lambda own: own is True)


def node_conditions(fields: Fields) -> Iterator[Condition]:
    if location := _word(fields, "constraints.location"):
        yield Condition(f"location {location}", "region", lambda own: lies_in(str(own), location))
    if zone := _word(fields, "constraints.availability_zone"):
        yield _one_of("availability_zone", "zone", [zone])
    if (providers := fields.take_each("constraints.providers", str)) and "any" not in map(bare, providers):
        yield _one_of("providers", "provider", providers)
    given = fields.take("constraints.max_latency_ms", number)
    latency = DEFAULT_LATENCY_MS if given is None else given
    yield Condition(f"max_latency_ms {latency:g}", "latencyMs", lambda own: _number(own) <= latency, given is None)
    if bandwidth := fields.take("constraints.performance.min_network_bandwidth", _gigabits):
        yield _at_least("min_network_bandwidth", "networkBandwidth", bandwidth)
    # Spot is allowed, never demanded. FLARE marks it under two names, and either permission covers both.
    if not any([fields.take("constraints.preemptible", flag), fields.take(f"{GPU}.interruptible", flag)]):
        for attribute in ("preemptible", "interruptible"):
            yield Condition(f"{attribute} false", attribute, lambda own: own is not True, if_unknown=True)


def _word(fields: Fields, path: str) -> str:
    word = fields.take(path, str) or ""
    return "" if bare(word) == "any" else word


def _one_of(name: str, attribute: str, words: list[str]) -> Condition:
    return Condition(f"{name} {', '.join(words)}", attribute, lambda own: bare(own) in map(bare, words))


def _at_least(name: str, attribute: str, least: float) -> Condition:
    return Condition(f"{name} {least:g}", attribute, lambda own: _number(own) >= least)


def _number(value: Attribute) -> float:
    """A pool's attribute may be any text, which then meets no bound."""
    try:
        return float(value)
    except ValueError:
        return math.nan


def _is_model(own: str, wanted: str) -> bool:
    def name(model: str) -> str:
        return "".join(word for word in slug(model).split("-") if word not in _SAYS_NOTHING)

    return name(wanted) in (name(own), name(model_of("nvidia", own)))


def _sold_with(reported: float) -> float:
    sizes = (size << 30 for size in _SOLD_WITH)
    return next((size for size in sizes if _LEAST_REPORTED * size <= reported <= size), reported)


def _size(text: str) -> float:
    size = float(parse_quantity(text))
    if size and size < 2**20:
        raise ValueError("a size with its unit, such as 16Gi")
    return size


def _hertz(text: str) -> float:
    speed = float(parse_quantity(text.replace(" ", "").removesuffix("Hz")))
    if speed and speed < 10**6:
        raise ValueError("a speed with its unit, such as 1.5G")
    return speed


def _gigabits(text: str) -> float:
    """A bare number is in Gbps, as a node's annotation is."""
    rate = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?) ?(?:([MGT])(?:bps)?)?", text)
    if not rate:
        raise ValueError("a bandwidth such as 10Gbps")
    return float(rate[1]) * {"M": 0.001, "T": 1000}.get(rate[2], 1)
