"""Baselines that need no iteration: a level, or straight lines between fixed points."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.sparse import csr_array, eye_array

from ...spectra.arrays import Float64, Indices
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Range
from .bands import part_of, point_at, points_in, stretch_ends, weighted_sums
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class Offset(Step):
    """Subtracts the mean over a `range` without bands, or else the spectrum's minimum."""

    name = "offset"
    range: Range | None = None

    def apply(self, signal: Signal) -> Signal:
        return without_mean(signal, self.range) if self.range else without_minimum(signal, None)


@dataclass(eq=False, repr=False, kw_only=True)
class Anchors(Step):
    """Subtracts straight lines through `points`, or through the ends of each range.

    Beyond the outer points the baseline is level.
    """

    name = "anchors"
    points: Annotated[tuple[float, ...], Meta(min_length=1)] | None = None

    def apply(self, signal: Signal) -> Signal:
        if self.points is None:
            anchors = np.unique(stretch_ends(signal.axis))
        else:
            anchors = np.unique([point_at(signal, position) for position in self.points])
        return signal.map(above_lines(signal.axis, anchors))


def above_lines(axis: Float64, anchors: Indices) -> csr_array:
    place = np.interp(axis, axis[anchors], np.arange(len(anchors)))
    left = place.astype(np.intp)
    columns = anchors[np.column_stack([left, (left + 1).clip(max=len(anchors) - 1)])]
    lines = weighted_sums(columns, np.column_stack([left + 1 - place, place - left]), len(axis))
    return csr_array(eye_array(len(axis)) - lines)


def without_mean(signal: Signal, limits: Range | None) -> Signal:
    weights = np.zeros((1, signal.width))
    weights[0, slice(None) if limits is None else points_in(signal, limits)] = 1
    return signal.map(Linear.removing(np.ones((signal.width, 1)), weights / weights.sum()))


def without_minimum(signal: Signal, limits: Range | None) -> Signal:
    return signal.with_values(signal.values - part_of(signal, limits).values.reduce("Min"))
