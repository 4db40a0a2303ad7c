"""An iterated least-squares baseline on any orthonormal basis: polynomials or splines."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32

LANES = 16
MOST_ITERATIONS = 1000


def prepare(basis: Array, *, tolerance: float, iterations: int) -> Callable[[Float32], Float32]:
    could_be_a_basis = basis.ndim == 2 and 0 < len(basis) <= basis.shape[1]
    if not (could_be_a_basis and 0 <= iterations <= MOST_ITERATIONS):
        raise ValueError("its modpoly step is malformed")
    shapes = np.ascontiguousarray(basis, np.float64)

    def correct(values: Float32) -> Float32:
        if values.ndim != 2 or len(values) != shapes.shape[1]:
            raise ValueError("its modpoly step does not fit the axis")
        values = np.ascontiguousarray(values, np.float32)
        result = np.empty_like(values)
        _correct(values, shapes, result, float(tolerance), int(iterations))
        return result

    return correct


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(values: Array, shapes: Array, result: Array, tolerance: float, most: int) -> None:
    points, count = values.shape
    rows, baselines = np.empty((LANES, points)), np.empty((LANES, points))
    for first in range(0, count, LANES):
        lanes = min(LANES, count - first)
        for point in range(points):
            for lane in range(lanes):
                rows[lane, point] = values[point, first + lane]
        for lane in range(lanes):
            _settle(rows[lane], shapes, baselines[lane], tolerance, most)
        for point in range(points):
            for lane in range(lanes):
                result[point, first + lane] = values[point, first + lane] - baselines[lane, point]


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _settle(spectrum: Array, shapes: Array, baseline: Array, tolerance: float, most: int) -> None:
    """On an orthonormal basis, the amounts change by as much as the baseline does."""
    amounts = np.zeros(len(shapes))
    for _ in range(most + 1):
        change = size = 0.0
        baseline[:] = 0.0
        for index in range(len(shapes)):
            shape = shapes[index]
            amount = 0.0
            for point in range(len(spectrum)):
                amount += shape[point] * spectrum[point]
            for point in range(len(spectrum)):
                baseline[point] += amount * shape[point]
            change += (amount - amounts[index]) ** 2
            size += amounts[index] ** 2
            amounts[index] = amount
        if not change > tolerance**2 * size:
            return
        for point in range(len(spectrum)):
            spectrum[point] = min(spectrum[point], baseline[point])
