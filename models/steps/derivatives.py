"""A spectrum joined with its derivatives."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.sparse import csr_array, eye_array, vstack

from ...spectra.arrays import Indices
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Count, Order, Range
from .bands import points_in
from .base import Step
from .savgol import SavitzkyGolay


@dataclass(eq=False, repr=False, kw_only=True)
class Derivatives(Step):
    """The spectrum, then its first and its second Savitzky-Golay derivative, each over `ranges`.

    Feature i is derivative `derivatives_[i]` at `wavenumbers_[i]`.
    """

    name = "derivatives"
    reduces = True
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] | None = None
    window: Count = 9
    order: Order = 2

    def learn(self, data: Examples) -> None:
        points = self._points(Signal.raw(data.axis, data.unit))
        self.wavenumbers_ = np.tile(data.axis[points], 3)
        self.derivatives_ = np.arange(3).repeat(len(points))

    def apply(self, signal: Signal) -> Signal:
        filters = [eye_array(signal.width, format="csr")] + [
            SavitzkyGolay(window=self.window, order=self.order, derivative=n).matrix(signal.axis)
            for n in (1, 2)
        ]
        points = self._points(signal)
        joined = csr_array(vstack([matrix[points] for matrix in filters]))
        return replace(signal.map(joined, axis=np.arange(1.0, joined.shape[0] + 1)), unit="")

    def _points(self, signal: Signal) -> Indices:
        if self.ranges is None:
            return np.arange(signal.width)
        return np.unique(np.concatenate([points_in(signal, limits) for limits in self.ranges]))
