"""Keeping part of the axis."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Range
from .bands import point_at, points_in, require_axis, within
from .base import Step

FINGERPRINT = (900.0, 1800.0)


@dataclass(eq=False, repr=False, kw_only=True)
class Cut(Step):
    """Keeps the points within any of `ranges` and none of `exclude`.

    With `exclude` alone it keeps all the rest, and with neither, 900-1800.
    """

    name = "cut"
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] | None = None
    exclude: tuple[Range, ...] | None = None

    def apply(self, signal: Signal) -> Signal:
        require_axis(signal.unit)
        points = np.arange(signal.width)
        if self.ranges or not self.exclude:
            ranges = self.ranges or (FINGERPRINT,)
            points = np.unique(np.concatenate([points_in(signal, limits) for limits in ranges]))
        points = points[~within(signal.axis[points], *self.exclude or ())]
        if not len(points):
            raise SpectideError("`exclude` leaves no point. Exclude less.")
        return signal.take(points)


@dataclass(eq=False, repr=False, kw_only=True)
class Bands(Step):
    """Keeps the point nearest each of `at`, as a laser that tunes to single bands measures."""

    name = "bands"
    at: tuple[float, ...] = ()

    def apply(self, signal: Signal) -> Signal:
        if not self.at:
            raise SpectideError("it needs its wavenumbers, such as at = [1080, 1240, 1545, 1650].")
        return signal.take(np.unique([point_at(signal, position) for position in self.at]))
