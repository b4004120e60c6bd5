"""The flags with which `serve` reports to a Lagrange server."""

from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import duration_option

Url = Annotated[str, typer.Option(envvar="MUSTER_LAGRANGE_URL", help="Report to this Lagrange server. Default: off.")]
TokenFile = Annotated[Path | None, typer.Option(envvar="MUSTER_LAGRANGE_TOKEN_FILE", help="Holds its bearer token.")]
NodeId = Annotated[str, typer.Option(envvar="MUSTER_LAGRANGE_NODE_ID", help="This provider's public key, in hex.")]
Name = Annotated[str, typer.Option(envvar="MUSTER_LAGRANGE_NAME", help="This provider's name.")]
Address = Annotated[str, typer.Option(envvar="MUSTER_LAGRANGE_ADDRESS", help="As /ip4/ADDRESS/tcp/PORT.")]
Region = Annotated[str, typer.Option(envvar="MUSTER_LAGRANGE_REGION", help="Default: the region of most nodes.")]
Interval = Annotated[float, duration_option("MUSTER_LAGRANGE_INTERVAL", "The time between resource reports.")]
