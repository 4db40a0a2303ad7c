"""A file of pixels (.dmd or .dat): 1,020 bytes, then float32 as [band][row][column].

Row 0 is the bottom of the picture.
"""

import math
import os
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import SpectideError

PREAMBLE = 1020
SIGNATURE = b"\0rG"
STATED_SHAPE = struct.Struct("<9xH13xHH")  # points, width, height; zero in some files
LARGEST_SIDE = 256
FEWEST_PAIRS, MOST_PAIRS = 64, 2048


@dataclass(frozen=True)
class TileShape:
    side: int
    stated: bool  # by the file itself; else it follows from the size, which may yet grow


def tile_bytes(points: int, side: int) -> int:
    return PREAMBLE + 4 * points * side * side


def tile_shape(path: Path, points: int) -> TileShape:
    """Refuses a file that is cut short, or whose space is reserved but not yet filled."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(STATED_SHAPE.size).ljust(STATED_SHAPE.size, b"\0")
        _, width, height = STATED_SHAPE.unpack(start)
        stated = width == height > 0
        side = width if stated else max(1, round(math.sqrt(max(0, size - PREAMBLE) / 4 / points)))
        if size != tile_bytes(points, side):
            raise wrong_size(path, size, points, side)
        file.seek(size - 4 * side * side)
        if not file.read().strip(b"\0"):
            raise SpectideError(
                f"{path} ends in a band of zeros, so it was never written to its end. "
                "Copy or measure it again."
            )
    return TileShape(side, stated)


def check_side(path: Path, side: int) -> None:
    """Refuses the start of a larger tile, which has the size of a whole one of this side.

    A value is most like the same pixel's in the next band, which lies one true plane further on.
    """
    values = np.fromfile(path, "<f4", 4 * LARGEST_SIDE**2, offset=PREAMBLE)
    values = np.nan_to_num(values, posinf=0, neginf=0).astype(np.float64)
    for larger in range(side + 1, LARGEST_SIDE + 1):
        if (pairs := len(values) - larger**2) < max(FEWEST_PAIRS, 4 * side**2):
            return
        at = np.linspace(0, pairs - 1, min(pairs, MOST_PAIRS)).astype(np.intp)
        steps = np.abs(values[at + np.array([[side**2], [larger**2]])] - values[at])
        as_given, as_larger = np.quantile(steps, 0.9, axis=1)
        if as_larger < as_given / 2:
            raise SpectideError(
                f"{path} has the size of {side} × {side} pixels, but its values are laid out as "
                "the start of a larger tile. It is unfinished; copy or measure it again."
            )


def wrong_size(path: Path, size: int, points: int, side: int) -> SpectideError:
    return SpectideError(
        f"{path} has {size} bytes, but {side} × {side} pixels of {points} points take "
        f"{tile_bytes(points, side)}. It is unfinished or belongs to another header; "
        "copy or measure it again."
    )


def is_signed(path: Path) -> bool:
    """Whether the file starts as those of Resolutions Pro do."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(SIGNATURE)) == SIGNATURE
    return False
