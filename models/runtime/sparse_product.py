"""A sparse matrix times the raw spectra, in one pass over them in the order of memory."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Float64, Indices
from .lanes import LANES, aligned_empty, filled, load, prefetch, store
from .layouts import can_turn, flat, gather, has_plain_rows, in_rows, pieces_of, turn

HELD = 6  # bands in registers at a time
SPAN = 1088  # spectra whose sums stay in the cache while the bands go by
TURNED = 3 * LANES  # spectra in rows whose bands stay in the cache once they are turned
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
        """`planes` is (bands, spectra), with any strides; `chosen` are some spectra, rising."""
        if planes.dtype != np.float32 or len(planes) <= self.bands[-1, -1]:
            raise ValueError("the spectra do not fit the product")
        chosen = np.arange(planes.shape[1]) if chosen is None else chosen
        result = aligned_empty((self.height, len(chosen) + -len(chosen) % LANES), np.float32)
        if has_plain_rows(planes):
            self._filler(planes, chosen, result)(0)
        elif can_turn(planes):
            self._of_rows(planes, chosen, result)
        else:
            return self(in_rows(planes[:, chosen]))
        return np.ascontiguousarray(result[:, : len(chosen)])

    def _of_rows(self, planes: Float32, chosen: Indices, result: Float32) -> None:
        width = result.shape[1]
        part = aligned_empty((len(planes), min(TURNED, width)), np.float32)
        source, fill = flat(planes), self._filler(part, np.arange(part.shape[1]), result)
        places = chosen.take(np.arange(width), mode="clip") * (planes.strides[1] // 4)
        for first in range(0, width, TURNED):
            turn(source, places[first : first + TURNED], part)
            fill(first)

    def _filler(self, planes: Float32, chosen: Indices, result: Float32) -> Callable[[int], None]:
        """It fills `result` from a given column on, with what band-major `planes` then hold."""
        copies = aligned_empty((HELD, SPAN + LANES), np.float32)
        copies.fill(0)  # lanes beyond the last spectrum must not hold slow numbers
        gathering = pieces_of(chosen), copies, np.arange(HELD) * (SPAN + LANES)
        values, sums, width = flat(planes), result.ravel(), result.shape[1]
        tables = self.bands * (planes.strides[0] // 4), self.ends, self.terms
        return lambda first: _multiply(
            values, chosen[: width - first], *gathering, *tables, sums[first:], width
        )


@njit(cache=True, nogil=True)
def _multiply(
    values: Array,
    chosen: Array,
    pieces: Array,
    gathered: Array,
    gathered_starts: Array,
    starts: Array,
    ends: Array,
    terms: Array,
    result: Array,
    width: int,
) -> None:
    """Each sum is made in the order of the axis, so no answer depends on a spectrum's place."""
    piece = 0
    for first in range(0, len(chosen), SPAN):
        span, sums, first_piece, begin = chosen[first : first + SPAN], result[first:], piece, 0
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
