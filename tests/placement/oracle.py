"""A brute-force judge of placements. It reads raw objects, and shares no code with Muster."""

from itertools import product

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def name(obj):
    return obj["metadata"]["name"]


def labels(obj):
    return obj["metadata"]["labels"]


def is_required(pod):
    return pod["metadata"]["annotations"].get("muster.sched/required") == "true"


def terms(pod, kind):
    return pod["spec"].get("affinity", {}).get(kind, {}).get(REQUIRED, [])


def picks(term, pod):
    return term["labelSelector"]["matchLabels"].items() <= labels(pod).items()


def together(key, a, b):
    return key in labels(a) and labels(a)[key] == labels(b).get(key)


def selected(pod, node):
    return pod["spec"].get("nodeSelector", {}).items() <= labels(node).items()


def suits(pod, node):
    tolerated = not node["spec"].get("taints") or pod["spec"].get("tolerations")
    return selected(pod, node) and tolerated and not node["spec"].get("unschedulable")


def requests(pod):
    return {"pods": 1} | {r: int(q) for r, q in pod["spec"]["containers"][0]["resources"]["requests"].items()}


def ports(pod):
    return [(p["hostPort"], p.get("hostIP")) for p in pod["spec"]["containers"][0].get("ports", [])]


def has_room(pod, node, seats):
    here = [other for other, at in seats if at is node]
    for resource in requests(pod):
        if sum(requests(other).get(resource, 0) for other in here) > int(
            node["status"]["allocatable"].get(resource, 0)
        ):
            return False
    used = [port for other in here if other is not pod for port in ports(other)]
    return not any(a == b and (x == y or not x or not y) for (a, x), (b, y) in product(ports(pod), used))


def is_apart(pod, node, seats):
    return not any(
        picks(term, b) and together(term["topologyKey"], node, at)
        for other, at in seats
        if other is not pod
        for a, b in ((pod, other), (other, pod))
        for term in terms(a, "podAntiAffinity")
    )


def is_near(pod, node, running, members):
    own = terms(pod, "podAffinity")
    keys = [term["topologyKey"] for term in own]

    def matches(other):
        return all(picks(term, other) for term in own)

    def in_series(other):
        return matches(other) and terms(other, "podAffinity") == own

    anchors = [at for other, at in running if matches(other)]
    may_seed = not any(key in labels(at) for at in anchors for key in keys)
    anchors += [at for other, at in members if matches(other) and not in_series(other)]
    series = [at for other, at in members if in_series(other)]
    for key in keys:
        if not any(together(key, node, at) for at in anchors + series):
            return False
        seeds = {labels(at).get(key) for at in series if not any(together(key, at, anchor) for anchor in anchors)}
        if len(seeds) > may_seed:
            return False
    return True


def is_even(pod, node, nodes, seats):
    constraints = pod["spec"].get("topologySpreadConstraints", [])
    keys = {constraint["topologyKey"] for constraint in constraints}
    if not keys <= labels(node).keys():
        return False
    for constraint in constraints:
        key = constraint["topologyKey"]
        counted = [other for other in nodes if keys <= labels(other).keys() and selected(pod, other)]
        counts = {labels(other)[key]: 0 for other in counted}
        for other, at in seats:
            if picks(constraint, other) and at in counted:
                counts[labels(at)[key]] += 1
        floor = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        if counts[labels(node)[key]] - floor > constraint["maxSkew"]:
            return False
    return True


def is_valid(nodes, running, members):
    """`running` and `members` are pairs of pod and node."""
    seats = running + members
    return all(
        suits(pod, node)
        and has_room(pod, node, seats)
        and is_apart(pod, node, seats)
        and is_near(pod, node, running, members)
        and is_even(pod, node, nodes, seats)
        for pod, node in members
    )


def most_members(nodes, running, pods, size):
    """The most members that any valid placement has, or 0 if none reaches `size`."""
    best = 0
    choices = [[n for n in nodes if suits(pod, n)] + ([] if is_required(pod) else [None]) for pod in pods]
    for choice in product(*choices):
        members = [(pod, node) for pod, node in zip(pods, choice, strict=True) if node]
        if len(members) >= max(size, best + 1) and is_valid(nodes, running, members):
            best = len(members)
    return best
