"""`spectide watch`."""

from pathlib import Path
from typing import Annotated

import typer

from .run_options import DataKind, ModelFile, RunFolder, Workers


def watch(
    folder: Annotated[Path, typer.Argument(help="The folder that the instrument saves to.")],
    model: ModelFile,
    output: RunFolder,
    idle_exit: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="End when no data have come for this long."),
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Serve no viewer.")] = False,
    kind: DataKind = None,
    workers: Workers = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The viewer's port; 0 is any free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the viewer in a browser.")] = True,
) -> None:
    """Classify files as the instrument's own software writes them."""
    from ..pipeline import watch_folder

    outcome = watch_folder(
        folder,
        model,
        output,
        headless=headless,
        idle_exit=idle_exit,
        kind=kind,
        workers=workers,
        port=port,
        browser=browser,
    )
    raise typer.Exit(outcome.exit_status)
