"""Areas of bands."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Range
from .bands import points_in
from .base import Step
from .normalise import trapezoid_weights
from .offsets import above_lines

# Carbohydrate and phosphate, phosphate and amide III, amide II, amide I, ester.
TISSUE = ((1000.0, 1140.0), (1190.0, 1300.0), (1490.0, 1590.0), (1600.0, 1710.0), (1715.0, 1770.0))


@dataclass(eq=False, repr=False, kw_only=True)
class Integrals(Step):
    """The area in each of `ranges`: with `baseline`, above the line between the range's ends."""

    name = "integrals"
    reduces = True
    ranges: Annotated[tuple[Range, ...], Meta(min_length=1)] = TISSUE
    baseline: bool = True

    def apply(self, signal: Signal) -> Signal:
        rows = np.zeros((len(self.ranges), signal.width))
        for row, limits in zip(rows, self.ranges, strict=True):
            points = points_in(signal, limits)
            weights = trapezoid_weights(signal.axis[points])
            if self.baseline and len(points) < 3:
                raise SpectideError("an area above a baseline needs three points. Widen the range.")
            if self.baseline:
                weights = weights @ above_lines(signal.axis[points], np.array([0, len(points) - 1]))
            row[points] = weights
        return signal.project(rows)
