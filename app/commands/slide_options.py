"""The options that `simulate slide` and `demo slide` share."""

import math
import re
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...spectra.errors import SpectideError

if TYPE_CHECKING:
    from ...acquisition.simulator.phantom import Slide


def _checked_speed(speed: float) -> float:
    if not math.isfinite(speed) or (speed != 0 and speed < 0.001):
        raise typer.BadParameter("give 0, or a factor of at least 0.001.")
    return speed


Wells = Annotated[Literal[24, 96, 384], typer.Option(help="Wells on each plate.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same patient and noise.")]
Speed = Annotated[
    float, typer.Option(callback=_checked_speed, help="A factor on real time; 0 is no waiting.")
]
Tiles = Annotated[str, typer.Option(metavar="ACROSSxDOWN", help="The mosaic's size in tiles.")]
Side = Annotated[int, typer.Option(min=2, max=128, help="A tile's side in pixels.")]
Points = Annotated[int, typer.Option(min=100, max=1506, help="Points in each spectrum.")]
TILES, SIDE, POINTS = "8x6", 64, 238


def slide_from(seed: int, tiles: str, side: int, points: int) -> "Slide":
    from ...acquisition.simulator.phantom import Slide

    found = re.fullmatch(r"\s*([1-9][0-9]{0,3})\s*(?:[xX×]\s*([1-9][0-9]{0,3})\s*)?", tiles)
    if not found:
        raise SpectideError(f"--tiles is {tiles!r}. Give the tiles across and down, such as 8x6.")
    return Slide(seed, int(found[1]), int(found[2] or found[1]), side, points)
