"""An iterated least-squares baseline on any orthonormal basis: polynomials or splines."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.lanes import LANES, Lanes, aligned_empty, at_most, load, select, store

WIDTH = LANES // 2  # spectra at a time, in float64
HELD = 4  # points in registers at a time
MOST_ITERATIONS = 1000


def prepare(basis: Array, *, tolerance: float, iterations: int) -> Callable[[Float32], Float32]:
    could_be_a_basis = basis.ndim == 2 and 0 < len(basis) <= basis.shape[1]
    if not (could_be_a_basis and 0 <= iterations <= MOST_ITERATIONS):
        raise ValueError("its modpoly step is malformed")
    points = basis.shape[1]
    shapes = np.pad(basis.astype(np.float64), ((0, 0), (0, -points % HELD)))
    sets = np.ascontiguousarray(shapes.reshape(len(shapes), -1, HELD).swapaxes(0, 1))

    def correct(values: Float32) -> Float32:
        if values.ndim != 2 or len(values) != points:
            raise ValueError("its modpoly step does not fit the axis")
        clipped = aligned_empty((shapes.shape[1] * WIDTH,), np.float64)
        clipped[:] = 0
        values = np.ascontiguousarray(values, np.float32)
        amounts = _settle(values, clipped, sets, float(tolerance), int(iterations))
        with np.errstate(all="ignore"):
            return (values - shapes.T[:points] @ amounts).astype(np.float32)

    return correct


@njit(cache=True, nogil=True, error_model="numpy")
def _settle(values: Array, clipped: Array, sets: Array, tolerance: float, most: int) -> Array:
    """Each baseline's amounts. A spectrum that has settled gives its lane to the next.

    On an orthonormal basis, the amounts change by as much as the baseline does.
    """
    (points, count), shapes = values.shape, sets.shape[1]
    settled = np.empty((shapes, count))
    last, new, lifts = np.zeros((shapes, WIDTH)), np.zeros((shapes, WIDTH)), np.zeros(WIDTH)
    holder, rounds = np.full(WIDTH, -1), np.zeros(WIDTH, np.int64)
    waiting = done = 0
    while done < count:
        for lane in range(WIDTH):
            lifts[lane] = 0
            if holder[lane] < 0 and waiting < count:
                for point in range(points):
                    clipped[point * WIDTH + lane] = values[point, waiting]
                last[:, lane] = 0
                holder[lane], rounds[lane], lifts[lane] = waiting, 0, np.inf
                waiting += 1
        new[:] = 0
        _clip_and_fit(clipped, sets, last.ravel(), new.ravel(), lifts)
        for lane in range(WIDTH):
            change = size = 0.0
            for shape in range(shapes):
                change += (new[shape, lane] - last[shape, lane]) ** 2
                size += last[shape, lane] ** 2
            rounds[lane] += 1
            if holder[lane] >= 0 and not (change > tolerance**2 * size and rounds[lane] <= most):
                settled[:, holder[lane]] = new[:, lane]
                holder[lane] = -1
                done += 1
        last, new = new, last
    return settled


@njit(cache=True, nogil=True)
def _clip_and_fit(clipped: Array, sets: Array, last: Array, new: Array, lifts: Array) -> None:
    """Lowers the spectra to the `last` baseline plus `lifts`, and adds their amounts to `new`."""
    for held in range(len(sets)):
        a = b = c = d = load(lifts, 0)
        for shape in range(sets.shape[1]):
            amount, w = load(last, shape * WIDTH), sets[held, shape]
            a, b, c, d = a + amount * w[0], b + amount * w[1], c + amount * w[2], d + amount * w[3]
        at = held * HELD * WIDTH
        a, b = _lowered(clipped, at, a), _lowered(clipped, at + WIDTH, b)
        c, d = _lowered(clipped, at + 2 * WIDTH, c), _lowered(clipped, at + 3 * WIDTH, d)
        for shape in range(sets.shape[1]):
            total, w = load(new, shape * WIDTH), sets[held, shape]
            store(new, shape * WIDTH, total + a * w[0] + b * w[1] + c * w[2] + d * w[3])


@njit(cache=True, inline="always")
def _lowered(clipped: Array, at: int, baseline: Lanes) -> Lanes:
    value = load(clipped, at)
    value = select(at_most(baseline - value, 0), baseline, value)
    store(clipped, at, value)
    return value
