"""Savitzky-Golay smoothing and derivatives."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre
from scipy.sparse import block_diag, csr_array

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Count, Order
from .bands import stretches
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class SavitzkyGolay(Step):
    """Fits a polynomial of `order` to each `window` of points, and takes its value or `derivative`.

    Derivatives are per point, towards higher wavenumbers. The ends use the fit to the first and
    last window, as SciPy's do.
    """

    name = "savgol"
    window: Count = 9
    order: Order = 2
    derivative: Order = 0

    def apply(self, signal: Signal) -> Signal:
        return signal.map(self.matrix(signal.axis))

    def matrix(self, axis: Float64) -> csr_array:
        if self.window % 2 == 0 or not self.derivative <= self.order < self.window:
            raise SpectideError(
                f"window = {self.window}, order = {self.order}, derivative = {self.derivative} "
                "will not do. The window must be odd and above the order, and the order at least "
                "the derivative."
            )
        if self.window > len(axis):
            raise SpectideError(
                f"window = {self.window} is wider than the {len(axis)} points at this step."
            )
        filters = [self._filter(part.stop - part.start) for part in stretches(axis)]
        return csr_array(block_diag(filters))

    def _filter(self, points: int) -> csr_array:
        window = min(self.window, points)
        order = min(self.order, window - 1)
        positions = np.linspace(-1, 1, window)
        fit = np.linalg.pinv(legendre.legvander(positions, order))
        slopes = legendre.legder(fit, self.derivative, scl=2 / max(window - 1, 1))
        weights = legendre.legval(positions, slopes).T  # a row for each place in the window
        rows = np.arange(points)
        starts = (rows - window // 2).clip(0, points - window)
        columns = starts[:, None] + np.arange(window)
        entries = (weights[rows - starts].ravel(), (rows.repeat(window), columns.ravel()))
        return csr_array(entries, (points, points))
