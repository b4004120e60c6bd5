"""A control plane with Muster in it, left running for kubectl."""

import asyncio
import shlex
from collections.abc import Sequence

from extender.readers.files import Document
from extender.sandbox.control_plane import control_plane
from extender.sandbox.programs import KUBERNETES
from extender.sandbox.samples import as_documents, default_nodes
from extender.sandbox.schedulers import muster_pod, stock_scheduler
from extender.sandbox.shipped import SCHEDULER_NAME

CHECK_SECONDS = 0.5

INSTRUCTIONS = """
The sandbox is ready, with {nodes}. In another terminal:

  export KUBECONFIG={kubeconfig}
  export PATH={programs}:"$PATH"
  export MUSTER_SERVER=http://{status_address}
  kubectl get nodes

Pods with `schedulerName: {scheduler}` go through Muster, and others through a stock kube-scheduler.
A bound pod becomes Running, but no container is started.

  Page     http://{status_address}/
  Metrics  http://{status_address}/metrics
  Logs     {folder}

Press Ctrl-C to stop it and remove everything."""


async def keep_running(documents: Sequence[Document], feature_gates: Sequence[str]) -> None:
    """Ends by cancellation, or with an error when one of the programs dies."""
    if not any(document.body.get("kind") == "Node" for document in documents):
        documents = [*as_documents(default_nodes()), *documents]
    print(f"Starting a Kubernetes {KUBERNETES} control plane on loopback.", flush=True)
    async with control_plane(feature_gates) as plane:
        # First the objects, so that no pod is placed before the pods that the files show as running.
        await plane.objects.load(documents)
        pod = await muster_pod(plane)
        await asyncio.gather(pod.start(), stock_scheduler(plane).start())
        nodes = sum(document.body["kind"] == "Node" for document in documents)
        instructions = INSTRUCTIONS.format(
            nodes="1 node" if nodes == 1 else f"{nodes:,} nodes",
            kubeconfig=shlex.quote(str(plane.kubeconfig)),
            programs=shlex.quote(str(plane.programs)),
            scheduler=SCHEDULER_NAME,
            status_address=pod.status_address,
            folder=plane.workspace.folder,
        )
        print(instructions, flush=True)
        while True:
            plane.workspace.check()
            await asyncio.sleep(CHECK_SECONDS)
