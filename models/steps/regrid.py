"""Putting spectra on a new axis."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...spectra.axes import resampling
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Count, Positive
from .bands import require_axis, stretch_ends, stretches, weighted_sums
from .base import Step

SLACK = 1e-6  # of a spacing, so that rounding does not move a point over an edge
MOST_GROWTH = 5  # the interpolation refuses less than this; here it guards the memory


@dataclass(eq=False, repr=False, kw_only=True)
class Resample(Step):
    """Interpolates onto the multiples of `spacing` that lie within each range."""

    name = "resample"
    spacing: Positive = 2.0

    def apply(self, signal: Signal) -> Signal:
        require_axis(signal.unit)
        parts = [signal.axis[part] / self.spacing for part in stretches(signal.axis)]
        ends = [(np.ceil(part[0] - SLACK), np.floor(part[-1] + SLACK) + 1) for part in parts]
        count = sum(stop - start for start, stop in ends)
        if not 2 <= count <= MOST_GROWTH * signal.width:
            raise SpectideError(
                f"spacing = {self.spacing:g} would turn {signal.width} points into {count:g}. "
                "Choose a spacing nearer the data's own."
            )
        axis = np.concatenate([np.arange(start, stop) for start, stop in ends]) * self.spacing
        onto = resampling(signal.axis, axis, signal.unit)
        return signal.map(weighted_sums(onto.columns, onto.weights, signal.width), axis=axis)


@dataclass(eq=False, repr=False, kw_only=True)
class Bin(Step):
    """Averages bins of `width` on the axis, or of so many `points`: four, if neither is given."""

    name = "bin"
    width: Positive | None = None
    points: Count | None = None

    def apply(self, signal: Signal) -> Signal:
        if self.width and self.points:
            raise SpectideError("give `width` or `points`, not both.")
        first, _ = stretch_ends(signal.axis)
        points = np.arange(signal.width)
        if self.width:
            require_axis(signal.unit)
            place = np.floor((signal.axis - signal.axis[first]) / self.width + SLACK)
        else:
            place = (points - first) // (self.points or 4)
        bins = np.cumsum((points == first) | (np.diff(place, prepend=0) != 0)) - 1
        means = csr_array((1 / np.bincount(bins)[bins], (bins, points)))
        return signal.map(means, axis=means @ signal.axis)
