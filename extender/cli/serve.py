"""muster serve"""

import gc
import math
import re
import secrets
import socket
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from extender.cli import lagrange_options as lagrange
from extender.cli.options import (
    HalfLifeOption,
    KeepForOption,
    KubeconfigOption,
    LevelsOption,
    OrderOption,
    PerNamespaceOption,
    ReclaimOption,
    ReserveAfterOption,
    SearchBudgetOption,
    duration_option,
    levels,
)
from extender.model.errors import InputError
from extender.model.queue import Order, Reclaim
from extender.placement.budget import DEFAULT_SECONDS


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def serve(
    kubeconfig: KubeconfigOption = None,
    listen: Annotated[
        str, typer.Option(envvar="MUSTER_LISTEN", metavar="HOST:PORT", help="Where kube-scheduler calls.")
    ] = "127.0.0.1:8888",
    status_listen: Annotated[
        str, typer.Option(envvar="MUSTER_STATUS_LISTEN", metavar="HOST:PORT", help="Metrics, probes and the page.")
    ] = "127.0.0.1:8889",
    scheduler_name: Annotated[
        list[str] | None,
        typer.Option(envvar="MUSTER_SCHEDULER_NAME", show_default="muster", help="A profile to plan for; repeatable."),
    ] = None,
    bind_timeout: Annotated[
        float, duration_option("MUSTER_BIND_TIMEOUT", "Give up a plan when no member has arrived for this long.")
    ] = 120,
    reserve_after: ReserveAfterOption = 300,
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
    evict_half_bound_after: Annotated[
        float | None,
        duration_option("MUSTER_EVICT_HALF_BOUND_AFTER", "Evict a group that has run short of members for this long."),
    ] = None,
    lease: Annotated[
        str | None,
        typer.Option(
            envvar="MUSTER_LEASE", metavar="NAMESPACE/NAME", help="Lead only while kube-scheduler holds this Lease."
        ),
    ] = None,
    identity: Annotated[
        str | None, typer.Option(envvar="MUSTER_IDENTITY", help="That kube-scheduler's host name. Default: this one's.")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(envvar="MUSTER_TLS_CERT", help="The verbs' certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(envvar="MUSTER_TLS_KEY", help="Its key.")] = None,
    client_ca: Annotated[
        Path | None,
        typer.Option(envvar="MUSTER_CLIENT_CA", help="The authority that signs kube-scheduler's certificate."),
    ] = None,
    log_level: Annotated[LogLevel, typer.Option(envvar="MUSTER_LOG_LEVEL")] = LogLevel.INFO,
    log_format: Annotated[LogFormat, typer.Option(envvar="MUSTER_LOG_FORMAT")] = LogFormat.TEXT,
    restart_after: Annotated[
        float | None,
        duration_option(
            "MUSTER_RESTART_AFTER", "Restart a group that has run short for this long, if it fits elsewhere."
        ),
    ] = None,
    reclaim: ReclaimOption = Reclaim.GUARANTEE,
    usage_half_life: HalfLifeOption = 7 * 86400,
    queue_per_namespace: PerNamespaceOption = False,
    order: OrderOption = Order.AGE,
    keep_for: KeepForOption = 12 * 3600,
    webhook_listen: Annotated[
        str | None,
        typer.Option(
            envvar="MUSTER_WEBHOOK_LISTEN", metavar="HOST:PORT", help="Where the API server calls, to gate new pods."
        ),
    ] = None,
    webhook_cert: Annotated[
        Path | None, typer.Option(envvar="MUSTER_WEBHOOK_CERT", help="The webhook's certificate.")
    ] = None,
    webhook_key: Annotated[Path | None, typer.Option(envvar="MUSTER_WEBHOOK_KEY", help="Its key.")] = None,
    gate_above: Annotated[
        int, typer.Option(envvar="MUSTER_GATE_ABOVE", min=0, metavar="N", help="Gate new pods once this many wait.")
    ] = 200,
    autoscaler: Annotated[
        bool,
        typer.Option(
            envvar="MUSTER_AUTOSCALER", help="Show an autoscaler only the groups that lack nothing but nodes."
        ),
    ] = False,
) -> None:
    """Run the extender."""
    from extender.server.listeners import listener, verbs_listener, webhook_listener

    addresses = verbs_listener(listen, tls_cert, tls_key, client_ca), listener("--status-listen", status_listen)
    webhook = webhook_listener(webhook_listen, webhook_cert, webhook_key)
    if lease is not None and not re.fullmatch(r"[a-z0-9-]+/[a-z0-9.-]+", lease):
        raise InputError(f"--lease must be NAMESPACE/NAME, not {lease!r}")
    if keep_for <= 0:
        raise InputError("--keep-for must be above zero")
    if bind_timeout <= 0:
        raise InputError("--bind-timeout must be above zero")

    gc.set_threshold(200_000, 10, 50)  # a page of pods is 200,000 containers, none of them in a cycle
    import uvloop

    from extender.admission.settings import Settings
    from extender.kube.lease import Election
    from extender.runtime.lagrange import Provider
    from extender.server.service import run_service
    from extender.telemetry.logs import start_logging

    registration = lagrange_node_id, lagrange_name, lagrange_address, lagrange_region
    provider = Provider(lagrange_url, lagrange_token_file, *registration, lagrange_interval) if lagrange_url else None
    start_logging(log_level, as_json=log_format is LogFormat.JSON)
    sys.setswitchinterval(0.0003)  # how long another thread can keep the event loop waiting, at each system call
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
        evict_half_bound_after,
        restart_after=math.inf if restart_after is None else restart_after,
        reclaim=reclaim,
        usage_half_life=usage_half_life,
        queue_per_namespace=queue_per_namespace,
        order=order,
        keep_for=keep_for,
        autoscaler=autoscaler,
        gate_above=gate_above,
    )
    namespace, _, name = (lease or "").partition("/")
    election = Election(namespace, name, identity or socket.gethostname()) if lease else None
    uvloop.run(run_service(kubeconfig, *addresses, settings, provider, election, webhook))
