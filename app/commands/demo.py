"""`spectide demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .run_options import Browser, Headless, Port, Workers
from .slide_options import POINTS, SIDE, TILES, Points, Seed, Side, Speed, Tiles, Wells, slide_from


def demo(
    context: typer.Context,
    what: Annotated[Literal["slide", "plate"], typer.Argument(help="What to simulate.")] = "slide",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The folder for the results; an existing run is resumed. The simulated files go "
            "beside it. The default is a new temporary folder.",
        ),
    ] = None,
    headless: Headless = False,
    seed: Seed = 0,
    speed: Speed = 1,
    tiles: Tiles = TILES,
    side: Side = SIDE,
    points: Points = POINTS,
    plates: Annotated[int, typer.Option(min=1, max=100, help="How many plates.")] = 3,
    wells: Wells = 384,
    workers: Workers = None,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """See a simulated slide or stack of plates being classified.

    --tiles, --side and --points are for a slide; --plates and --wells are for plates, which run
    at 700 times real time unless --speed is given.
    """
    from ..runs.pipeline import Settings

    settings = Settings(headless=headless, workers=workers, port=port, browser=browser)
    if what == "plate":
        from ..simulations.plate_demo import run_plate_demo

        source = context.get_parameter_source("speed")
        given = speed if source and source.name != "DEFAULT" else None
        raise typer.Exit(run_plate_demo(output, plates, seed, given, settings, wells=wells))
    from ..simulations.slide_demo import run_slide_demo

    slide = slide_from(seed, tiles, side, points)
    outcome = run_slide_demo(slide, output, speed, settings)
    raise typer.Exit(outcome.exit_status)
