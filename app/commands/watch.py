"""`spectide watch`."""

from pathlib import Path
from typing import Annotated

import typer

from .reading_options import KindOption, UnitOption
from .run_options import (
    Browser,
    Headless,
    Keys,
    Listen,
    Metrics,
    ModelFile,
    PlateMapFile,
    PlatePattern,
    Port,
    RunFolder,
    StaleMinutes,
    Workers,
)


def watch(
    folder: Annotated[Path, typer.Argument(help="The folder that the instrument saves to.")],
    output: RunFolder,
    model: ModelFile = None,
    idle_exit: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="End when no data have come for this long."),
    ] = None,
    headless: Headless = False,
    kind: KindOption = None,
    unit: UnitOption = None,
    workers: Workers = None,
    listen: Listen = None,
    keys: Keys = None,
    metrics: Metrics = None,
    port: Port = 0,
    browser: Browser = True,
    plate_map: PlateMapFile = None,
    plate_pattern: PlatePattern = None,
    stale_minutes: StaleMinutes = 60,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Send alarms and a finish message here, through Apprise."),
    ] = None,
    silence_minutes: Annotated[
        float, typer.Option(min=0, help="Raise an alarm after this long without data; 0 is never.")
    ] = 15,
) -> None:
    """Classify files as the instrument's own software writes them."""
    from ..runs.pipeline import Settings, watch_folder
    from ..runs.plate_following import follow

    settings = Settings(
        kind=kind,
        unit=unit,
        workers=workers,
        listen=listen,
        keys=keys,
        metrics=metrics,
        headless=headless,
        port=port,
        browser=browser,
        wells=bool(plate_map or plate_pattern),
    )
    status = follow(
        lambda hooks: watch_folder(folder, model, output, settings, hooks, idle_exit=idle_exit),
        output,
        model,
        plate_map,
        plate_pattern,
        notify or (),
        silence_minutes,
        stale_minutes,
    )
    raise typer.Exit(status)
