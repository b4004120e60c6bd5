"""muster plan"""

import sys
from typing import Annotated

import typer

from extender.cli.options import (
    NOT_PLACED,
    KubeconfigOption,
    LevelsOption,
    Output,
    OutputOption,
    SearchBudgetOption,
    levels,
)
from extender.placement.budget import DEFAULT_SECONDS


def plan(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Nodes, pods and workloads; - is stdin.")],
    output: OutputOption = Output.TABLE,
    live: Annotated[bool, typer.Option("--live", help="Take nodes and running pods from the cluster.")] = False,
    kubeconfig: KubeconfigOption = None,
    search_budget: SearchBudgetOption = DEFAULT_SECONDS,
    topology_levels: LevelsOption = None,
) -> None:
    """Say where groups would go, changing nothing."""
    from extender.admission.dry_run import dry_run
    from extender.cli.inputs import load
    from extender.cli.printing import print_json, print_table
    from extender.exports.plan import plain, plan_json, plan_table
    from extender.readers.files import read_documents

    decisions = dry_run(load(read_documents(files), live, kubeconfig).cache, search_budget, levels(topology_levels))
    if output is Output.JSON:
        print_json(plan_json(decisions))
    elif decisions:
        print_table(plan_table(decisions), [plain(decision.reason) for decision in decisions if decision.reason])
    else:
        print("muster: the files hold no pod to place", file=sys.stderr)
    if any(decision.unplaced for decision in decisions):
        raise typer.Exit(NOT_PLACED)
