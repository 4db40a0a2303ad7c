"""Baselines that are found anew under each spectrum."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Positive
from .bands import stretches
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class AirPLS(Step):
    """Adaptive iteratively reweighted penalised least squares (Zhang, Chen and Liang 2010).

    A larger `lam` gives a stiffer baseline. Each unbroken stretch of the axis gets its own.
    """

    name = "airpls"
    iterative = True
    lam: Annotated[float, Meta(gt=0, le=1e12)] = 1e6
    tolerance: Positive = 1e-3
    iterations: Annotated[int, Meta(ge=0, le=1000)] = 50

    def apply(self, signal: Signal) -> Signal:
        parts = stretches(signal.axis)
        if min(part.stop - part.start for part in parts) < 3:
            raise SpectideError("a baseline needs at least three points in every range.")
        edges = np.array([0, *(part.stop for part in parts)])
        return signal.through_kernel(
            "airpls", edges, lam=self.lam, tolerance=self.tolerance, iterations=self.iterations
        )


@dataclass(eq=False, repr=False, kw_only=True)
class RubberBand(Step):
    """Subtracts the lower convex hull."""

    name = "rubberband"
    iterative = True

    def apply(self, signal: Signal) -> Signal:
        return signal.through_kernel("rubberband", signal.axis - signal.axis[0])
