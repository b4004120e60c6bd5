"""muster serve"""

import logging
import secrets
import sys
from enum import StrEnum
from typing import Annotated

import typer

from extender.cli import lagrange_options as lagrange
from extender.cli.options import KubeconfigOption, LevelsOption, SearchBudgetOption, duration_option, levels
from extender.model.errors import InputError
from extender.placement.budget import DEFAULT_SECONDS


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"


def serve(
    kubeconfig: KubeconfigOption = None,
    listen: Annotated[
        str, typer.Option(envvar="MUSTER_LISTEN", metavar="HOST:PORT", help="Where kube-scheduler calls.")
    ] = "127.0.0.1:8888",
    status_listen: Annotated[
        str, typer.Option(envvar="MUSTER_STATUS_LISTEN", metavar="HOST:PORT", help="Metrics and probes.")
    ] = "127.0.0.1:8889",
    scheduler_name: Annotated[
        list[str] | None,
        typer.Option(envvar="MUSTER_SCHEDULER_NAME", show_default="muster", help="A profile to plan for; repeatable."),
    ] = None,
    bind_timeout: Annotated[
        float, duration_option("MUSTER_BIND_TIMEOUT", "Give up a plan when no member has arrived for this long.")
    ] = 120,
    reserve_after: Annotated[
        float,
        duration_option("MUSTER_RESERVE_AFTER", "Keep freed room for the first in line once it has waited this long."),
    ] = 300,
    preempt: Annotated[bool, typer.Option(envvar="MUSTER_PREEMPT", help="Evict pods of lower priority.")] = True,
    topology_levels: LevelsOption = None,
    search_budget: SearchBudgetOption = DEFAULT_SECONDS,
    nominate: Annotated[
        bool,
        typer.Option(envvar="MUSTER_NOMINATE", help="Set nominatedNodeName. Off needs percentageOfNodesToScore: 100."),
    ] = True,
    lagrange_url: lagrange.Url = "",
    lagrange_token_file: lagrange.TokenFile = None,
    lagrange_node_id: lagrange.NodeId = "",
    lagrange_name: lagrange.Name = "muster",
    lagrange_address: lagrange.Address = "",
    lagrange_region: lagrange.Region = "",
    lagrange_interval: lagrange.Interval = 10,
    log_level: Annotated[LogLevel, typer.Option(envvar="MUSTER_LOG_LEVEL")] = LogLevel.INFO,
) -> None:
    """Run the extender."""
    addresses = _address("--listen", listen), _address("--status-listen", status_listen)
    if bind_timeout <= 0:
        raise InputError("--bind-timeout must be above zero")

    import uvloop

    from extender.admission.settings import Settings
    from extender.runtime.lagrange import Provider
    from extender.server.service import run_service

    identity = lagrange_node_id, lagrange_name, lagrange_address, lagrange_region
    provider = Provider(lagrange_url, lagrange_token_file, *identity, lagrange_interval) if lagrange_url else None
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("extender").setLevel(log_level.upper())
    sys.setswitchinterval(0.001)  # how long the search's thread can keep `filter` waiting
    profiles = frozenset(name for given in scheduler_name or ["muster"] for name in given.split(",") if name)
    settings = Settings(
        profiles,
        bind_timeout,
        search_budget,
        nominate,
        secrets.token_hex(4),
        reserve_after,
        preempt,
        levels(topology_levels),
    )
    uvloop.run(run_service(kubeconfig, *addresses, settings, provider))


def _address(flag: str, text: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not (port.isascii() and port.isdecimal()) or len(port) > 5 or int(port) > 65535:
        raise InputError(f"{flag} must be HOST:PORT, not {text!r}")
    return host.strip("[]") or "0.0.0.0", int(port)
