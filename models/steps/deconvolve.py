"""Fourier self-deconvolution."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.sparse import block_diag, csr_array

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Positive
from .bands import require_axis, stretches, weighted_sums
from .base import Step

REACH = 6  # band widths to each side; the filter's tails beyond are put on its last taps
UNEVEN = 0.05


@dataclass(eq=False, repr=False, kw_only=True)
class Deconvolve(Step):
    """Turns Lorentzian bands of full `width` into Gaussian ones that are `narrowing` times
    narrower, with the same area (Kauppinen et al. 1981).
    """

    name = "deconvolve"
    width: Positive = 20.0
    narrowing: Annotated[float, Meta(ge=1, le=4)] = 1.5

    def apply(self, signal: Signal) -> Signal:
        require_axis(signal.unit)
        filters = [self._filter(signal.axis[part]) for part in stretches(signal.axis)]
        return signal.map(csr_array(block_diag(filters)))

    def _filter(self, axis: Float64) -> csr_array:
        steps = np.diff(axis)
        if not steps.size or np.ptp(steps) > UNEVEN * steps.mean():
            raise SpectideError("it needs evenly spaced points. Put a `resample` step before it.")
        width = self.width / steps.mean()
        if not 1 <= width <= len(axis) / 4:
            raise SpectideError(
                f"width = {self.width:g} must lie between the spacing ({steps.mean():.3g}) and a "
                "quarter of each range."
            )
        reach = int(np.ceil(REACH * width))
        decay = np.pi * width * np.fft.rfftfreq(64 * reach)
        response = np.exp(decay - (decay / self.narrowing) ** 2 / (4 * np.log(2)))
        offsets = np.arange(-reach, reach + 1)
        taps = np.fft.irfft(response)[offsets]
        taps[[0, -1]] += (1 - taps.sum()) / 2
        columns = (np.arange(len(axis))[:, None] + offsets).clip(0, len(axis) - 1)
        return weighted_sums(columns, taps, len(axis))
