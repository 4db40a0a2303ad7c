"""Correction of resonant Mie scattering."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ...spectra.spectra import WAVENUMBER
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Positive, Range
from .base import Step
from .references import SpectrumFile, read_reference

SIZES = 10
EXPLAINED = 0.9996  # of the reference's Mie curves, where the number of components is not set
FEWEST_POINTS = 40
Index = Annotated[float, Meta(gt=1, le=2)]
Radius = Annotated[float, Meta(ge=0.1, le=30)]


@dataclass(eq=False, repr=False, kw_only=True)
class MieEMSC(Step):
    """Mie extinction EMSC, with the defaults of Solheim et al. (2019).

    `reference` is a spectrum free of scatter, such as Matrigel's; without it the training mean
    serves. `radii` (µm) and `indices` bound the spheres. `active` lists the ranges that have
    bands: the estimate of the pure spectrum fades to zero outside them.
    """

    name = "me-emsc"
    iterative = True
    reference: SpectrumFile | None = None
    components: Annotated[int, Meta(ge=1, le=30)] | None = None
    iterations: Annotated[int, Meta(ge=1, le=1000)] = 45
    radii: tuple[Radius, Radius] = (2.0, 7.1)
    indices: tuple[Index, Index] = (1.1, 1.4)
    scale: Positive = 0.25
    active: tuple[Range, ...] = ()

    def learn(self, data: Examples) -> None:
        from ..kernels.me_emsc import Spheres  # Numba is slow to import

        steps = np.diff(data.axis)
        even = len(steps) >= FEWEST_POINTS and np.ptp(steps) < 0.1 * steps.mean()
        if data.unit != WAVENUMBER or not even or data.axis[0] <= 0:
            raise SpectideError(
                f"it needs one unbroken range of over {FEWEST_POINTS} evenly spaced wavenumbers. "
                "Put it ahead of a cut to several ranges, or resample first."
            )
        spectra = data.values if self.reference is None else read_reference(self.reference, data)
        mean = spectra.mean(axis=0, dtype=np.float64)
        if not (mean * self._weights(data.axis)).max() > 1e-3 * np.abs(mean).max():
            raise SpectideError("its reference has no bands. Use it on raw absorbance spectra.")
        self.reference_ = np.maximum(mean / mean.max(), 0)  # the curves assume a peak of one
        variances = Spheres(*self.constants(data.axis)).of_reference()[1] ** 2
        enough = int(np.argmax(variances.cumsum() > EXPLAINED * variances.sum())) + 1
        self.components_ = self.components or enough

    def apply(self, signal: Signal) -> Signal:
        return signal.through_kernel(
            "me_emsc",
            *self.constants(signal.axis),
            components=self.components_,
            iterations=self.iterations,
        )

    def constants(self, axis: Float64) -> tuple[Float64, ...]:
        radii = np.linspace(min(self.radii), max(self.radii), SIZES) * 1e-6
        contrasts = np.linspace(min(self.indices), max(self.indices), SIZES) - 1
        alphas = 4 * np.pi * radii * contrasts
        gammas = self.scale * np.log(10) / (2 * np.pi**2 * radii * contrasts)
        return axis, self.reference_, self._weights(axis), alphas, gammas

    def _weights(self, axis: Float64) -> Float64:
        spacing = axis[1] - axis[0]
        windows = [
            (np.tanh((axis - low) / spacing) - np.tanh((axis - high) / spacing)) / 2
            for low, high in map(sorted, self.active)
        ]
        return np.asarray(np.max(windows, axis=0)) if windows else np.ones(len(axis))
