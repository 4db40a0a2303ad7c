"""`spectide demo`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .run_options import Workers
from .slide_options import POINTS, SIDE, TILES, Points, Seed, Side, Speed, Tiles, slide_from


def demo(
    what: Annotated[Literal["slide"], typer.Argument(help="What to simulate.")] = "slide",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The folder for the results; an existing run is resumed. The simulated files go "
            "beside it. The default is a new temporary folder.",
        ),
    ] = None,
    headless: Annotated[
        bool, typer.Option("--headless", help="Serve no viewer, and exit when done.")
    ] = False,
    seed: Seed = 0,
    speed: Speed = 1,
    tiles: Tiles = TILES,
    side: Side = SIDE,
    points: Points = POINTS,
    workers: Workers = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The viewer's port; 0 is any free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the viewer in a browser.")] = True,
) -> None:
    """Watch a simulated tissue section being measured and classified."""
    from ..slide_demo import run_slide_demo

    slide = slide_from(seed, tiles, side, points)
    outcome = run_slide_demo(
        slide, output, speed, headless=headless, workers=workers, port=port, browser=browser
    )
    raise typer.Exit(outcome.exit_status)
