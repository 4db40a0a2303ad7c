"""A sparse matrix times the raw spectra, in one pass over them in the order of memory."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Float64, Indices
from .lanes import LANES, aligned_empty, filled, load, prefetch, store
from .layouts import flat, gather, has_plain_rows, in_rows, pieces_of

HELD = 6  # bands in registers at a time
SPAN = 1088  # spectra whose sums stay in the cache while the bands go by
# In one table, as a pointer for each field would not fit in the registers.
TERM = np.dtype([("row", "u4"), ("is_first", "u4"), ("weights", "f4", HELD)], align=True)


@dataclass(frozen=True)
class SparseProduct:
    """The bands in use, in sets of HELD, each with the rows that have a weight for it."""

    height: int
    bands: Indices  # (sets, HELD)
    ends: Indices  # of each set's terms
    terms: Array

    @classmethod
    def of(cls, height: int, rows: Indices, bands: Indices, weights: Float64) -> "SparseProduct":
        """Every row must have an entry. Those in one place add up."""
        in_use = np.bincount(bands) > 0
        used, place = np.flatnonzero(in_use), (in_use.cumsum() - 1)[bands]
        keys, term = np.unique(place // HELD * height + rows, return_inverse=True)
        sums = np.bincount(term * HELD + place % HELD, weights, len(keys) * HELD)
        terms = np.zeros(len(keys), TERM)
        sets, terms["row"] = np.divmod(keys, height)
        terms["is_first"][np.unique(terms["row"], return_index=True)[1]] = True
        terms["weights"] = sums.reshape(-1, HELD)
        held = np.pad(used, (0, -len(used) % HELD), mode="edge").reshape(-1, HELD)
        return cls(height, held, np.bincount(sets).cumsum(), terms)

    def __call__(self, planes: Float32, chosen: Indices | None = None) -> Float32:
        """`planes` is (bands, spectra), with any strides; `chosen` are some of its spectra, rising.

        Band-major data are read where they lie, or gathered a few bands at a time.
        """
        if planes.dtype != np.float32 or len(planes) <= self.bands[-1, -1]:
            raise ValueError("the spectra do not fit the product")
        count = planes.shape[1] if chosen is None else len(chosen)
        padded = count + -count % LANES
        if not has_plain_rows(planes):
            planes, chosen = in_rows(planes if chosen is None else planes.T[chosen].T, padded), None
        chosen = np.arange(planes.shape[1]) if chosen is None else chosen
        result = aligned_empty((self.height, padded), np.float32)
        starts = self.bands * (planes.strides[0] // 4)
        copies = aligned_empty((HELD, min(SPAN, padded) + LANES), np.float32)
        copies.fill(0)  # lanes beyond the last spectrum must not hold slow numbers
        gathering = pieces_of(chosen), copies, np.arange(HELD) * copies.shape[1]
        _multiply(flat(planes), starts, chosen, *gathering, self.ends, self.terms, result)
        return np.ascontiguousarray(result[:, :count])


@njit(cache=True, nogil=True)
def _multiply(
    values: Array,
    starts: Array,
    chosen: Array,
    pieces: Array,
    gathered: Array,
    gathered_starts: Array,
    ends: Array,
    terms: Array,
    result: Array,
) -> None:
    """Each sum is made in the order of the axis, so no answer depends on a spectrum's place."""
    width, piece = result.shape[1], 0
    for first in range(0, len(chosen), SPAN):
        span, sums, first_piece, begin = chosen[first : first + SPAN], result[0, first:], piece, 0
        while piece < len(pieces) and pieces[piece] < first + SPAN:
            piece += 1
        reach = span[-1] + 1 - span[0]
        for held, end in enumerate(ends):
            if reach == len(span) and reach % LANES == 0:
                source, at = values[span[0] :], starts[held]
            else:
                gather(values, starts[held], span, pieces[first_piece:piece], gathered)
                source, at = gathered[0], gathered_starts
            coming, ahead = (starts[held + 1], 0) if held + 1 < len(ends) else (starts[0], reach)
            own, begin = terms[begin:end], end
            # With few terms the processor's own prefetching is quicker.
            asking = np.uint64(HELD * min(len(own) // HELD, 1))
            for lane in range(0, len(span), LANES):
                a, b = load(source, at[0] + lane), load(source, at[1] + lane)
                c, d = load(source, at[2] + lane), load(source, at[3] + lane)
                e, f = load(source, at[4] + lane), load(source, at[5] + lane)
                wanted = ahead + span[lane]
                for number in range(np.uint64(len(own))):
                    if number < asking:  # one a turn, as all at once would stall
                        prefetch(values, coming[number] + wanted)
                    term = own[number]
                    place, w = term.row * width + lane, term.weights
                    if term.is_first:
                        total = filled(sums, 0)
                        prefetch(sums, place + HELD * width)  # where a banded product goes on
                    else:
                        total = load(sums, place)
                    total = total + a * w[0] + b * w[1] + c * w[2] + d * w[3] + e * w[4] + f * w[5]
                    store(sums, place, total)
