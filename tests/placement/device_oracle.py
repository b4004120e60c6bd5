"""A brute-force judge of device choices. It reads raw objects, and shares no code with Muster.

A device is its spec with `pool` and `id` added, and a use is a device with the amounts taken, or None for all of it.
"""

import json
from collections import Counter
from itertools import combinations, product

from tests.placement.oracle import labels, name, requests

GPU = "nvidia.com/gpu"


def devices_of(pools):
    return [d | {"pool": pool, "id": (name(pool), d["name"])} for pool in pools for d in pool["spec"]["devices"]]


def claims_of(pod):
    return json.loads(pod["metadata"]["annotations"].get("muster.sched/claims", "[]"))


def reaches(node, device):
    spec = device["pool"]["spec"]
    return (
        spec.get("nodeName", name(node)) == name(node) and spec.get("nodeSelector", {}).items() <= labels(node).items()
    )


def is_card(device):
    return device["pool"]["spec"]["driver"].startswith("gpu.") and "nodeName" in device["pool"]["spec"]


def qualifies(ask, device):
    sorts = json.loads(ask["selector"].removeprefix("device.sort in "))
    return device["attributes"]["sort"] in sorts and not device.get("unschedulable")


def taken(ask, device):
    if "each" not in ask:
        return False if device.get("shareOnly") else None
    block = device.get("blockSize", {}).get("memory", 1)
    asked, size = ask["each"]["memory"], device["capacity"]["memory"]
    return asked <= size and min(-(-asked // block) * block, size)


def agree(devices, attribute, distinct=False):
    values = [device["attributes"].get(attribute) for device in devices]
    return None not in values and len(set(values)) == (len(values) if distinct else 1)


def satisfies(ask, uses):
    devices = [device for device, _ in uses]
    got = sum(device["capacity"]["memory"] if amount is None else amount for device, amount in uses)
    return (
        ask.get("count", 1)
        <= len({device["id"] for device in devices})
        == len(uses)
        <= ask.get("maxCount", ask.get("count", 1))
        and all(qualifies(ask, d) and amount is not False and taken(ask, d) == amount for d, amount in uses)
        and got >= ask.get("total", {}).get("memory", 0)
        and all(agree(devices, attribute) for attribute in ask.get("matchAttributes", []))
        and all(agree(devices, attribute, distinct=True) for attribute in ask.get("distinctAttributes", []))
    )


def ways(claim, devices):
    for ask in claim.get("oneOf", [claim]):
        usable = [(device, taken(ask, device)) for device in devices if qualifies(ask, device)]
        least = ask.get("count", 1)
        for count in range(least, (ask.get("maxCount", least) if "total" in ask else least) + 1):
            yield from (list(uses) for uses in combinations(usable, count) if satisfies(ask, uses))


def within_capacity(uses):
    by_device, drawn = {}, Counter()
    for device, amount in uses:
        by_device.setdefault(device["id"], (device, []))[1].append(amount)
    for device, amounts in by_device.values():
        if len(amounts) > 1 if None in amounts else sum(amounts) > device["capacity"]["memory"]:
            return False
        for counter, amount in device.get("consumes", {}).items():
            drawn[device["id"][0], counter] += amount
            if drawn[device["id"][0], counter] > device["pool"]["spec"]["counters"][counter]:
                return False
    return True


def is_valid(seats):
    """Each seat is a pod, its node, and the uses of each of its claims."""
    uses, shared, used = [], {}, Counter()
    by_plugin = {name(node) for pod, node, _ in seats if GPU in requests(pod)}
    for pod, node, chosen in seats:
        devices = [device for own in chosen.values() for device, _ in own]
        matched = pod["metadata"]["annotations"].get("muster.sched/match-attributes")
        if matched and devices and not agree(devices, matched):
            return False
        if any(not reaches(node, d) or (is_card(d) and name(node) in by_plugin) for d in devices):
            return False
        for claim, own in chosen.items():
            if claim != "shared" or claim not in shared:
                uses += own
            key = sorted((device["id"], amount) for device, amount in own)
            if claim == "shared" and shared.setdefault(claim, key) != key:
                return False
        for resource, amount in requests(pod).items():
            used[name(node), resource] += amount
            if used[name(node), resource] > int(node["status"]["allocatable"].get(resource, 0)):
                return False
    return within_capacity(uses)


def fits(nodes, devices, seats, pods):
    if not pods:
        return True
    claims = claims_of(pods[0])
    for node in nodes:
        reached = [device for device in devices if reaches(node, device)]
        for choice in product(*(list(ways(claim, reached)) for claim in claims)):
            more = [*seats, (pods[0], node, {claim["name"]: own for claim, own in zip(claims, choice, strict=True)})]
            if is_valid(more) and fits(nodes, devices, more, pods[1:]):
                return True
    return False
