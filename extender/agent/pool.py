"""What the agent measured, as a DevicePool.

A device is named after its UUID. A name taken from the index would pass to the next card when one disappears, and
that card could then be granted beside its holder.
"""

import math
from collections import Counter
from collections.abc import Iterator

import orjson

from extender.model import names
from extender.model.inventory import PARENT, PROFILE
from extender.model.json import Json
from extender.model.quantity import MEMORY, format_amount
from extender.model.readings import CardReading, Host
from extender.readers.cards.flare import OF_A_WHOLE_CARD
from extender.readers.cards.models import model_of, slug
from extender.readers.nodes import read_node
from extender.readers.nvidia_smi import Card, Instance, Survey
from extender.schemas.pools import API_VERSION

GPU_DRIVER, HOST_DRIVER = "gpu.nvidia.com", "host.muster.sched"
_OF_THE_NODE = {
    *("region", "zone", "provider", "hourlyRate", "currency", "preemptible", "interruptible", "dedicated"),
    *("latencyMs", "networkBandwidth", "networkTier"),
}
_MEASURED = {"index", PROFILE, "product", "model", "driverVersion", "cudaVersion"}
_ONE_ENGINE_A_SLICE = ("Ampere", "Hopper")


def agent_pool(name: str, host: Host, survey: Survey | None, node: Json | None = None) -> Json:
    """`survey` is None on a node without GPUs. With `node`, the pool goes when that does."""
    metadata: Json = {"name": name, "annotations": {names.READINGS: orjson.dumps(_readings(host, survey)).decode()}}
    if node:
        metadata["ownerReferences"] = [
            {"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"]}
        ]
    spec: Json = {"driver": HOST_DRIVER, "nodeName": name, "devices": []}
    if survey:
        described = _described(node, survey) if node else {}
        shared = {key: value for key, value in described.items() if key not in OF_A_WHOLE_CARD}
        versions = {"driverVersion": survey.driver_version, "cudaVersion": survey.cuda_version}
        whole = {key: described[key] for key in OF_A_WHOLE_CARD if key in described}
        devices = [device for card in survey.cards for device in _devices(card, survey, whole)]
        attributes = shared | {"vendor": "nvidia"} | _given(versions)
        spec |= {"driver": GPU_DRIVER, "attributes": attributes, "devices": devices}
    return {"apiVersion": API_VERSION, "kind": "DevicePool", "metadata": metadata, "spec": spec}


def _described(node: Json, survey: Survey) -> Json:
    """The pool takes the place of the node's derived cards, so it carries on what selectors could ask of those."""
    read = read_node(node)
    derived = read.cards.units[0].attributes_of(0) if read.cards and read.cards.units else {}
    alike = len({card.product for card in survey.cards}) == 1
    # The API server stores 8.0 as 8, and would take it for a change each time.
    described = {
        k: int(v) if isinstance(v, float) and v % 1 == 0 else v for k, v in (derived | read.description).items()
    }
    return {key: value for key, value in described.items() if key in _OF_THE_NODE or (alike and key not in _MEASURED)}


def _devices(card: Card, survey: Survey, of_a_whole_card: Json) -> Iterator[Json]:
    attributes = {
        "product": card.product,
        "model": model_of("nvidia", card.product),
        "architecture": slug(card.architecture),
        "pciBusID": card.bus,
        "migCapable": card.mig_capable,
    }
    if card.instances is None:
        own = {"uuid": card.uuid, "index": card.index}
        yield _device(card.uuid.lower(), of_a_whole_card | attributes | own, card.memory or 0)
        return
    sharers = Counter(instance.gpu_instance for instance in card.instances)  # of one GPU instance's memory
    for instance in card.instances:
        profile, uuid = _identity(card, instance, survey)
        ids = {"gpuInstance": instance.gpu_instance, "computeInstance": instance.compute_instance}
        yield _device(
            f"{card.uuid.lower()}-mig-{instance.gpu_instance}-{instance.compute_instance}",
            attributes | {"uuid": uuid, PARENT: card.uuid, PROFILE: profile} | ids,
            instance.memory // sharers[instance.gpu_instance],
        )


def _device(name: str, attributes: Json, memory: int) -> Json:
    return {"name": name, "attributes": _given(attributes), "capacity": {MEMORY: format_amount(MEMORY, memory)}}


def _identity(card: Card, instance: Instance, survey: Survey) -> tuple[str, str]:
    """Its profile and UUID. The XML has neither, so without a listing they are worked out."""
    if listed := survey.listed.get((card.uuid, instance.index)):
        return listed
    gigabytes = math.ceil(instance.memory / 2**30)
    if card.memory:
        gigabytes = round(math.ceil(instance.memory / card.memory * 8) / 8 * math.ceil(card.memory / 2**30))
    engines = instance.copy_engines if card.architecture in _ONE_ENGINE_A_SLICE else None
    profile = f"{min(engines, 7)}g.{gigabytes}gb" if engines else f"{gigabytes}gb"
    return profile, f"MIG-{card.uuid}/{instance.gpu_instance}/{instance.compute_instance}"


def _readings(host: Host, survey: Survey | None) -> Json:
    cards: dict[str, CardReading] = {}
    if survey:
        for card in survey.cards:
            cards[card.uuid] = card.reading
            cards |= {_identity(card, one, survey)[1]: one.reading for one in card.instances or ()}
    facts = {"cpuModel": host.cpu_model, "cores": host.cores, "threads": host.threads, "storageType": host.storage_type}
    uses = {uuid: {key: use._asdict() for key, use in one._asdict().items() if use} for uuid, one in cards.items()}
    return _given(facts) | {"cards": uses}


def _given(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None and value != ""}
