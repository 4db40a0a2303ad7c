"""Scaling each spectrum, to take out the amount of sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Range
from .bands import part_of, point_at, stretches
from .base import Step
from .offsets import without_mean, without_minimum


@dataclass(eq=False, repr=False, kw_only=True)
class Normalise(Step):
    """Divides by the `vector` length, the `sum` of magnitudes, the `area` or a `peak` height.

    `min-max` runs each spectrum from 0 to 1, and `snv` gives it mean 0 and deviation 1. All are
    taken over `range`, or the whole axis; a peak is the point nearest `at`, or the top of `range`.
    """

    name = "normalise"
    by: Literal["vector", "peak", "area", "sum", "min-max", "snv"] = "vector"
    at: float | None = None
    range: Range | None = None

    def apply(self, signal: Signal) -> Signal:
        places = (self.at is not None) + (self.range is not None)
        if places != 1 if self.by == "peak" else self.at is not None:
            raise SpectideError(
                'by = "peak" needs `at`, such as 1650, or else `range`; the others take `range`.'
            )
        if self.at is not None:
            return signal.divided_by_own(signal.take(np.array([point_at(signal, self.at)])))
        if self.by == "snv":
            signal = without_mean(signal, self.range)
        elif self.by == "min-max":
            signal = without_minimum(signal, self.range)
        return signal.divided_by(self._size(part_of(signal, self.range)))

    def _size(self, part: Signal) -> Tensor:
        match self.by:
            case "area":
                return part.project(trapezoid_weights(part.axis)).values
            case "sum":
                return part.values.op("Abs").reduce("Sum")
            case "peak" | "min-max":
                return part.values.reduce("Max")
            case "snv":
                return part.values.reduce("L2") / float(np.sqrt(part.width))
            case "vector":
                return part.values.reduce("L2")


def trapezoid_weights(axis: Float64) -> Float64:
    weights = np.zeros(len(axis))
    for part in stretches(axis):
        halves = np.diff(axis[part]) / 2
        weights[part] = np.r_[halves, 0] + np.r_[0, halves]
    if not weights.any():
        raise SpectideError("an area needs at least two neighbouring points. Widen the range.")
    return weights
