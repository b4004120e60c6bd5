"""Members come late, go early, finish and are replaced."""

from tests.e2e.harness.objects import deployment, job
from tests.e2e.harness.waiting import until
from tests.makers import group, pod


async def test_an_incomplete_group_holds_nothing_until_its_last_member_comes(cluster):
    await cluster.add_nodes(3, gpus=1)
    *early, late = group("g", size=3, gpus=1)
    await cluster.submit(*early)
    await cluster.says("g-0", "group g", "2 of", "3")
    await cluster.submit(*group("other", size=3, gpus=1))
    await cluster.settles({"g": 0, "other": 3})

    await cluster.finish("other-0", "other-1", "other-2")
    await cluster.submit(late)
    await cluster.settles({"g": 3})


async def test_a_member_deleted_at_the_barrier_releases_the_others(cluster):
    await cluster.add_nodes(3, gpus=1)
    members = group("g", size=3, gpus=1)
    slow = cluster.hold_bind("g-2")
    await cluster.submit(*members)
    await cluster.binds_waiting(2)

    await cluster.remove("g-0")
    await cluster.binds_waiting(0)
    slow.release()
    await cluster.holds_nothing()
    await cluster.settles({"g": 0})

    await cluster.submit(members[0])
    await cluster.settles({"g": 3})


async def test_a_replacement_needs_no_quorum(cluster):
    await cluster.add_nodes(3, gpus=1)
    await cluster.submit(*group("g", size=3, gpus=1))
    await cluster.settles({"g": 3})
    await cluster.remove("g-0", "g-1")
    await cluster.submit(pod("replacement", gpus=1, group="g", size=3))
    await cluster.settles({"g": 2})


async def test_no_room_is_kept_for_members_that_succeeded(cluster):
    await cluster.add_nodes(2, gpus=1)
    await cluster.submit(*group("g", size=2, gpus=1))
    await cluster.settles({"g": 2})
    await cluster.finish("g-0")
    await cluster.submit(pod("next", gpus=1))
    await cluster.settles({"g": 1, "next": 1})


async def test_members_beyond_the_size_run_as_room_allows(cluster):
    await cluster.add_nodes(3, gpus=1)
    await cluster.submit(*group("g", size=2, members=4, gpus=1))
    running = await cluster.settles({"g": 3})
    await cluster.finish(min(running))
    assert len(running.keys() | (await cluster.settles({"g": 3})).keys()) == 4


async def test_a_required_member_is_among_those_that_start(cluster):
    launcher = pod("launcher", gpus=2, group="g", size=2, marks={"required": "true"})
    await cluster.submit(*group("g", size=2, members=3, gpus=1), launcher)
    await cluster.settles({"g": 0})
    await cluster.add_nodes(1, gpus=3)
    assert "launcher" in await cluster.settles({"g": 2})


async def test_nothing_starts_while_a_required_member_does_not_fit(cluster):
    await cluster.add_nodes(2, gpus=1)
    launcher = pod("launcher", gpus=2, group="g", size=2, marks={"required": "true"})
    await cluster.submit(launcher, *group("g", size=2, gpus=1))
    await cluster.settles({"g": 0})


async def test_a_name_used_again_takes_its_new_size(cluster):
    await cluster.add_nodes(2, gpus=1)
    await cluster.submit(*group("g", size=2, gpus=1))
    await cluster.settles({"g": 2})
    await cluster.remove("g-0", "g-1")
    await cluster.submit(*group("g", size=3, gpus=1))
    await cluster.says("g-0", "group g", "nvidia.com/gpu")
    await cluster.settles({"g": 0})


async def test_a_group_found_half_bound_at_start_goes_before_an_older_one(cluster):
    await cluster.add_nodes(3, gpus=1)
    await cluster.muster.stop()
    await cluster.submit(*group("early", size=2, gpus=1))
    await cluster.submit(pod("half-0", gpus=1, group="half", size=3, on="n0"), *group("half", size=3, gpus=1)[1:])
    await cluster.muster.start()
    await cluster.settles({"half": 3, "early": 0})


async def test_jobs_take_turns_and_complete(cluster):
    await cluster.add_nodes(3, gpus=1)
    await cluster.create(job("first", size=2, gpus=1))
    await cluster.settles({"first": 2})
    await cluster.create(job("second", size=3, gpus=1))
    await until(cluster.pods, lambda pods: len(pods) == 5)
    await cluster.finish(*await cluster.settles({"first": 2, "second": 0}))
    await cluster.settles({"second": 3})

    path = f"/apis/batch/v1/namespaces/{cluster.namespace}/jobs/first"
    await until(lambda: cluster.api.get(path), lambda first: first["status"].get("succeeded") == 2)


async def test_a_deployments_lost_pod_is_replaced(cluster):
    await cluster.add_nodes(2, gpus=1)
    await cluster.create(deployment("serve", replicas=2, size=2, gpus=1))
    lost, kept = await cluster.settles({"serve": 2})
    await cluster.remove(lost)
    assert kept in await cluster.settles({"serve": 2})
