"""The rubber-band baseline."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.layouts import in_rows


def prepare(positions: Float32) -> Callable[[Float32], Float32]:
    if positions.ndim != 1 or not positions.size:
        raise ValueError("its rubberband step is malformed")

    def correct(values: Float32) -> Float32:
        if values.ndim != 2 or values.shape[:1] != positions.shape:
            raise ValueError("its rubberband step does not fit the axis")
        spectra = in_rows(values.T)
        _correct(spectra, positions.astype(np.float64))
        return in_rows(spectra.T)

    return correct


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(spectra: Array, x: Array) -> None:
    y, hull = np.empty(len(x)), np.empty(len(x), np.int64)
    for index in range(len(spectra)):
        spectrum = spectra[index]
        for point in range(len(x)):
            y[point] = spectrum[point]
        _subtract_hull(x, y, hull)
        for point in range(len(x)):
            spectrum[point] = y[point]


@njit(cache=True, nogil=True, error_model="numpy")
def _subtract_hull(x: Array, y: Array, hull: Array) -> None:
    """Andrew's monotone chain."""
    top = 0
    for point in range(len(x)):
        while top >= 2:
            a, b = hull[top - 2], hull[top - 1]
            if (y[b] - y[a]) * (x[point] - x[a]) < (y[point] - y[a]) * (x[b] - x[a]):
                break
            top -= 1
        hull[top] = point
        top += 1
    for corner in range(top - 1):
        a, b = hull[corner], hull[corner + 1]
        start, slope = y[a], (y[b] - y[a]) / (x[b] - x[a])
        for point in range(a, b):
            y[point] -= start + slope * (x[point] - x[a])
    y[-1] -= y[-1]
