"""Laying a block's arrays out on its rectangle, at every `step`-th pixel of the picture."""

import numpy as np

from ...spectra.arrays import Array
from ...spectra.block import Place
from .records import DTYPES, NO_PROBABILITY

NOTHING = 255  # in place of a status, where no spectrum is known
BLANKS = {
    "status": NOTHING,
    "class_index": -1,
    "confidence": np.nan,
    "reason": 0,
    "probability": NO_PROBABILITY,
}


def multiples(start: int, length: int, step: int) -> range:
    """The multiples of `step` within a span, each divided by `step`."""
    return range(-(-start // step), -(-(start + length) // step))


def laid_out(name: str, stored: bytes, place: Place, pixels: bytes | None, step: int) -> Array:
    """(planes, rows, cols) from an array of `DTYPES`; `pixels` places a whole file's spectra."""
    values = np.frombuffer(stored, DTYPES[name])
    if pixels is None:
        planes = values.reshape(-1, place.rows, place.cols)
        return planes[:, -place.row % step :: step, -place.col % step :: step]
    row, col = np.divmod(np.frombuffer(pixels, "<i8"), place.cols)
    kept = (row % step == 0) & (col % step == 0)
    values = values.reshape(-1, len(kept))
    shape = (len(values), len(multiples(0, place.rows, step)), len(multiples(0, place.cols, step)))
    planes = np.full(shape, BLANKS[name], DTYPES[name])
    planes[:, row[kept] // step, col[kept] // step] = values[:, kept]
    return planes
