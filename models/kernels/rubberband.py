"""The rubber-band baseline."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32

LANES = 16


def prepare(positions: Float32) -> Callable[[Float32], Float32]:
    if positions.ndim != 1 or not positions.size:
        raise ValueError("its rubberband step is malformed")

    def correct(values: Float32) -> Float32:
        if values.ndim != 2 or values.shape[:1] != positions.shape:
            raise ValueError("its rubberband step does not fit the axis")
        result = np.empty(values.shape, np.float32)
        _correct(np.ascontiguousarray(values, np.float32), positions.astype(np.float64), result)
        return result

    return correct


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(values: Array, x: Array, result: Array) -> None:
    points, count = values.shape
    rows = np.empty((LANES, points))
    hull = np.empty(points, np.int64)
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for point in range(points):
            for lane in range(lanes):
                rows[lane, point] = values[point, first + lane]
        for lane in range(lanes):
            _subtract_hull(x, rows[lane], hull)
        for point in range(points):
            for lane in range(lanes):
                result[point, first + lane] = rows[lane, point]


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
