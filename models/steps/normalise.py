"""Scaling each spectrum, to take out the amount of sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Range
from .bands import point_at, points_in, stretches
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class Normalise(Step):
    """Divides by the `vector` length, the `area`, or the `peak` height at the point nearest `at`.

    Length and area are taken over `range`, or the whole axis.
    """

    name = "normalise"
    by: Literal["vector", "peak", "area"] = "vector"
    at: float | None = None
    range: Range | None = None

    def apply(self, signal: Signal) -> Signal:
        return signal.divided_by(self._size(signal))

    def _size(self, signal: Signal) -> Tensor:
        if (self.by == "peak") != (self.at is not None) or (self.by == "peak" and self.range):
            raise SpectideError('by = "peak" needs `at`, such as 1650; the others take `range`.')
        if self.at is not None:
            return signal.take(np.array([point_at(signal, self.at)])).values
        part = signal.take(points_in(signal, self.range)) if self.range else signal
        if self.by == "area":
            return part.project(trapezoid_weights(part.axis)).values
        return part.values.sum_of_squares().op("Sqrt")


def trapezoid_weights(axis: Float64) -> Float64:
    weights = np.zeros(len(axis))
    for part in stretches(axis):
        halves = np.diff(axis[part]) / 2
        weights[part] = np.r_[halves, 0] + np.r_[0, halves]
    if not weights.any():
        raise SpectideError("an area needs at least two neighbouring points. Widen the range.")
    return weights
