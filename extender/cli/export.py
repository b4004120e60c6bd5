"""muster export"""

import re
import sys
from enum import StrEnum
from typing import Annotated

import typer

from extender.cli.options import BAD_INPUT, ClusterFiles, DocumentFormat, KubeconfigOption, LiveOption
from extender.model.errors import InputError
from extender.model.words import listed

export = typer.Typer(no_args_is_help=True, help="Print capacity, or a group, in another system's format.")

FormatOption = Annotated[DocumentFormat, typer.Option("--output", "-o", help="How to print it.")]


class JsonOnly(StrEnum):
    JSON = "json"


@export.command()
def flavors(
    files: ClusterFiles = None,
    output: FormatOption = DocumentFormat.YAML,
    live: LiveOption = False,
    kubeconfig: KubeconfigOption = None,
    domain: Annotated[str, typer.Option(help="The FLUIDOS domain, with which each name starts.")] = "fluidos.eu",
    node_id: Annotated[str, typer.Option(help="The FLUIDOS node that offers them.")] = "muster",
    ip: Annotated[str, typer.Option(help="That node's gateway.")] = "",
    namespace: Annotated[str, typer.Option(help="Default: none, so kubectl chooses.")] = "",
) -> None:
    """A FLUIDOS Flavor for each GPU node.

    A malformed value is named and left out, and the exit status is then 2.
    """
    from extender.cli.inputs import load_inventory
    from extender.cli.printing import print_document, print_notes
    from extender.exports.flavors import Seller, flavors

    if len(domain) > 200 or not all(re.fullmatch(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?", part) for part in domain.split(".")):
        raise InputError(f"--domain must be a DNS name in lower case, not {domain[:80]!r}")
    nodes, seller = load_inventory(files, live, kubeconfig).nodes, Seller(domain, node_id, ip, namespace)
    faults: list[str] = []
    items = [flavor for stock in nodes for flavor in flavors(stock, seller, faults)]
    print_document({"apiVersion": "v1", "kind": "List", "items": items}, output)
    print_notes(faults)
    if faults or any(stock.faults for stock in nodes):
        raise typer.Exit(BAD_INPUT)


@export.command()
def lagrange(
    files: ClusterFiles = None,
    output: FormatOption = DocumentFormat.JSON,
    live: LiveOption = False,
    kubeconfig: KubeconfigOption = None,
    node_id: Annotated[str, typer.Option(help="The provider's public key, in hex.")] = "",
    region: Annotated[str, typer.Option(help="Default: the region of most nodes.")] = "",
) -> None:
    """Lagrange's resource report."""
    from extender.cli.inputs import load_inventory
    from extender.cli.printing import print_document
    from extender.exports.lagrange import report

    print_document(report(load_inventory(files, live, kubeconfig), node_id, region), output)


@export.command()
def jgf(
    files: ClusterFiles = None,
    output: Annotated[JsonOnly, typer.Option("--output", "-o", help="The format is JSON.")] = JsonOnly.JSON,
    live: LiveOption = False,
    kubeconfig: KubeconfigOption = None,
    cluster: Annotated[str, typer.Option(help="The root vertex's name.")] = "k8scluster",
    memory_chunk: Annotated[int, typer.Option(min=1, metavar="MIB", help="The memory in one vertex.")] = 1024,
    total: Annotated[bool, typer.Option("--total", help="All capacity, and not only what is free.")] = False,
) -> None:
    """Flux's graph of what is free."""
    from extender.cli.inputs import load_inventory
    from extender.cli.printing import print_notes
    from extender.exports.jgf import Graph, takes_work

    nodes = load_inventory(files, live, kubeconfig).nodes
    if left_out := [stock.name for stock in nodes if not takes_work(stock)]:
        print_notes([f"cordoned and control-plane nodes are left out: {listed(left_out, ', ')}"])
    sys.stdout.buffer.writelines(Graph(list(filter(takes_work, nodes)), cluster, memory_chunk, total).lines())


@export.command()
def jobspec(
    files: ClusterFiles = None,
    output: FormatOption = DocumentFormat.YAML,
    live: LiveOption = False,
    kubeconfig: KubeconfigOption = None,
    group: Annotated[str, typer.Option(metavar="[NAMESPACE/]NAME", help="Default: all with a pod to place.")] = "",
    canonical: Annotated[
        bool, typer.Option("--canonical", help="Version 9999, which can ask for memory and any accelerator.")
    ] = False,
) -> None:
    """A group as Flux jobspecs, one for each shape of pod."""
    from extender.cli.inputs import given_documents, load
    from extender.cli.printing import print_document, print_notes
    from extender.exports.jobspec import jobspecs
    from extender.readers.tasks import read_groups

    pods = load(given_documents(files, live), live, kubeconfig, pending=True).pods
    notes: list[str] = []
    groups = read_groups(pods, group, notes)
    specs = [spec for key, tasks in groups.items() for spec in jobspecs(key, tasks, canonical, notes)]
    for number, document in enumerate([specs] if output is DocumentFormat.JSON else specs):
        print(end="---\n" * (number > 0))
        print_document(document, output)
    print_notes(notes)
