"""Faults between the plan and the last Binding."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from extender.kube import fence
from extender.kube.client import ApiError
from extender.kube.connection import connect
from extender.model import names
from extender.sandbox import shipped
from tests.e2e.harness.objects import priority
from tests.e2e.harness.waiting import until
from tests.makers import group, node, pod


async def gather_all_but_one(cluster):
    """Two members of g wait in `bind`. The third is kept back until the result is released."""
    slow = cluster.hold_bind("g-2")
    await cluster.submit(*group("g", size=3, gpus=1))
    await slow.hit()
    await cluster.binds_waiting(2)
    return slow


async def bound_pods(cluster):
    return {name for name, on in (await cluster.nodes_of_pods()).items() if on}


async def test_no_member_is_bound_until_all_have_arrived_and_their_room_is_kept(cluster):
    await cluster.add_nodes(3, gpus=1)
    slow = await gather_all_but_one(cluster)
    # Of higher priority, so that nominations do not keep it out. It must not evict the group once that is bound.
    await cluster.create(priority("first-in-line", 10, preemptionPolicy="Never"))
    await cluster.submit(pod("intruder", gpus=1, priorityClassName="first-in-line"))
    await cluster.says("intruder", "nodes are available")
    assert await bound_pods(cluster) == set()
    slow.release()
    await cluster.settles({"g": 3, "intruder": 0})


@pytest.mark.parametrize("status", [500, 429])
async def test_a_binding_that_fails_once_is_made_again(cluster, status):
    await cluster.add_nodes(1, gpus=2)
    fault = cluster.api_calls.fail("POST .*/g-1/binding", status=status)
    await cluster.submit(*group("g", size=2, gpus=1))
    await cluster.settles({"g": 2})
    assert fault.hits == 1


async def test_a_binding_whose_reply_is_lost_counts_as_made(cluster):
    await cluster.add_nodes(1, gpus=3)
    fault = cluster.api_calls.drop_reply("POST .*/g-1/binding")
    await cluster.submit(*group("g", size=2, gpus=1), pod("after", gpus=1))
    await cluster.settles({"g": 2, "after": 1})
    await cluster.holds_nothing()
    assert fault.hits == 1


async def test_a_failed_nomination_is_written_again(cluster):
    fault = cluster.api_calls.fail("PATCH .*/g-0/status", '"nominatedNodeName":"n', times=2)
    await cluster.add_nodes(2, gpus=1)
    cluster.kube_scheduler.kill()  # it might bring the pod to `filter` even without one
    await cluster.submit(*group("g", size=2, gpus=1))
    await until(cluster.nominations, lambda nominations: len(nominations) == 2)
    assert fault.hits == 2
    await cluster.kube_scheduler.start()
    await cluster.settles({"g": 2})


@pytest.mark.parametrize("victim", ["muster", "kube_scheduler"])
async def test_a_crash_while_binds_wait_binds_nobody_and_the_group_then_starts(cluster, victim):
    await cluster.add_nodes(3, gpus=1)
    slow = await gather_all_but_one(cluster)
    process = getattr(cluster, victim)
    process.kill()
    if process is cluster.kube_scheduler:
        await cluster.binds_waiting(0)
    slow.release()
    assert await bound_pods(cluster) == set()
    await process.start()
    await cluster.settles({"g": 3})


async def test_sigterm_ends_muster_while_binds_wait(cluster):
    await cluster.add_nodes(3, gpus=1)
    slow = await gather_all_but_one(cluster)
    await cluster.muster.stop()
    assert await bound_pods(cluster) == set()
    slow.release()
    await cluster.muster.start()
    await cluster.settles({"g": 3})


async def test_a_crash_in_mid_commit_is_rolled_forward(cluster):
    await cluster.add_nodes(3, gpus=1)
    stuck = cluster.api_calls.hold("POST .*/g-2/binding")
    await cluster.submit(*group("g", size=3, gpus=1))
    await until(lambda: bound_pods(cluster), lambda bound: bound == {"g-0", "g-1"})
    cluster.muster.kill()
    await cluster.submit(pod("newcomer", gpus=1))
    stuck.release()
    await cluster.muster.start()
    await cluster.settles({"g": 3, "newcomer": 0})


async def test_the_late_binding_of_a_pod_that_waited_and_was_never_steered_is_fenced(cluster):
    await cluster.add_nodes(1, gpus=1)
    await cluster.submit(pod("busy", gpus=1, on="n0"), pod("waits", gpus=1))
    await cluster.says("waits", "nvidia.com/gpu")
    cluster.api_calls.fail("PATCH .*/waits/status", "nominatedNodeName", times=10**6)
    late = cluster.api_calls.hold("POST .*/waits/binding")
    await cluster.remove("busy")
    await late.hit()
    cluster.kube_scheduler.kill()
    cluster.muster.kill()
    await cluster.muster.start()
    [binding] = cluster.api_calls.seen("POST .*/waits/binding")
    with pytest.raises(ApiError, match=r"(?i)precondition|modified"):
        await cluster.api.create(binding.path, json.loads(binding.body))
    cluster.api_calls.reset()
    await cluster.kube_scheduler.start()
    await cluster.settles({"waits": 1})


@asynccontextmanager
async def as_muster(cluster):
    plane = cluster.rig.plane
    token = await plane.token(shipped.NAMESPACE, shipped.SERVICE_ACCOUNT)
    async with connect(plane.credentials.kubeconfig("fencer", cluster.api_calls.url, token)) as api:
        yield api


async def terms(cluster):
    return {
        name: one["metadata"].get("annotations", {}).get(names.TERM) for name, one in (await cluster.pods()).items()
    }


@pytest.mark.parametrize("status", [403, 422, None], ids=["webhook", "policy", "silence"])
async def test_a_pod_that_cannot_be_touched_is_outwaited(cluster, monkeypatch, caplog, status):
    monkeypatch.setattr(fence, "LONGEST_FLIGHT", 0.2)
    await cluster.submit(pod("guarded", schedulerName="absent"))
    touch = "PATCH .*/guarded/status"
    if status:
        cluster.api_calls.fail(touch, status=status, times=10**6)
    else:
        cluster.api_calls.hold(touch)
    async with as_muster(cluster) as api:
        await fence.fence_pods(api, frozenset({"absent"}), 7, "x")
    assert f"going on without fencing pod {cluster.namespace}/guarded" in caplog.text


async def test_a_pod_that_is_replaced_during_the_fence_is_neither_touched_nor_waited_for(cluster, caplog):
    await cluster.submit(pod("again", schedulerName="absent"), pod("plain", schedulerName="absent"))
    touch = cluster.api_calls.hold("PATCH .*/again/status")
    async with as_muster(cluster) as api:
        fencing = asyncio.create_task(fence.fence_pods(api, frozenset({"absent"}), 7, "x"))
        await touch.hit()
        await cluster.remove("again")
        await cluster.submit(pod("again", schedulerName="absent"))
        touch.release()
        await fencing
    assert (await terms(cluster), caplog.text) == ({"again": None, "plain": "7-x"}, "")


async def test_a_bind_timeout_lets_another_group_go_first(cluster):
    await cluster.redeploy("--bind-timeout=2s")
    await cluster.add_nodes(4, gpus=1)
    slow = cluster.hold_bind("g-2")
    await cluster.submit(*group("g", size=3, gpus=1))
    await slow.hit()
    await cluster.submit(*group("next", size=2, gpus=1))
    await until(lambda: bound_pods(cluster), lambda bound: bound == {"next-0", "next-1"})
    assert await cluster.metric("muster_bind_timeouts_total") >= 1

    slow.release()
    await cluster.finish("next-0", "next-1")
    await cluster.settles({"g": 3})


async def test_room_taken_by_another_scheduler_at_the_barrier_is_not_granted_twice(cluster):
    await cluster.add_nodes(3, gpus=1)
    slow = await gather_all_but_one(cluster)
    await cluster.submit(pod("foreign", gpus=1, on="n0"))
    await until(lambda: cluster.metric("muster_pods"), lambda seen: seen == 4)
    slow.release()
    await cluster.settles({"foreign": 1, "g": 0})
    await cluster.holds_nothing()


async def test_a_node_that_goes_at_the_barrier_is_planned_around(cluster):
    await cluster.add_nodes(3, gpus=1)
    slow = await gather_all_but_one(cluster)
    await cluster.api.delete("/api/v1/nodes/n0")
    await cluster.binds_waiting(0)
    await cluster.create(node("spare", gpus=1))
    slow.release()
    assert set((await cluster.settles({"g": 3})).values()) == {"n1", "n2", "spare"}
