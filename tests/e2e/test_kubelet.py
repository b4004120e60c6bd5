"""The stand-in for the kubelets, on which the other tests lean."""

from tests.e2e.harness.waiting import HOLD, until
from tests.makers import pod


async def phase_becomes(cluster, name, phase):
    await until(cluster.pods, lambda pods: pods[name]["status"]["phase"] == phase, hold=HOLD)


async def test_a_deleted_pod_stops_but_stays_until_its_finalizer_is_removed(cluster):
    await cluster.add_nodes(1)
    await cluster.submit(pod("kept", on="n0"))
    await cluster.patch_pod("kept", {"metadata": {"finalizers": ["example.com/keep"]}})
    await cluster.delete("kept")
    await phase_becomes(cluster, "kept", "Failed")
    await cluster.patch_pod("kept", {"metadata": {"finalizers": None}})
    await until(cluster.pods, lambda pods: not pods)


async def test_pods_start_only_once_it_is_no_longer_paused(cluster):
    await cluster.add_nodes(1)
    with cluster.kubelet.paused():
        await cluster.submit(pod("p", on="n0"))
        await phase_becomes(cluster, "p", "Pending")
    await phase_becomes(cluster, "p", "Running")
