"""Rules that tie a member to nodes, to volumes and to its siblings."""

from collections import Counter

from tests.e2e.harness.objects import claim, mounts, storage_class, volume
from tests.e2e.harness.waiting import until
from tests.makers import HOST, ZONE, apart, group, near, node, pod, prefer, spread


async def test_workers_join_their_leader_in_the_zone_that_holds_them_all(cluster):
    await cluster.create(node("a0", gpus=2, zone="a"), node("b0", gpus=2, zone="b"), node("b1", gpus=1, zone="b"))
    workers = group("g", size=4, members=3, gpus=1, affinity=near(ZONE, role="leader"))
    await cluster.submit(*workers, pod("leader", cpu=1, group="g", size=4, labels={"role": "leader"}))
    assert set((await cluster.settles({"g": 4})).values()) == {"b0", "b1"}


async def test_a_group_is_spread_evenly_over_zones(cluster):
    await cluster.create(node("a0", gpus=8, zone="a"), node("b0", gpus=8, zone="b"))
    labels = {"app": "g"}
    await cluster.submit(*group("g", size=8, gpus=1, labels=labels, topologySpreadConstraints=[spread(ZONE, labels)]))
    assert Counter((await cluster.settles({"g": 8})).values()) == {"a0": 4, "b0": 4}


async def test_members_that_avoid_each_other_wait_for_a_node_each(cluster):
    await cluster.add_nodes(2)
    await cluster.submit(*group("g", size=3, cpu=1, labels={"app": "g"}, affinity=apart(HOST, app="g")))
    await cluster.settles({"g": 0})
    await cluster.create(node("third"))
    assert len(set((await cluster.settles({"g": 3})).values())) == 3


async def test_selectors_taints_and_host_ports_are_planned_for_rather_than_vetoed(cluster):
    vetoes = await cluster.metric("muster_vetoes_total")
    pool, taint = {"pool": "train"}, {"key": "dedicated", "effect": "NoSchedule"}
    await cluster.create(
        node("other-pool", cpu=2),
        node("not-tolerated", cpu=2, labels=pool, taints=[{"key": "broken", "effect": "NoSchedule"}]),
        node("port-taken", cpu=2, labels=pool),
        node("tolerated", labels=pool, taints=[taint]),
        node("plain", labels=pool),
    )
    await cluster.submit(pod("listener", ports=[8080], on="port-taken"))
    tolerations = [{"key": "dedicated", "operator": "Exists"}]
    await cluster.submit(*group("g", size=2, cpu=1, ports=[8080], nodeSelector=pool, tolerations=tolerations))
    placed = await cluster.settles({"listener": 1, "g": 2})
    assert {placed["g-0"], placed["g-1"]} == {"tolerated", "plain"}
    assert await cluster.metric("muster_vetoes_total") == vetoes


async def test_pinning_a_member_to_a_node_does_not_silence_its_preference(cluster):
    await cluster.create(node("snug", gpus=2), node("liked", gpus=8, labels={"disk": "ssd"}))
    await cluster.submit(*group("g", size=2, gpus=1, affinity=prefer(disk="ssd")))
    assert await cluster.settles({"g": 2}) == {"g-0": "liked", "g-1": "liked"}


async def test_a_member_goes_where_its_volume_is(cluster):
    vetoes = await cluster.metric("muster_vetoes_total")
    await cluster.create(node("a0", gpus=2, zone="a"), node("b0", gpus=8, zone="b"))
    disk = f"{cluster.namespace}-disk"
    await cluster.create(volume(disk, reachable_from=(ZONE, "b")), claim("data", volume=disk))
    path = f"/api/v1/namespaces/{cluster.namespace}/persistentvolumeclaims/data"
    await until(lambda: cluster.api.get(path), lambda data: data["status"]["phase"] == "Bound")

    await cluster.submit(pod("reader", gpus=1, group="g", size=2, volumes=mounts("data")), pod("x", group="g", size=2))
    assert (await cluster.settles({"g": 2}))["reader"] == "b0"
    assert await cluster.metric("muster_vetoes_total") == vetoes


async def test_a_group_waits_for_a_claim_that_does_not_exist_yet(cluster):
    await cluster.add_nodes(1)
    await cluster.submit(pod("reader", group="g", size=2, volumes=mounts("corpus")), pod("other", group="g", size=2))
    await cluster.says("other", "group g", "corpus")
    disk = f"{cluster.namespace}-disk"
    await cluster.create(volume(disk), claim("corpus", volume=disk))
    await cluster.settles({"g": 2})


async def test_a_claim_that_waits_for_its_consumer_finds_the_node_with_a_local_volume(cluster):
    await cluster.create(node("snug", gpus=1), node("has-disk", gpus=8))
    local = f"{cluster.namespace}-local"
    await cluster.create(
        storage_class(local),
        volume(local, reachable_from=(HOST, "has-disk"), storage_class=local),
        claim("data", storage_class=local),
    )
    await cluster.submit(pod("reader", gpus=1, group="g", size=2, volumes=mounts("data")), pod("x", group="g", size=2))
    assert (await cluster.settles({"g": 2}))["reader"] == "has-disk"


async def test_siblings_wait_while_a_members_volume_is_provisioned(cluster):
    await cluster.add_nodes(2, gpus=1)
    name = f"{cluster.namespace}-dynamic"
    await cluster.create(storage_class(name, "disks.example.com"), claim("data", storage_class=name))
    await cluster.submit(
        pod("reader", gpus=1, group="g", size=2, volumes=mounts("data")), pod("other", gpus=1, group="g", size=2)
    )

    async def selected_node():
        data = await cluster.api.get(f"/api/v1/namespaces/{cluster.namespace}/persistentvolumeclaims/data")
        return data["metadata"].get("annotations", {}).get("volume.kubernetes.io/selected-node")

    selected = await until(selected_node)
    await cluster.binds_waiting(1)
    assert await cluster.nodes_of_pods() == {"reader": None, "other": None}

    # What the storage driver would do.
    owner = {"namespace": cluster.namespace, "name": "data"}
    await cluster.create(volume(name, reachable_from=(HOST, selected), storage_class=name, claimRef=owner))
    assert (await cluster.settles({"g": 2}))["reader"] == selected
