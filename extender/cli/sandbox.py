"""`muster sandbox`"""

from typing import Annotated

import typer


def sandbox(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            show_default=False,
            help="Nodes, pools and other objects to create, as YAML or JSON; - is standard input. "
            "With no nodes among them: four nodes of 8 GPUs and one of none.",
        ),
    ] = None,
    feature_gates: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=true", show_default=False, help="Passed to each of Kubernetes' programs."),
    ] = None,
) -> None:
    """Run a local control plane with Muster, for kubectl.

    It needs no Docker, listens on loopback only, and is removed on Ctrl-C.
    """
    from extender.cli.printing import print_notes
    from extender.readers.files import read_documents
    from extender.readers.prototype.conversion import convert
    from extender.sandbox.playground import keep_running
    from extender.sandbox.signals import run_until_signal

    conversion = convert(read_documents(files or []))
    print_notes(conversion.notes)
    run_until_signal(keep_running(conversion.documents, feature_gates or []))
