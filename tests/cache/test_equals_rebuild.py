"""After any sequence of events, the cache equals one built afresh from the objects that are left."""

import json
from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from extender.cache.cluster import Cache
from extender.model.placement import Tenant
from extender.readers.kinds import NODE, POD
from extender.readers.pods import read_pod
from extender.runtime.feed import Feed
from tests.makers import HOST, apart, near, node, pod
from tests.planning import seeded

NODES = st.sampled_from(["a", "b", "c"])
PODS = st.sampled_from([f"p{index}" for index in range(5)])
SHARE = {"claim": "c", "driver": "gpu.nvidia.com", "pool": "p", "device": "d", "amounts": {"memory": "1Gi"}}
ALLOCATIONS = [
    {"marks": {"allocation": json.dumps({"version": version, "devices": [entry]})}}
    for version, entry in [(1, SHARE), (1, SHARE | {"grant": "g"}), (1, SHARE | {"amounts": {}}), (2, SHARE)]
]
PROBES = [
    read_pod(pod("probe", labels={"app": "x"}, affinity=near(HOST, app="y"))),
    read_pod(pod("probe", ports=[80])),
]


def contents(cache):
    snapshot = cache.snapshot([])
    return {
        "nodes": snapshot.nodes.nodes,
        "pods": cache.pods,
        "free": {resource: column.tolist() for resource, column in snapshot.free.items()},
        "used": {name: dict(cache.used(name)) for name in "abc"},
        "tenants": {name: set(tenants) for name, tenants in snapshot.tenants.items()},
        "ledger": snapshot.ledger,
        "census": dict(cache.census.counts),
        "unreadable": snapshot.unreadable,
        "neighbours": [set(cache.snapshot([probe]).neighbours) for probe in PROBES],
    }


class CacheMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cache = Cache()
        self.feeds = {kind: Feed(kind, lambda k, v, kind=kind: kind.store(self.cache, k, v)) for kind in (NODE, POD)}
        self.stored = {NODE: {}, POD: {}}
        self.reserved = {}
        self.uids = iter(range(10**6))

    def put(self, kind, raw, anew):
        name = raw["metadata"]["name"]
        old = self.stored[kind].get(name)
        if old and anew:
            self.feeds[kind].delete(old)
        raw["metadata"]["uid"] = old["metadata"]["uid"] if old and not anew else f"uid{next(self.uids)}"
        self.stored[kind][name] = raw
        self.feeds[kind].put(raw)

    @rule(name=NODES, gpus=st.integers(0, 4), tpus=st.integers(0, 1), anew=st.booleans())
    def put_node(self, name, gpus, tpus, anew):
        self.put(NODE, node(name, gpus=gpus, resources={"google.com/tpu": 4} if tpus else {}), anew)

    @rule(
        name=PODS,
        on=st.none() | NODES,
        cpu=st.sampled_from(["0", "1", "100m", "70"]),
        gpus=st.integers(0, 3),
        phase=st.sampled_from(["Pending", "Running", "Running", "Succeeded", "Failed"]),
        app=st.sampled_from("xy"),
        extra=st.sampled_from([{}, {"ports": [80]}, {"affinity": apart(HOST, app="x")}, *ALLOCATIONS]),
        terminating=st.booleans(),
        anew=st.booleans(),
    )
    def put_pod(self, name, on, cpu, gpus, phase, app, extra, terminating, anew):
        raw = pod(name, on=on, cpu=cpu, gpus=gpus, labels={"app": app}, **extra) | {"status": {"phase": phase}}
        if terminating:
            raw["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
        self.put(POD, raw, anew)
        if on:
            self.reserved.pop(raw["metadata"]["uid"], None)

    @rule(target_kind=st.sampled_from([NODE, POD]), name=NODES | PODS, missed=st.booleans())
    def delete(self, target_kind, name, missed):
        feed, stored = self.feeds[target_kind], self.stored[target_kind]
        if gone := stored.pop(name, None):
            if not missed:
                return feed.delete(gone)
            for raw in stored.values():
                feed.put(raw)
            feed.retain({raw["metadata"]["uid"] for raw in stored.values()})
        return None

    @rule(name=PODS, on=st.none() | NODES)
    def reserve_or_release(self, name, on):
        raw = self.stored[POD].get(name)
        if raw and on:
            self.cache.reserve(Tenant(read_pod(raw), on))
            if "nodeName" not in raw["spec"]:
                self.reserved[raw["metadata"]["uid"]] = on
        elif raw:
            self.cache.release(raw["metadata"]["uid"])
            self.reserved.pop(raw["metadata"]["uid"], None)

    @invariant()
    def equals_a_fresh_one(self):
        fresh = Cache()
        for kind in (POD, NODE):
            for raw in self.stored[kind].values():
                kind.store(fresh, kind.key(raw["metadata"]), kind.read(raw))
        for uid, on in self.reserved.items():
            if uid in fresh.pods:
                fresh.reserve(Tenant(fresh.pods[uid], on))
        assert contents(self.cache) == contents(fresh)

    @invariant()
    def counts_each_gpu_once(self):
        expected = Counter()
        for raw in self.stored[POD].values():
            alive = raw["status"]["phase"] not in ("Succeeded", "Failed")
            on = (alive and raw["spec"].get("nodeName")) or self.reserved.get(raw["metadata"]["uid"])
            expected[on] += int(raw["spec"]["containers"][0]["resources"]["requests"].get("nvidia.com/gpu", 0))
        for name in "abc":
            assert self.cache.used(name).get("nvidia.com/gpu", 0) == expected[name]


TestCache = CacheMachine.TestCase
TestCache.settings = seeded(100, stateful_step_count=40)
