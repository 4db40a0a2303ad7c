"""`spectide simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from .slide_options import POINTS, SIDE, TILES, Points, Seed, Side, Speed, Tiles, slide_from

simulate = typer.Typer(help="Stand in for the hardware.", no_args_is_help=True)


@simulate.command()
def slide(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    seed: Seed = 0,
    speed: Speed = 1,
    tiles: Tiles = TILES,
    side: Side = SIDE,
    points: Points = POINTS,
) -> None:
    """Measure a simulated tissue section as an Agilent mosaic, tile by tile."""
    from ...acquisition.simulator.folder import MODEL
    from ..slide_simulation import set_up_microscope

    microscope = set_up_microscope(output, slide_from(seed, tiles, side, points))
    mosaic = microscope.mosaic
    count = mosaic.tiles_x * mosaic.tiles_y
    typer.echo(
        f"Writing {count} simulated tiles, {count * mosaic.tile_bytes / 1e6:,.1f} MB in all."
    )
    typer.echo(f'Follow them with: spectide watch "{mosaic.folder}" -m "{output / MODEL}" -o RUN')
    typer.echo(f"{sum(1 for _ in microscope.scan(speed))} tiles are in {mosaic.folder}.")
