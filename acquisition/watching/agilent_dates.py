"""Telling from their dates alone that a folder's tiles may be of two acquisitions.

This is for tiles without an id. Whether a header comes before its tiles or after them, it does not
come among them. In a copy that lost its dates it may, but then it follows a tile at once.
"""

from itertools import pairwise
from pathlib import Path
from statistics import median

from ...spectra.block import Remark, Stamp
from .sightings import TICK

# Seconds.
RESTART = 2.5  # more than FAT's step, and less than it takes to begin another acquisition
LONG_BREAK = 60.0
BREAK_IN_STEPS = 10


def left_over(tiles: list[Stamp], header_ns: int) -> list[Stamp]:
    """The tiles from before a header, if it came well after them and others have followed it."""
    earlier = [tile for tile in tiles if tile.modified_ns < header_ns]
    return earlier if _pause_before(tiles, header_ns) > RESTART else []


def left_out(name: str, tiles: list[Stamp]) -> Remark:
    return Remark(
        f"{name}: its header is newer than {len(tiles)} of its tiles, such as "
        f"{Path(min(tile.path for tile in tiles)).name}, and older than the rest. They are taken "
        "for an earlier acquisition's, and left out. If they belong, give them today's date.",
        "error",
    )


def doubt(name: str, tiles: list[Stamp], header_ns: int) -> Remark | None:
    """For what is too weak a sign to leave tiles out."""
    dates = sorted(tile.written for tile in tiles)
    steps = sorted(later - earlier for earlier, later in pairwise(dates))
    usual = median(steps[:-1] or [0.0]) if len(steps) > 1 else float("inf")
    if _pause_before(tiles, header_ns) > TICK:
        sign = "some of its tiles are older than its header, and some newer"
    elif steps and steps[-1] > max(LONG_BREAK, BREAK_IN_STEPS * usual):
        if dates[0] >= header_ns / 1e9:  # all of them were measured under this header
            return None
        sign = f"{steps[-1] / 60:,.0f} min lie between two of its tiles"
    else:
        return None
    return Remark(f"{name} may mix two acquisitions: {sign}. Check the map's seams.", "warning")


def _pause_before(tiles: list[Stamp], header_ns: int) -> float:
    """From the tile before a header to the header, if other tiles came after it."""
    earlier = [tile.modified_ns for tile in tiles if tile.modified_ns < header_ns]
    followed = any(tile.modified_ns > header_ns for tile in tiles)
    return (header_ns - max(earlier)) / 1e9 if earlier and followed else 0.0
