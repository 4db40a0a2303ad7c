"""Smooth baselines, refitted until the bands no longer lift them."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.interpolate import BSpline
from scipy.linalg import orth

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Order, Positive
from .bands import polynomials
from .base import Step


@dataclass(eq=False, repr=False, kw_only=True)
class _Iterated(Step):
    """Fits, lowers the spectrum to the fit, and repeats (Lieber and Mahadevan-Jansen 2003)."""

    iterative = True
    tolerance: Positive = 1e-3
    iterations: Annotated[int, Meta(ge=0, le=1000)] = 250

    def shapes(self, axis: Float64) -> Float64:
        raise NotImplementedError

    def apply(self, signal: Signal) -> Signal:
        if signal.width < 2 or (basis := orth(self.shapes(signal.axis))).shape[1] >= signal.width:
            raise SpectideError(
                f"this baseline would pass through all {signal.width} points and leave nothing. "
                "Make it stiffer, or keep more points."
            )
        return signal.through_kernel(
            "modpoly", basis.T, tolerance=self.tolerance, iterations=self.iterations
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Polynomial(_Iterated):
    """Subtracts an iterated polynomial of `order`."""

    name = "polynomial"
    order: Order = 5

    def shapes(self, axis: Float64) -> Float64:
        return polynomials(axis, self.order)


@dataclass(eq=False, repr=False, kw_only=True)
class Spline(_Iterated):
    """Subtracts an iterated cubic spline with evenly spaced `knots`, the ends included."""

    name = "spline"
    knots: Annotated[int, Meta(ge=2, le=200)] = 6

    def shapes(self, axis: Float64) -> Float64:
        knots = np.pad(np.linspace(axis[0], axis[-1], self.knots), 3, mode="edge")
        return np.asarray(BSpline.design_matrix(axis, knots, 3).toarray(), np.float64)
