"""`weights @ exp(rows @ features)`, an SVM's sums, with no matrix kept between the two products."""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.lanes import (
    LANES,
    Lanes,
    aligned_empty,
    at_most,
    filled,
    load,
    low_bits_as_exponent,
    select,
    store,
)
from ..runtime.layouts import in_rows

AT_ONCE = 16  # rows, whose kernel values stay in the cache until they are added up
LEAST = -100.0  # power of two; numbers much smaller are slow to multiply
ROUNDER = 1.5 * 2**23 + 127  # adding it leaves a whole number, as a float32 biases its exponent
# 2 ** x for x within 1/2 of 0, to 2e-7.
_X = np.cos(np.linspace(0, np.pi, 50)) / 2
SERIES = tuple(np.polyfit(_X, 2**_X, 5, w=2**-_X).tolist())


def prepare(*parts: Float32) -> Callable[[Float32], Float32]:
    """`parts` are some of the rows, their columns of weights, more rows, and so on.

    The last feature is taken to be 1.
    """
    rows, weights = np.vstack(parts[::2]), np.hstack(parts[1::2])
    if not (rows.ndim == weights.ndim == 2 and len(rows) == weights.shape[1] and rows.size):
        raise ValueError("its support vectors are malformed")
    # Most vectors count in few of their class's pairs, so those that are alike go together.
    order, spare = np.lexsort(weights == 0), -len(rows) % AT_ONCE
    rows = np.pad(rows[order] / np.log(2), ((0, spare), (0, 0)), "edge").astype(np.float32, "C")
    weights = np.pad(weights[:, order], ((0, 0), (0, spare))).astype(np.float32, "C")
    in_use = np.asarray(weights.reshape(len(weights), -1, AT_ONCE).any(axis=2))

    def sums(features: Float32) -> Float32:
        if features.ndim != 2 or len(features) != rows.shape[1]:
            raise ValueError("its support vectors do not fit the features")
        count = features.shape[1]
        padded = in_rows(features, count + -count % LANES)
        result = np.zeros((len(weights), padded.shape[1]), np.float32)
        work = aligned_empty((2, max(len(features), AT_ONCE) * LANES), np.float32)
        _add_up(padded.ravel(), rows, weights, in_use, result.ravel(), work)
        return result[:, :count]

    return sums


@njit(cache=True, nogil=True)
def _add_up(
    features: Array, rows: Array, weights: Array, in_use: Array, sums: Array, work: Array
) -> None:
    held, near, last = work[0], work[1], np.uint64(rows.shape[1] - 1)
    count = len(features) // rows.shape[1]
    for lane in range(0, count, LANES):
        for feature in range(rows.shape[1]):
            store(held, feature * LANES, load(features, feature * count + lane))
        for group in range(in_use.shape[1]):
            first = np.uint64(group * AT_ONCE)
            for row in range(0, AT_ONCE, 2):
                one, other = first + np.uint64(row), first + np.uint64(row + 1)
                a, b = filled(held, rows[one, last]), filled(held, rows[other, last])
                for at in range(last):
                    value = load(held, at * np.uint64(LANES))
                    a, b = a + value * rows[one, at], b + value * rows[other, at]
                store(near, row * LANES, a)
                store(near, (row + 1) * LANES, b)
            for at in range(0, AT_ONCE * LANES, LANES):
                store(near, at, _power_of_two(load(near, at)))
            for pair in range(len(weights)):
                if not in_use[pair, group]:
                    continue
                a = b = filled(held, 0)
                for row in range(0, AT_ONCE, 2):
                    one, other = first + np.uint64(row), first + np.uint64(row + 1)
                    a = a + load(near, row * LANES) * weights[pair, one]
                    b = b + load(near, (row + 1) * LANES) * weights[pair, other]
                store(sums, pair * count + lane, load(sums, pair * count + lane) + (a + b))


@njit(cache=True, inline="always")
def _power_of_two(exponent: Lanes) -> Lanes:
    """NaN stays NaN."""
    exponent = select(at_most(exponent, LEAST), LEAST, exponent)
    rounded = exponent + ROUNDER
    x, (f, e, d, c, b, a) = exponent - (rounded - ROUNDER), SERIES
    return (a + x * (b + x * (c + x * (d + x * (e + x * f))))) * low_bits_as_exponent(rounded)
