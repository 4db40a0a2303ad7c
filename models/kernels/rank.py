"""Ranks within each spectrum, by NumPy's sort, which is many times quicker than TopK.

A key is a value's leading bits and then its point, in 32 bits, as those sort twice as fast as 64.
The few values whose leading bits are the same are put in order afterwards.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.layouts import in_rows
from ..runtime.whole import make_whole

MOST_MOVES = 8  # for each point; past that, a spectrum is sorted anew


def prepare() -> Callable[[Float32], Float32]:
    def ranks(values: Float32) -> Float32:
        spectra = in_rows(values.T)
        point_bits = np.uint32(2 ** len(values).bit_length() - 1)
        whole = np.empty(spectra.shape, np.uint32)
        make_whole(spectra.ravel(), whole.ravel())
        keys = _keys(whole, point_bits)
        keys.sort()
        crowded = _number(keys, whole, point_bits, spectra)
        spectra[crowded] = whole[crowded].argsort(kind="stable").argsort() + 1
        return in_rows(spectra.T)

    return ranks


@njit(cache=True, nogil=True)
def _keys(whole: Array, point_bits: np.uint32) -> Array:
    keys = np.empty_like(whole)
    for row in range(len(whole)):
        for point in range(whole.shape[1]):
            keys[row, point] = whole[row, point] & ~point_bits | np.uint32(point)
    return keys


@njit(cache=True, nogil=True)
def _number(keys: Array, whole: Array, point_bits: np.uint32, ranks: Array) -> Array:
    """Ties go in the order of the axis. Returns which spectra it gave up on."""
    crowded = np.zeros(len(keys), np.bool_)
    for row in range(len(keys)):
        order, values, moves = keys[row], whole[row], MOST_MOVES * keys.shape[1]
        for place in range(1, len(order)):
            key = order[place]
            value = values[key & point_bits]
            while place and values[order[place - 1] & point_bits] > value and moves:
                order[place], order[place - 1] = order[place - 1], key
                place, moves = place - 1, moves - 1
        for place in range(len(order)):
            ranks[row, order[place] & point_bits] = place + 1
        crowded[row] = not moves
    return crowded
