"""`muster sandbox`"""

from typing import Annotated

import typer


def sandbox(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE]...",
            show_default=False,
            help="Nodes and other objects to create, as YAML or JSON; - is standard input. "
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
    from extender.readers.files import read_documents
    from extender.sandbox.playground import keep_running
    from extender.sandbox.signals import run_until_signal

    documents = read_documents(files) if files else []
    run_until_signal(keep_running(documents, feature_gates or []))
