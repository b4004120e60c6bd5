import math
import random
from dataclasses import replace

import pytest

from extender.cache.cluster import Cache
from extender.cache.ends import expected_end
from extender.placement.room.endings import expected_ends
from extender.readers.nodes import read_node
from extender.readers.pods import read_pod
from tests.makers import node, pod


@pytest.mark.parametrize("seed", range(10))
def test_remembered_ends_are_those_of_each_pod_as_pods_come_and_go_and_time_jumps_about(seed):
    rng, cache = random.Random(seed), Cache()
    for name in "abcdef":
        cache.set_node(name, read_node(node(name)))
    for _ in range(200):
        uid, marks = f"p{rng.randrange(10)}", {"duration": rng.choice([None, "10s", "60s"])}
        made = read_pod(pod(uid, cpu=1, on=rng.choice("abcdef"), marks=marks))
        odd = rng.choice([{}] * 4 + [{"deadline": 50.0}, {"deleting": True, "gone_by": 1030.0}])
        cache.set_pod(uid, rng.choice([None, *[replace(made, uid=uid, bound_at=rng.uniform(960, 1020), **odd)] * 3]))
        cache.now = rng.uniform(1000, 1100)
        tenants, ends = expected_ends(cache.snapshot([]))
        assert {tenant.pod.uid for tenant in tenants} == cache.pods.keys()
        found = [None if math.isnan(end) else end for end in ends.tolist()]
        assert found == [expected_end(tenant.pod, None, cache.now) for tenant in tenants]
