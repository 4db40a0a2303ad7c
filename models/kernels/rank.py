"""Ranks within each spectrum, by NumPy's sort, which is many times quicker than TopK."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.layouts import in_rows
from ..runtime.trees import as_whole


def prepare() -> Callable[[Float32], Float32]:
    def ranks(values: Float32) -> Float32:
        spectra = in_rows(values.T)
        keys = _keys(spectra)
        keys.sort()
        _number(keys, spectra)
        return in_rows(spectra.T)

    return ranks


@njit(cache=True, nogil=True)
def _keys(spectra: Array) -> Array:
    """The value, and then its point, so that ties go in the order of the axis."""
    keys = np.empty(spectra.shape, np.uint64)
    for row in range(len(spectra)):
        for point in range(spectra.shape[1]):
            value = np.uint64(as_whole(spectra[row, point]))
            keys[row, point] = value << np.uint64(32) | np.uint64(point)
    return keys


@njit(cache=True, nogil=True)
def _number(keys: Array, ranks: Array) -> None:
    for row in range(len(keys)):
        for place in range(keys.shape[1]):
            ranks[row, np.uint32(keys[row, place])] = place + 1
