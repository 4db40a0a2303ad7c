"""airPLS, with the banded solver vectorised across spectra."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32

LANES = 32
MOST_ITERATIONS = 1000
STEEPEST = 50  # the weights' exponent stops growing here, as in pybaselines


def prepare(
    edges: Array, *, lam: float, tolerance: float, iterations: int
) -> Callable[[Float32], Float32]:
    edges = edges.astype(np.int64)  # differences of unsigned numbers would wrap round
    lam, tolerance, iterations = float(lam), float(tolerance), int(iterations)
    rising = edges.ndim == 1 and edges[0] == edges.min() == 0 and np.diff(edges).min() >= 3
    if not (rising and 0 <= iterations <= MOST_ITERATIONS):
        raise ValueError("its airpls step is malformed")

    def correct(values: Float32) -> Float32:
        if values.ndim != 2 or len(values) != edges[-1]:
            raise ValueError("its airpls step does not fit the axis")
        values = np.ascontiguousarray(values, np.float32)
        result = np.empty_like(values)
        for start, stop in pairwise(edges):
            penalty = lam * _second_difference_bands(stop - start)
            _correct(values[start:stop], result[start:stop], penalty, tolerance, iterations)
        return result

    return correct


def _second_difference_bands(points: int) -> Array:
    """Row k holds the entries k places left of the diagonal of D'D."""
    ones = np.ones(points - 2)
    return np.array([np.convolve(ones, taps) for taps in ((1, 4, 1), (0, -2, -2), (0, 0, 1))])


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(
    values: Array, result: Array, penalty: Array, tolerance: float, iterations: int
) -> None:
    """Keeps LANES spectra in the solver. One that has converged gives its lane to the next."""
    points, count = values.shape
    spectra, weights = np.zeros((points, LANES)), np.ones((points, LANES))
    work = np.zeros((3, points + 4, LANES))
    shortfall, below, sizes, rates = np.zeros((4, LANES))
    holder, rounds = np.full(LANES, -1), np.zeros(LANES, np.int64)
    waiting = busy = 0
    while True:
        for lane in range(LANES):
            if holder[lane] < 0 and waiting < count:
                size = 0.0
                for point in range(points):
                    spectra[point, lane] = values[point, waiting]
                    weights[point, lane] = 1.0
                    size += abs(spectra[point, lane])
                holder[lane], rounds[lane], sizes[lane] = waiting, 0, size
                waiting += 1
                busy += 1
        if not busy:
            return
        _solve(spectra, weights, penalty, work, shortfall, below)
        baseline = work[2, 2:]
        for lane in range(LANES):
            rounds[lane] += 1
            goes_on = below[lane] >= 2 and shortfall[lane] >= tolerance * sizes[lane]
            rates[lane] = min(rounds[lane], STEEPEST) / shortfall[lane]
            if holder[lane] >= 0 and not (goes_on and rounds[lane] <= iterations):
                for point in range(points):
                    result[point, holder[lane]] = spectra[point, lane] - baseline[point, lane]
                holder[lane] = -1
                busy -= 1
        _reweigh(spectra, baseline, rates, weights)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _solve(
    spectra: Array, weights: Array, penalty: Array, work: Array, shortfall: Array, below: Array
) -> None:
    """Solves (W + penalty) z = W y by L D L'. Row i + 2 of `work` belongs to point i."""
    points = len(spectra)
    near, far, solution = work[0], work[1], work[2]
    state = np.zeros((4, LANES))  # the last two pivots and forward values
    for point in range(points):
        diagonal = penalty[0, point]
        right = penalty[1, point + 1] if point + 1 < points else 0.0
        farther = penalty[2, point + 2] if point + 2 < points else 0.0
        for lane in range(LANES):
            near_1, far_1, far_2 = near[point + 1, lane], far[point + 1, lane], far[point, lane]
            weight = weights[point, lane]
            pivot_1 = state[0, lane]
            pivot = diagonal + weight - near_1 * near_1 * pivot_1 - far_2 * far_2 * state[1, lane]
            forward = (
                weight * spectra[point, lane] - near_1 * state[2, lane] - far_2 * state[3, lane]
            )
            inverse = 1.0 / pivot
            near[point + 2, lane] = (right - far_1 * near_1 * pivot_1) * inverse
            far[point + 2, lane] = farther * inverse
            solution[point + 2, lane] = forward * inverse
            state[1, lane], state[0, lane] = pivot_1, pivot
            state[3, lane], state[2, lane] = state[2, lane], forward
    shortfall[:] = 0.0
    below[:] = 0.0
    for point in range(points - 1, -1, -1):
        for lane in range(LANES):
            value = (
                solution[point + 2, lane]
                - near[point + 2, lane] * solution[point + 3, lane]
                - far[point + 2, lane] * solution[point + 4, lane]
            )
            solution[point + 2, lane] = value
            depth = value - spectra[point, lane]
            shortfall[lane] += depth if depth > 0.0 else 0.0
            below[lane] += 1.0 if depth > 0.0 else 0.0


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _reweigh(spectra: Array, baseline: Array, rates: Array, weights: Array) -> None:
    for point in range(len(spectra)):
        for lane in range(LANES):
            depth = baseline[point, lane] - spectra[point, lane]
            # exp by a short series and eight squarings, since a call would not vectorise.
            x = depth * rates[lane] / 256
            power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
            for _ in range(8):
                power *= power
            weights[point, lane] = power if depth > 0.0 else 0.0
