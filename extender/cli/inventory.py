"""muster inventory"""

from extender.cli.options import ClusterFiles, KubeconfigOption, LiveOption, Output, OutputOption


def inventory(
    files: ClusterFiles = None,
    output: OutputOption = Output.TABLE,
    live: LiveOption = False,
    kubeconfig: KubeconfigOption = None,
) -> None:
    """Show capacity and use, node by node and card by card."""
    from extender.cli.inputs import load_inventory
    from extender.cli.printing import print_json
    from extender.exports.inventory import inventory_json
    from extender.exports.inventory_tables import inventory_tables

    taken = load_inventory(files, live, kubeconfig)
    if output is Output.JSON:
        print_json(inventory_json(taken))
    else:
        print("\n\n".join(inventory_tables(taken)))
