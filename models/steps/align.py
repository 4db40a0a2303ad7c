"""Peak alignment."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.sparse import csr_array, vstack

from ...spectra.arrays import Indices
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Range
from .bands import points_in, stretch_ends, stretches, weighted_sums
from .base import Step
from .references import SpectrumFile, read_reference


@dataclass(eq=False, repr=False, kw_only=True)
class Align(Step):
    """Moves each of `ranges` by up to `shift` whole points, to where its slopes best match those
    of `reference` or the mean training spectrum (after icoshift, Savorani et al. 2010).
    """

    name = "align"
    shift: Annotated[int, Meta(ge=1, le=500)] = 5
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] | None = None
    reference: SpectrumFile | None = None

    def learn(self, data: Examples) -> None:
        spectra = data.values if self.reference is None else read_reference(self.reference, data)
        self.reference_ = spectra.mean(axis=0, dtype=np.float64)

    def apply(self, signal: Signal) -> Signal:
        intervals = self._intervals(signal)
        first, last = stretch_ends(signal.axis)
        shifts = np.array(sorted(range(-self.shift, self.shift + 1), key=abs))  # a tie moves least
        rows = csr_array(vstack([self._matches(p, shifts, first, last) for p in intervals]))
        matches = signal.map(rows, axis=np.arange(float(rows.shape[0]))).values
        by_interval = matches.op("Reshape", np.array([len(intervals), len(shifts), -1]))
        best = by_interval.op("ArgMax", axis=1, keepdims=0)
        chosen = signal.graph.op("Gather", shifts.astype(np.int32), best)

        owner, moves = np.zeros(signal.width, np.intp), np.zeros((signal.width, 1), np.int32)
        for index, points in enumerate(intervals):
            owner[points], moves[points] = index, 1
        source = chosen.op("Gather", owner, axis=0)
        if not moves.all():
            source *= moves
        own, low, high = (a.astype(np.int32)[:, None] for a in (np.arange(len(owner)), first, last))
        source = (source + own).op("Max", low).op("Min", high)
        return signal.with_values(signal.values.op("GatherElements", source, axis=0))

    def _intervals(self, signal: Signal) -> list[Indices]:
        if self.ranges is None:
            intervals = [np.arange(part.start, part.stop) for part in stretches(signal.axis)]
        else:
            intervals = [points_in(signal, limits) for limits in self.ranges]
        if min(map(len, intervals)) < 3:
            raise SpectideError("every range needs at least three points. Widen the ranges.")
        # Ranges that only touch share one point, which goes with the later of them.
        if np.bincount(np.concatenate([points[:-1] for points in intervals])).max() > 1:
            raise SpectideError("the ranges overlap. Give each point to one range.")
        return intervals

    def _matches(
        self, points: Indices, shifts: Indices, first: Indices, last: Indices
    ) -> csr_array:
        """A row per shift: the product of the reference's slopes with the shifted spectrum's."""
        slopes = np.diff(self.reference_[points]) * (np.diff(first[points]) == 0)
        weights = -np.diff(slopes, prepend=0, append=0) / (np.linalg.norm(slopes) or 1.0)
        columns = (points + shifts[:, None]).clip(first[points], last[points])
        return weighted_sums(columns, weights, len(first))
