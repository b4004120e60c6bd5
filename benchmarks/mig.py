"""Cards with the partitions of an A100 40GB, and groups of mixed MIG profiles."""

import json
import random

from tests.makers import node, pod

# Compute slices, memory slices, and the memory slices at which an instance may start.
PROFILES = {
    "1g.5gb": (1, 1, range(7)),
    "1g.5gb+me": (1, 1, range(7)),
    "1g.10gb": (1, 2, (0, 2, 4, 6)),
    "2g.10gb": (2, 2, (0, 2, 4)),
    "3g.20gb": (3, 4, (0, 4)),
    "4g.20gb": (4, 4, (0,)),
    "7g.40gb": (7, 8, (0,)),
}
MIX = ["1g.5gb", "1g.10gb", "2g.10gb", "3g.20gb", "4g.20gb"]


def instance(card: int, profile: str, start: int) -> dict:
    compute, width, _ = PROFILES[profile]
    consumes = {"memory": f"{5 * width}Gi", "compute": compute} | {f"slice-{start + i}": 1 for i in range(width)}
    consumes |= {"media": 1} if profile in ("1g.5gb+me", "7g.40gb") else {}
    return {
        "name": f"gpu-{card}-{profile.replace('+', '-')}-{start}",
        "attributes": {"mig-profile": profile, "card": card},
        "capacity": {"memory": f"{5 * width}Gi"},
        "consumes": {f"gpu-{card}-{counter}": amount for counter, amount in consumes.items()},
    }


def mig_pool(node_name: str, cards: int) -> dict:
    counters, devices = {}, []
    for card in range(cards):
        own = {"memory": "40Gi", "compute": 7, "media": 1} | {f"slice-{index}": 1 for index in range(8)}
        counters |= {f"gpu-{card}-{counter}": amount for counter, amount in own.items()}
        attributes = {"uuid": f"GPU-{node_name}-{card}", "index": card, "card": card}
        whole = {"capacity": {"memory": "40Gi"}, "consumes": {f"gpu-{card}-memory": "40Gi"}}
        devices.append({"name": f"gpu-{card}", "attributes": attributes, **whole})
        devices += (instance(card, profile, start) for profile, (_, _, starts) in PROFILES.items() for start in starts)
    spec = {"driver": "gpu.nvidia.com", "nodeName": node_name, "counters": counters, "devices": devices}
    return {"apiVersion": "muster.sched/v1alpha1", "kind": "DevicePool", "metadata": {"name": node_name}, "spec": spec}


def mig_claims(profile: str) -> dict:
    return {"claims": json.dumps([{"name": "mig", "selector": f'device["mig-profile"] == "{profile}"'}])}


def mig_group(profiles: list[str]) -> list[dict]:
    size = len(profiles)
    return [pod(f"m{index}", group="g", size=size, marks=mig_claims(one)) for index, one in enumerate(profiles)]


def holder(name: str, node_name: str, devices: list[str]) -> dict:
    entries = [{"claim": "mig", "driver": "gpu.nvidia.com", "pool": node_name, "device": one} for one in devices]
    return pod(name, on=node_name, marks={"allocation": json.dumps({"version": 1, "devices": entries})})


def full_card(rng: random.Random) -> list[tuple[str, int]]:
    """Instances of MIX at random places, until no more fit."""
    places = [(profile, start) for profile in MIX for start in PROFILES[profile][2]]
    rng.shuffle(places)
    chosen, slices, compute = [], set(), 7
    for profile, start in places:
        needed, width, _ = PROFILES[profile]
        if needed <= compute and slices.isdisjoint(range(start, start + width)):
            chosen.append((profile, start))
            slices.update(range(start, start + width))
            compute -= needed
    return chosen


def used_cluster(rng: random.Random, nodes: int, cards: int, used: float) -> tuple[list[dict], list[str]]:
    """Every card is laid out full, and a part of the instances is running. Returns the others' profiles too."""
    objects, vacant = [], []
    for name in (f"n{index}" for index in range(nodes)):
        held = []
        for card in range(cards):
            for profile, start in full_card(rng):
                if rng.random() < used:
                    held.append(instance(card, profile, start)["name"])
                else:
                    vacant.append(profile)
        objects += [node(name), mig_pool(name, cards), holder(f"t-{name}", name, held)]
    return objects, vacant


def tight_mig_set(seed: int) -> list[dict]:
    """A group that fills 1 to 32 cards to the brim, in a random order."""
    rng = random.Random(seed)
    objects, vacant = used_cluster(rng, rng.choice([1, 2, 4]), rng.choice([1, 2, 4, 8]), rng.choice([0, 0, 0.2]))
    rng.shuffle(vacant)
    return objects + mig_group(vacant)
