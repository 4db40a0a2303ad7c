"""Handing float32 arrays to kernels in the layout that they work in."""

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Indices
from .lanes import LANES, SQUARE, aligned_empty, load, store, transpose_square


def has_plain_rows(values: Float32) -> bool:
    return values.strides[1] == 4 and values.strides[0] >= 0 and values.flags.aligned


def can_turn(values: Float32) -> bool:
    return values.dtype == np.float32 and has_plain_rows(values.T) and len(values) >= SQUARE


def flat(values: Float32) -> Float32:
    """From the first value to the last, with whatever lies between."""
    length = sum((size - 1) * step for size, step in zip(values.shape, values.strides, strict=True))
    return np.lib.stride_tricks.as_strided(values, (length // 4 + 1,), (4,), writeable=False)


def in_rows(values: Float32, width: int | None = None) -> Float32:
    """A copy in C order, with zeros added to each row up to `width`."""
    rows, cols = values.shape
    copy = aligned_empty((rows, width or cols), np.float32)
    if can_turn(values) and cols >= SQUARE:
        turn(flat(values), np.arange(cols) * (values.strides[1] // 4), copy)
    else:
        copy[:, :cols] = values
    copy[:, cols:] = 0
    return copy


def picked(values: Float32, rows: Indices) -> Float32:
    """`values[rows]` for rising rows, in the layout that `values` has."""
    planes = values.T
    if planes.dtype != np.float32 or not has_plain_rows(planes):
        return values[rows]
    copy = aligned_empty((len(planes), len(rows) + LANES), np.float32)
    starts = np.arange(len(planes)) * (planes.strides[0] // 4)
    gather(flat(planes), starts, rows, pieces_of(rows), copy)
    return copy[:, : len(rows)].T


def pieces_of(chosen: Indices) -> Indices:
    """The places in `chosen` from which one load of lanes gives all up to the next."""
    is_new = np.ones(len(chosen), bool)
    is_new[1:] = chosen[1:] != chosen[:-1] + 1
    is_new[::LANES] = True
    return is_new.nonzero()[0]


@njit(cache=True, nogil=True)
def gather(source: Array, starts: Array, chosen: Array, pieces: Array, target: Array) -> None:
    """`source[start + chosen]` for each start, into rows with LANES to spare.

    `pieces` count from the first of them. Each overwrites what the one before copied too much.
    """
    for row in range(len(starts)):
        start, copy, first = starts[row], target[row], pieces[0]
        if start + chosen[-1] + LANES <= len(source):
            for piece in pieces:
                place = np.uint64(piece - first)
                store(copy, place, load(source, start + chosen[place]))
        else:
            for at in range(len(chosen)):
                copy[at] = source[start + chosen[at]]


@njit(cache=True, nogil=True)
def turn(source: Array, starts: Array, target: Array) -> None:
    """Each start's values become a column. Each direction's last square overlaps the one before."""
    rows, width = target.shape
    for left in range(0, len(starts), SQUARE):
        col = min(left, len(starts) - SQUARE)
        own = starts[col:]
        for top in range(0, rows, SQUARE):
            row = min(top, rows - SQUARE)
            transpose_square(source, own, row, target, row * width + col, width)
