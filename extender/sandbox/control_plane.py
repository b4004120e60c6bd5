"""etcd, kube-apiserver and kube-controller-manager, with Muster's RBAC in place and a stand-in for the kubelets."""

import asyncio
import os
import platform
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp

from extender.kube.client import Api
from extender.kube.connection import connect
from extender.sandbox import shipped
from extender.sandbox.credentials import ADMIN, Credentials
from extender.sandbox.kubelet import Kubelet
from extender.sandbox.objects import Objects
from extender.sandbox.programs import installed_programs
from extender.sandbox.workspace import LOOPBACK, Probe, Process, Workspace

TOKEN_SECONDS = 365 * 24 * 3600
PROBE_TIMEOUT = aiohttp.ClientTimeout(total=5)

# With no kubelets, the first would taint every node as unreachable. The others would only add writes.
IDLE_CONTROLLERS = ("node-lifecycle-controller", "persistentvolume-attach-detach-controller", "ttl-controller")


class ControlPlane:
    """Made by `control_plane()`."""

    api: Api
    objects: Objects
    kubelet: Kubelet

    def __init__(self, programs: Path, workspace: Workspace, feature_gates: Sequence[str]) -> None:
        self.programs = programs
        self.workspace = workspace
        self.credentials = Credentials(workspace)
        self._feature_gates = feature_gates
        etcd_url, api_address = f"https://{workspace.free_address()}", workspace.free_address()
        self.url = f"https://{api_address}"
        self.kubeconfig = self.credentials.kubeconfig(ADMIN, self.url, self.credentials.tokens[ADMIN])
        self.etcd = self._etcd(etcd_url)
        self.api_server = self._api_server(api_address, etcd_url)
        self.controller_manager = self._controller_manager()

    def add_component(
        self, name: str, program: str, flags: Sequence[str], ready_path: str = "/readyz", address: str | None = None
    ) -> Process:
        """One of Kubernetes' programs, serving on loopback. It is not started yet."""
        address = address or self.workspace.free_address()
        command = [
            str(self.programs / program),
            f"--bind-address={LOOPBACK}",
            f"--secure-port={address.rpartition(':')[2]}",
            f"--tls-cert-file={self.credentials.certificate}",
            f"--tls-private-key-file={self.credentials.key}",
            *(f"--feature-gates={gate}" for gate in self._feature_gates),
            *flags,
        ]
        return self.workspace.add_process(name, command, self.probe(f"https://{address}{ready_path}"))

    def probe(self, url: str) -> Probe:
        async def answers_ok() -> bool:
            try:
                async with (
                    aiohttp.ClientSession(timeout=PROBE_TIMEOUT) as session,
                    session.get(url, ssl=self.credentials.tls) as response,
                ):
                    return response.status == 200
            except (aiohttp.ClientError, TimeoutError):
                return False

        return answers_ok

    async def token(self, namespace: str, service_account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        reply = await self.api.create(path, {"spec": {"expirationSeconds": TOKEN_SECONDS}})
        return str(reply["status"]["token"])

    def _etcd(self, url: str) -> Process:
        peer_url = f"https://{self.workspace.free_address()}"
        command = [
            str(self.programs / "etcd"),
            "--data-dir=etcd",
            "--logger=zap",
            "--unsafe-no-fsync",  # the data dies with the sandbox
            "--heartbeat-interval=20",
            "--election-timeout=100",  # a lone member waits this long before it elects itself
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        ]
        for side in ("", "peer-"):
            command += [
                f"--{side}client-cert-auth",
                f"--{side}trusted-ca-file={self.credentials.authority}",
                f"--{side}cert-file={self.credentials.certificate}",
                f"--{side}key-file={self.credentials.key}",
            ]
        # etcd 3.4 runs on Arm only when told to.
        environment = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() in ("aarch64", "arm64") else {}
        return self.workspace.add_process("etcd", command, self.probe(f"{url}/health"), environment)

    def _api_server(self, address: str, etcd_url: str) -> Process:
        flags = [
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",  # an Endpoints object may not hold a loopback address
            f"--etcd-servers={etcd_url}",
            f"--etcd-cafile={self.credentials.authority}",
            f"--etcd-certfile={self.credentials.certificate}",
            f"--etcd-keyfile={self.credentials.key}",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.credentials.token_file}",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self.credentials.key}",
            f"--service-account-signing-key-file={self.credentials.key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--allow-privileged",
            "--shutdown-watch-termination-grace-period=1s",  # open watches would hold up a stop for a minute
            # The first refuses pods copied without their accounts. The second taints new nodes until a kubelet reports.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        ]
        if any("DRADeviceTaints=true" in gates for gates in self._feature_gates):
            flags.append("--runtime-config=resource.k8s.io/v1alpha3=true")  # kube-scheduler then waits for it
        return self.add_component("kube-apiserver", "kube-apiserver", flags, address=address)

    def _controller_manager(self) -> Process:
        flags = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--controllers=" + ",".join(["*", *(f"-{name}" for name in IDLE_CONTROLLERS)]),
            "--feature-gates=WatchListClient=false",  # this etcd cannot serve it, and each refusal is logged
            "--pvclaimbinder-sync-period=1s",  # a volume and claim made together otherwise wait up to 15 s
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
            f"--flex-volume-plugin-dir={self.workspace.folder / 'flex-volumes'}",  # the default is made under /usr
        ]
        return self.add_component("kube-controller-manager", "kube-controller-manager", flags, "/healthz")


@asynccontextmanager
async def control_plane(feature_gates: Sequence[str] = ()) -> AsyncIterator[ControlPlane]:
    """A running control plane with no nodes and no scheduler. Gates are given as `Name=true`."""
    programs = await installed_programs()
    _bypass_proxies()
    async with AsyncExitStack() as stack:
        plane = ControlPlane(programs, stack.enter_context(Workspace()), feature_gates)
        await plane.etcd.start()
        await plane.api_server.start()
        plane.api = await stack.enter_async_context(connect(plane.kubeconfig))
        plane.objects = Objects(plane.api)
        await plane.objects.load(shipped.cluster_objects())
        await plane.controller_manager.start()
        plane.kubelet = Kubelet(plane.api)
        stack.push_async_callback(_cancel, asyncio.create_task(plane.kubelet.run()))
        yield plane


def _bypass_proxies() -> None:
    """Python's clients, unlike Go's, would send loopback calls to $HTTPS_PROXY."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if exempt != "*" and LOOPBACK not in exempt.split(","):
        os.environ["no_proxy"] = f"{exempt},{LOOPBACK}".lstrip(",")


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
