"""`muster demo`"""

import sys

import typer

NOT_AS_TOLD = 1
SIGNALLED = 128  # plus the signal's number, as shells report it


def demo() -> None:
    """Show groups being placed on a local control plane, then clean up."""
    from rich.console import Console

    from extender.sandbox.scenes import play
    from extender.sandbox.signals import run_until_signal
    from extender.sandbox.stage import SceneError

    try:
        stopped_by = run_until_signal(play(Console(highlight=False, markup=False)))
    except SceneError as error:
        print(f"muster: {error}", file=sys.stderr)
        raise typer.Exit(NOT_AS_TOLD) from error
    if stopped_by:
        raise typer.Exit(SIGNALLED + stopped_by)
