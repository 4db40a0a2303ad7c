"""What the instrument adds to a sample's absorbance. Arrays are (points, spectra)."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...spectra.arrays import Float32, Float64, Indices
from .chemistry import spectrum_of

OPTICAL_PATHS_UM = (2.4, 3.2, 4.2)  # a scatterer's diameter times its excess refractive index
SATURATED = 8.0  # the absorbance that Agilent files hold where no light arrived
VALUES_AT_ONCE = 1 << 15  # of noise, which then stays in the cache


class Optics:
    """Baseline, scatter, water vapour and noise on one axis."""

    def __init__(self, axis: Float64, noise: float = 0.002) -> None:
        self.axis = axis
        self.noise = noise

    def measure(
        self,
        pure: Float32,
        amounts: Float32,
        random: np.random.Generator,
        *,
        scatter: ArrayLike = 0.0,
        vapour: ArrayLike = 0.0,
    ) -> Float32:
        """The spectra of mixtures: `pure` is (points, substances), `amounts` (substances, spectra).

        `scatter` and `vapour` are in absorbance units, for all spectra or for each.
        """
        count = amounts.shape[1]
        weights = np.vstack(
            [
                amounts,
                random.normal(0, 0.003, (2, count)),
                random.dirichlet(np.ones(len(OPTICAL_PATHS_UM)), count).T * np.asarray(scatter),
                np.broadcast_to(vapour, count),
            ],
            dtype=np.float32,
        )
        values: Float32 = np.hstack([pure, self._artefacts]) @ weights
        step = VALUES_AT_ONCE // max(count, 1) + 1
        for first in range(0, len(values), step):
            bands, levels = values[first : first + step], self._noise_levels[first : first + step]
            bands += levels[:, None] * random.standard_normal(bands.shape, np.float32)
        return values

    @cached_property
    def _artefacts(self) -> Float32:
        # Van de Hulst's approximation to Mie extinction, scaled to tend to 1.
        delay = 2e-4 * np.pi * np.outer(self.axis, OPTICAL_PATHS_UM)
        mie = 1 - 2 * np.sin(delay) / delay + 2 * (1 - np.cos(delay)) / delay**2
        slope = (self.axis - 1400) / 1500
        columns = [np.ones_like(slope), slope, mie, water_vapour(self.axis)]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def _noise_levels(self) -> Float32:
        """Noise rises towards the detector's cut-off."""
        rise = np.exp((900 - self.axis.clip(850)) / 50)
        return np.asarray(self.noise * (1 + 2 * rise), np.float32)


def water_vapour(axis: Float64) -> Float32:
    """Invented lines under the envelopes of water's bending and stretching bands; at most 1."""
    random = np.random.default_rng(0)
    width = max(4.0, 2 * float(np.median(np.diff(axis))))
    lines = [
        (centre, width, random.uniform(0.2, 1) * np.exp(-(((centre - branch) / 75) ** 2)))
        for branch in (1515, 1690, 3680, 3830)
        for centre in branch + np.arange(-180, 180, 17) + random.uniform(-4, 4, 22)
    ]
    return spectrum_of(lines, axis).clip(max=1)


def spoil(values: Float32, dead: Indices, random: np.random.Generator) -> None:
    """Replaces the spectra of dead detector elements: wild, saturated and not a number in turn."""
    values[:, dead[0::3]] = random.normal(1, 0.7, (len(values), len(dead[0::3])))
    values[:, dead[1::3]] = SATURATED
    values[:, dead[2::3]] = np.nan
