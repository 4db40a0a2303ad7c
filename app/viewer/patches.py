"""Turning a picked cluster into regions."""

from typing import cast

import numpy as np

from ...spectra.arrays import Array
from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...stream.regions import Polygon
from .planes import Planes

REACH = 192  # pixels from the click
MOST = 5
LEAST_PIXELS = 12


def patches(
    planes: Planes, point: Place, digest: str, clusters: int, others: bool
) -> list[Polygon]:
    """The patch of a cluster under `point`, and with `others` its largest others nearby."""
    from contourpy import FillType, contour_generator
    from scipy import ndimage

    top, left, side = point.row - REACH, point.col - REACH, 2 * REACH + 1
    [labels], _, problem = planes.within(
        Place(point.picture, top, left, side, side), 1, [f"@{digest}"]
    )
    if not labels[REACH, REACH] < clusters:
        raise SpectideError(problem or "That pixel is in no cluster. Click a coloured one.")
    # A majority vote smooths the outlines, and parts patches that a thread of pixels joins.
    inside = ndimage.uniform_filter((labels == labels[REACH, REACH]).astype(float), 3) > 0.6
    numbers, _ = ndimage.label(inside)
    sizes = np.bincount(numbers.ravel())
    ranked = dict.fromkeys([numbers[REACH, REACH], *(np.argsort(-sizes) if others else ())])
    chosen = [number for number in ranked if number and sizes[number] >= LEAST_PIXELS][:MOST]
    if not chosen:
        raise SpectideError("That cluster is only specks here. Pick it elsewhere, or draw it.")
    x, y = (start - 0.5 + np.arange(side + 2) for start in (left, top))
    found = []
    for number in chosen:
        outlines = contour_generator(
            x, y, np.pad(numbers == number, 1), fill_type=FillType.OuterOffset
        )
        [points], [starts] = cast("tuple[list[Array], list[Array]]", outlines.filled(0.5, 2))
        found.append([ring.tolist() for ring in np.split(points, starts[1:-1])])
    return found
