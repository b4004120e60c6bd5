"""muster agent"""

import asyncio
import logging
import re
import socket
from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import DocumentFormat, KubeconfigOption, duration_option
from extender.model.errors import InputError


def agent(
    node_name: Annotated[
        str,
        typer.Option(
            "--node-name",
            "--node",
            envvar=["MUSTER_NODE_NAME", "NODE_NAME"],
            show_default="the host's name",
            help="This node, and so its pool.",
        ),
    ] = "",
    kubeconfig: KubeconfigOption = None,
    from_file: Annotated[
        str | None, typer.Option(envvar="MUSTER_FROM_FILE", metavar="XML", help="Saved output of nvidia-smi -q -x.")
    ] = None,
    nvidia_smi: Annotated[str, typer.Option(envvar="MUSTER_NVIDIA_SMI", help="The program to run.")] = "nvidia-smi",
    gpus: Annotated[bool, typer.Option(envvar="MUSTER_GPUS", help="Off reports only the CPU and the disk.")] = True,
    interval: Annotated[float, duration_option("MUSTER_INTERVAL", "The time between measurements.")] = 30,
    timeout: Annotated[float, duration_option("MUSTER_TIMEOUT", "How long nvidia-smi may take.")] = 20,
    host_root: Annotated[Path, typer.Option(envvar="MUSTER_HOST_ROOT", help="Holds proc and sys.")] = Path("/"),
    storage_path: Annotated[
        Path, typer.Option(envvar="MUSTER_STORAGE_PATH", help="A file on the disk that pods write to.")
    ] = Path("/etc/hosts"),  # in a pod, the kubelet mounts it from its own directory
    once: Annotated[bool, typer.Option("--once", help="Publish once, and exit.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the pool; needs no cluster.")] = False,
    output: Annotated[DocumentFormat, typer.Option("--output", "-o", help="For --dry-run.")] = DocumentFormat.YAML,
) -> None:
    """Publish one node's cards as a DevicePool."""
    name = node_name or socket.gethostname().lower()
    if not re.fullmatch(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?", name):
        raise InputError(f"{name[:80]!r} is not a node's name; give one with --node-name")
    if interval <= 0 or timeout <= 0:
        raise InputError("--interval and --timeout must be above zero")
    if from_file is not None and not gpus:
        raise InputError("--from-file and --no-gpus cannot both be given")
    if from_file == "-" and not (once or dry_run):
        raise InputError("standard input can be read only once; add --once or --dry-run")

    from extender.agent.gpus import NvidiaSmi
    from extender.agent.pool import agent_pool
    from extender.agent.rounds import Instruments, run_agent
    from extender.cli.printing import print_document

    source = NvidiaSmi(nvidia_smi, timeout) if from_file is None else from_file
    instruments = Instruments(source if gpus else None, host_root, storage_path)
    logging.basicConfig(format="muster: %(message)s" if once or dry_run else "%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("extender").setLevel(logging.INFO)
    if dry_run:
        print_document(agent_pool(name, *asyncio.run(instruments.measure())), output)
    else:
        asyncio.run(run_agent(kubeconfig, name, instruments, None if once else interval))
