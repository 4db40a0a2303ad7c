"""airPLS, with the banded solver vectorised across spectra."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.lanes import LANES, Lanes, aligned_empty, at_most, filled, load, select, store

WIDTH = LANES // 2  # spectra at a time, in float64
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
            work = aligned_empty((4, (stop - start) * WIDTH), np.float64)
            work[:2] = 0
            _correct(values[start:stop], result[start:stop], penalty, tolerance, iterations, work)
        return result

    return correct


def _second_difference_bands(points: int) -> Array:
    """Row k holds the entries k places left of the diagonal of D'D."""
    ones = np.ones(points - 2)
    return np.array([np.convolve(ones, taps) for taps in ((1, 4, 1), (0, -2, -2), (0, 0, 1))])


@njit(cache=True, nogil=True, error_model="numpy")
def _correct(
    values: Array, result: Array, penalty: Array, tolerance: float, iterations: int, work: Array
) -> None:
    """Keeps the solver's lanes full. A spectrum that has converged gives its lane to the next."""
    points, count = values.shape
    spectra, baseline = work[0], work[1]
    shortfall, below, sizes, rates = np.zeros((4, WIDTH))
    holder, rounds = np.full(WIDTH, -1), np.zeros(WIDTH, np.int64)
    waiting = busy = 0
    while True:
        fresh = np.uint64(0)
        for lane in range(WIDTH):
            if holder[lane] < 0 and waiting < count:
                size = 0.0
                for point in range(points):
                    spectra[point * WIDTH + lane] = value = values[point, waiting]
                    size += abs(value)
                holder[lane], rounds[lane], sizes[lane] = waiting, 0, size
                fresh |= np.uint64(1 << lane)
                waiting += 1
                busy += 1
        if not busy:
            return
        _solve(penalty, rates, fresh, work, shortfall, below)
        for lane in range(WIDTH):
            rounds[lane] += 1
            goes_on = below[lane] >= 2 and shortfall[lane] >= tolerance * sizes[lane]
            rates[lane] = min(rounds[lane], STEEPEST) / shortfall[lane]
            if holder[lane] >= 0 and not (goes_on and rounds[lane] <= iterations):
                for point in range(points):
                    at = point * WIDTH + lane
                    result[point, holder[lane]] = spectra[at] - baseline[at]
                holder[lane] = -1
                busy -= 1


@njit(cache=True, nogil=True, error_model="numpy")
def _solve(
    penalty: Array, rates: Array, fresh: np.uint64, work: Array, shortfall: Array, below: Array
) -> None:
    """Weighs the points under the last baseline, and solves (W + penalty) z = W y by L D L'."""
    points = penalty.shape[1]
    spectra, baseline, nears, inverses = work[0], work[1], work[2], work[3]
    zero, rate = filled(spectra, 0), load(rates, 0)
    # What the last two points leave to be taken from this one's row, and from the next one's.
    diagonal = next_diagonal = beside = forward = next_forward = zero
    for point in range(points):
        at = point * WIDTH
        spectrum = load(spectra, at)
        depth = load(baseline, at) - spectrum
        weight = select(fresh, 1, select(at_most(depth, 0), 0, _exp(depth * rate)))
        right = (penalty[1, point + 1] if point + 1 < points else 0.0) - beside
        farther = penalty[2, point + 2] if point + 2 < points else 0.0
        inverse = 1 / (penalty[0, point] + weight - diagonal)
        near, scaled = right * inverse, (weight * spectrum - forward) * inverse
        store(nears, at, near)
        store(inverses, at, inverse)
        store(baseline, at, scaled)
        diagonal, next_diagonal = next_diagonal + near * right, inverse * (farther * farther)
        forward, next_forward = next_forward + scaled * right, scaled * farther
        beside = near * farther
    last = before_last = total = number = zero
    for point in range(points - 1, -1, -1):
        at = point * WIDTH
        farther = penalty[2, point + 2] if point + 2 < points else 0.0
        rest = load(baseline, at) - load(inverses, at) * farther * before_last
        before_last, last = last, rest - load(nears, at) * last
        store(baseline, at, last)
        depth = last - load(spectra, at)
        above = at_most(depth, 0)
        total, number = select(above, total, total + depth), select(above, number, number + 1)
    store(shortfall, 0, total)
    store(below, 0, number)


@njit(cache=True, inline="always")
def _exp(exponent: Lanes) -> Lanes:
    """By a short series and six squarings, since a library call would take one lane at a time."""
    x = exponent * (1 / 64)
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(6):
        power = power * power
    return power
