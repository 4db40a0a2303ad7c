"""Conversion between kinds of spectra."""

import numpy as np

from .arrays import Float32

PERCENT_ABOVE = 1.5  # no transmittance that runs to 1 has a mean this high


def absorbance_from(transmittance: Float32, percent: bool | None) -> Float32:
    """With `percent` unknown, each spectrum's own level decides. Zero or less is not finite."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if percent is None:
            in_percent = transmittance.mean(axis=1, keepdims=True) > PERCENT_ABOVE
        else:
            in_percent = np.array(percent)
        absorbance: Float32 = in_percent * np.float32(2) - np.log10(transmittance)
    return absorbance
