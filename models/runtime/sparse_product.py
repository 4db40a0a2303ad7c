"""A sparse matrix times the raw spectra, in one pass over them in the order of memory."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Float64, Indices
from .lanes import LANES, aligned_empty, filled, load, prefetch, store
from .layouts import flat, has_plain_rows, in_rows

HELD = 6  # bands in registers at a time
SPAN = 1088  # spectra whose sums stay in the cache while the bands go by


@dataclass(frozen=True)
class SparseProduct:
    """The bands in use, in sets of HELD, each with the rows that have a weight for it."""

    height: int
    bands: Indices  # (sets, HELD)
    ends: Indices  # of each set's part of the next three
    rows: Indices
    is_first: Array  # of its row's terms
    weights: Float32  # (terms, HELD)

    @classmethod
    def of(cls, height: int, rows: Indices, bands: Indices, weights: Float64) -> "SparseProduct":
        """Every row must have an entry. Those in one place add up."""
        in_use = np.bincount(bands) > 0
        used, place = np.flatnonzero(in_use), (in_use.cumsum() - 1)[bands]
        terms, term = np.unique(place // HELD * height + rows, return_inverse=True)
        sums = np.bincount(term * HELD + place % HELD, weights, len(terms) * HELD)
        sets, term_rows = np.divmod(terms, height)
        is_first = np.zeros(len(terms), bool)
        is_first[np.unique(term_rows, return_index=True)[1]] = True
        held = np.pad(used, (0, -len(used) % HELD), mode="edge").reshape(-1, HELD)
        table = sums.astype(np.float32).reshape(-1, HELD)
        return cls(height, held, np.bincount(sets).cumsum(), term_rows, is_first, table)

    def __call__(self, planes: Float32) -> Float32:
        """`planes` is (bands, spectra), with any strides. Band-major data are not copied."""
        bands, count = planes.shape
        if planes.dtype != np.float32 or bands <= self.bands[-1, -1]:
            raise ValueError("the spectra do not fit the product")
        padded = count + -count % LANES
        if padded != count or not has_plain_rows(planes):
            planes = in_rows(planes, padded)
        result = aligned_empty((self.height, padded), np.float32)
        tables = self.bands * (planes.strides[0] // 4), self.ends, self.rows, self.is_first
        _multiply(flat(planes), *tables, self.weights, result.ravel(), padded)
        return result if padded == count else np.ascontiguousarray(result[:, :count])


@njit(cache=True, nogil=True)
def _multiply(
    values: Array,
    starts: Array,
    ends: Array,
    rows: Array,
    is_first: Array,
    weights: Array,
    result: Array,
    count: int,
) -> None:
    """Each sum is made in the order of the axis, so no answer depends on a spectrum's place."""
    for first in range(0, count, SPAN):
        begin = 0
        for held, end in enumerate(ends):
            at, coming = starts[held], starts[(held + 1) % len(ends)]
            ahead = SPAN if held + 1 == len(ends) else 0
            # With few terms the processor's own prefetching is quicker.
            asking = np.uint64(begin + HELD if end - begin >= HELD else 0)
            for lane in range(first, min(first + SPAN, count), LANES):
                a, b, c = (
                    load(values, at[0] + lane),
                    load(values, at[1] + lane),
                    load(values, at[2] + lane),
                )
                d, e, f = (
                    load(values, at[3] + lane),
                    load(values, at[4] + lane),
                    load(values, at[5] + lane),
                )
                for term in range(np.uint64(begin), np.uint64(end)):
                    if term < asking:  # one a turn, as all at once would stall
                        prefetch(values, coming[term - np.uint64(begin)] + ahead + lane)
                    place, w = rows[term] * count + lane, weights[term]
                    total = filled(result, 0) if is_first[term] else load(result, place)
                    total = total + a * w[0] + b * w[1] + c * w[2] + d * w[3] + e * w[4] + f * w[5]
                    store(result, place, total)
            begin = end
