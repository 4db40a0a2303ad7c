"""`spectide run`."""

from pathlib import Path
from typing import Annotated

import typer

from ...spectra.errors import SpectideError
from .run_options import RUN_FOLDER, Browser, Headless, Keys, Listen, Metrics, Port, Workers


def run(
    rig: Annotated[
        Path,
        typer.Argument(
            help="The rig file, which names the devices, the model and the plates or map."
        ),
    ],
    output: Annotated[Path | None, RUN_FOLDER] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the files and show the plan. Nothing moves.")
    ] = False,
    answer: Annotated[
        str | None,
        typer.Option(metavar="QUESTION:CHOICE", help="Answer what the run stopped to ask."),
    ] = None,
    clean: Annotated[
        bool, typer.Option("--clean", help="Measure unspotted plates, for each well's background.")
    ] = False,
    headless: Headless = False,
    workers: Workers = None,
    listen: Listen = None,
    keys: Keys = None,
    metrics: Metrics = None,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Drive the instrument: through a stack of plates, or over a map."""
    from ...acquisition.mapping.rig import MapRig
    from ...acquisition.rig import load_rig
    from ..runs import map_run, plate_run
    from ..runs.pipeline import Settings

    loaded = load_rig(rig)
    if clean and isinstance(loaded, MapRig):
        raise typer.BadParameter("It is for plates, and this rig maps.", param_hint="--clean")
    if dry_run:
        if isinstance(loaded, MapRig):
            map_run.dry_run(loaded, output)
        else:
            plate_run.dry_run(loaded, output, clean)
        return
    if output is None:
        raise SpectideError(
            "Name a folder for the results with -o, or give --dry-run for the plan."
        )
    key, _, choice = (answer or "").partition(":")
    if answer is not None and not (key and choice):
        raise typer.BadParameter(
            "Give it as the run printed it, as in 1:held.", param_hint="--answer"
        )
    settings = Settings(
        workers=workers,
        listen=listen,
        keys=keys,
        metrics=metrics,
        headless=headless,
        port=port,
        browser=browser,
    )
    given = (key, choice) if answer else None
    if isinstance(loaded, MapRig):
        raise typer.Exit(map_run.run_map(loaded, output, settings, answer=given))
    raise typer.Exit(plate_run.run_plates(loaded, output, settings, answer=given, clean=clean))
