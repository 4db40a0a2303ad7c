"""Scaled subtraction of water vapour."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.sparse import csr_array

from ...spectra.arrays import Float64
from ...spectra.axes import local_spacing
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Range
from .bands import differences, require_axis, within
from .base import Step
from .pca import principal_components
from .references import SpectrumFile, read_reference
from .savgol import SavitzkyGolay

VAPOUR_BANDS = ((1300.0, 2000.0), (3500.0, 3950.0))
LINE_SPACING = 2.0  # cm-1: differences over less than this see mostly noise
SMOOTH_WIDTH = 40.0  # cm-1: what is smooth over this width may be the sample's
ABOVE_NOISE = 3.0  # the lines' variance over the next component's
SHARP = 0.25  # fourth over second difference, as for a line 3.5 points wide at half height
FEWEST_POINTS = 8
FEWEST_SPECTRA = 8


@dataclass(eq=False, repr=False, kw_only=True)
class Vapour(Step):
    """Subtracts the multiple of a vapour spectrum that leaves `ranges` smoothest.

    Without a `reference`, the lines are learnt from how the training spectra vary. If they show
    none, `lines_` is zero and nothing is subtracted.
    """

    name = "vapour"
    reference: SpectrumFile | None = None
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] = VAPOUR_BANDS

    def learn(self, data: Examples) -> None:
        require_axis(data.unit)
        points = np.flatnonzero(within(data.axis, *self.ranges))
        bends, ripples = (differences(data.axis, points, n, line_stride(data.axis)) for n in (2, 4))
        if ripples.shape[0] < FEWEST_POINTS:
            raise SpectideError(
                "the axis has too few points where water vapour absorbs. Put this step ahead of "
                "the cut, or set `ranges`."
            )
        if self.reference is None:
            self.lines_ = self._learnt_lines(data, bends, ripples)
        else:
            self.lines_ = read_reference(self.reference, data).mean(axis=0)
            if not _sharp(self.lines_, bends, ripples):
                raise SpectideError(
                    f"{self.reference} has no sharp lines in these ranges. Use a spectrum of "
                    "water vapour, measured at the data's resolution."
                )
        pattern = ripples @ self.lines_
        self.amount_ = pattern @ ripples / (pattern @ pattern or 1.0)

    def apply(self, signal: Signal) -> Signal:
        return signal.map(Linear.removing(self.lines_[:, None], self.amount_[None]))

    def _learnt_lines(self, data: Examples, bends: csr_array, ripples: csr_array) -> Float64:
        nothing = np.zeros(len(data.axis))
        if len(data) < FEWEST_SPECTRA:
            return nothing
        # What grows with the amount of sample is the sample's, however sharp.
        centred = data.values - data.values.mean(axis=0, dtype=np.float64)
        window = max(int(SMOOTH_WIDTH / np.median(local_spacing(data.axis))) | 1, 7)
        smooth = SavitzkyGolay(window=min(window, (len(data.axis) - 1) | 1)).matrix(data.axis)
        mean = smooth @ data.values.mean(axis=0, dtype=np.float64)
        amount = (centred @ smooth.T @ (mean - mean.mean()))[:, None]
        varying = centred - amount @ (np.linalg.pinv(amount) @ centred)

        rippling = varying @ ripples.T
        found = principal_components(rippling, 2)
        first, second = np.r_[found.variances, 0, 0][:2]
        # One spike in one spectrum also stands above the noise, but it is no forest of lines.
        if first <= ABOVE_NOISE * second or 1 / np.sum(found.loadings[0] ** 4) < FEWEST_POINTS:
            return nothing
        scores = rippling @ found.loadings[0]
        lines = scores @ varying / (scores @ scores)
        if not _sharp(lines, bends, ripples):
            return nothing
        return np.asarray((lines - smooth @ lines) * within(data.axis, *self.ranges))


def line_stride(axis: Float64) -> int:
    return max(round(LINE_SPACING / float(np.median(local_spacing(axis)))), 1)


def _sharp(lines: Float64, bends: csr_array, ripples: csr_array) -> bool:
    return bool(np.linalg.norm(ripples @ lines) > SHARP * np.linalg.norm(bends @ lines))
