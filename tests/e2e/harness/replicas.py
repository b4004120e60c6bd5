"""Two replicas as the Deployment runs them, under a real election."""

import asyncio
import subprocess
from contextlib import suppress
from functools import cache

import aiohttp

from extender.kube.client import ApiError
from extender.sandbox import shipped
from extender.sandbox.schedulers import MusterPod

LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{shipped.NAMESPACE}/leases/muster"


@cache
def own_hostname_prefix():
    """kube-scheduler's identity is its host name, so each needs a UTS namespace. None where there is no way to one."""
    for prefix in (["unshare", "--uts"], ["unshare", "--user", "--map-root-user", "--uts"]):
        with suppress(OSError):
            if subprocess.run([*prefix, "hostname", "probe"], capture_output=True).returncode == 0:
                return prefix
    return None


class Replica:
    def __init__(self, plane, token, name, flags=(), api_url=None):
        self.name = name
        self.pod = pod = MusterPod(plane, token, name)
        self.muster, self.kube_scheduler = pod.muster, pod.kube_scheduler
        kubeconfig = api_url and plane.credentials.kubeconfig(f"{name}-by-proxy", api_url, token)
        election = [f"--lease={shipped.NAMESPACE}/muster", f"--identity={name}"]
        self.muster.command = pod.muster_command([*election, *flags], kubeconfig)
        config = pod.shipped_config()
        config["leaderElection"] |= {
            "leaderElect": True,
            "leaseDuration": "10s",
            "renewDeadline": "8s",
            "retryPeriod": "500ms",
        }
        pod.write_config(config)
        renamed = ["/bin/sh", "-c", f'PATH=/usr/bin:/bin; hostname {name} && exec "$@"', "sh"]
        self.kube_scheduler.command = [*own_hostname_prefix(), *renamed, *self.kube_scheduler.command]

    async def leads(self):
        with suppress(aiohttp.ClientError):
            async with aiohttp.request("GET", f"http://{self.pod.status_address}/metrics") as response:
                return "\nmuster_leader 1.0" in await response.text()
        return False


async def holder(api):
    """The name of the replica that holds the Lease, and the term."""
    try:
        spec = (await api.get(LEASE))["spec"]
    except ApiError:
        return "", 0
    return (spec.get("holderIdentity") or "").partition("_")[0], spec.get("leaseTransitions", 0)


async def start_replicas(plane, flags=(), first_api_url=None):
    """The first one leads."""
    token = await plane.token(shipped.NAMESPACE, shipped.SERVICE_ACCOUNT)
    first, second = Replica(plane, token, "first", flags, first_api_url), Replica(plane, token, "second", flags)
    await asyncio.gather(first.pod.start(), second.muster.start())
    while (await holder(plane.api))[0] != "first":
        await asyncio.sleep(0.05)
    await second.kube_scheduler.start()
    return first, second
