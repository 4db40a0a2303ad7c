"""Handing float32 arrays to kernels in the layout that they work in."""

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Indices
from .lanes import LANES, SQUARE, aligned_empty, load, store, transpose_square


def has_plain_rows(values: Float32) -> bool:
    return values.strides[1] == 4 and values.strides[0] >= 0 and values.flags.aligned


def flat(values: Float32) -> Float32:
    """From the first value to the last, with whatever lies between."""
    length = sum((size - 1) * step for size, step in zip(values.shape, values.strides, strict=True))
    return np.lib.stride_tricks.as_strided(values, (length // 4 + 1,), (4,), writeable=False)


def in_rows(values: Float32, width: int | None = None) -> Float32:
    """A copy in C order, with zeros added to each row up to `width`."""
    rows, cols = values.shape
    copy = aligned_empty((rows, width or cols), np.float32)
    if values.dtype == np.float32 and has_plain_rows(values.T) and min(rows, cols) >= SQUARE:
        _transpose(flat(values), values.strides[1] // 4, cols, copy)
    else:
        copy[:, :cols] = values
    copy[:, cols:] = 0
    return copy


def picked(values: Float32, rows: Indices) -> Float32:
    """`values[rows]` for rising rows, in the layout that `values` has."""
    planes = values.T
    if planes.dtype != np.float32 or not has_plain_rows(planes):
        return values[rows]
    firsts = np.flatnonzero(np.diff(rows, prepend=-2) > 1)
    copy = aligned_empty((len(planes), len(rows)), np.float32)
    _copy_runs(
        flat(planes), planes.strides[0] // 4, rows[firsts], np.append(firsts, len(rows)), copy
    )
    return copy.T


@njit(cache=True, nogil=True)
def _copy_runs(source: Array, stride: int, starts: Array, places: Array, target: Array) -> None:
    """Whole lanes are copied where there is room, and the next run overwrites what is too much."""
    flat_target, width = target.ravel(), target.shape[1]
    for band in range(len(target)):
        for run in range(len(starts)):
            at, place = band * stride + starts[run], band * width + places[run]
            length = places[run + 1] - places[run]
            if at + length + LANES <= len(source) and place + length + LANES <= target.size:
                for lane in range(0, length, LANES):
                    store(flat_target, place + lane, load(source, at + lane))
            else:
                for lane in range(length):
                    flat_target[place + lane] = source[at + lane]


@njit(cache=True, nogil=True)
def _transpose(source: Array, stride: int, cols: int, target: Array) -> None:
    """The last square in each direction overlaps the one before it."""
    rows, width = target.shape
    for left in range(0, cols, SQUARE):
        for top in range(0, rows, SQUARE):
            row, col = min(top, rows - SQUARE), min(left, cols - SQUARE)
            transpose_square(source, col * stride + row, stride, target, row * width + col, width)
