"""What suits a slide's pixels when nothing is known of them."""

from typing import Any

import numpy as np

from ...spectra.arrays import Array, Float64
from ...spectra.kinds import absorbance_from
from ...spectra.spectra import WAVENUMBER, Spectra
from ..steps.bands import polynomials

FINGERPRINT = (950.0, 1800.0)
LEAST_POINTS = 20
ABOVE_NOISE = 1.5  # bands against the noise from point to point; white noise has 1
NORMAL_MEDIAN = 0.6745  # of the size of normal noise, in standard deviations
FAINT = 0.1  # of the bands of the strongest twentieth of the pixels


def useful_range(axis: Float64, kind: str, unit: str) -> tuple[float, float]:
    """The fingerprint region of infrared spectra that reach into it, and else the whole axis."""
    inside = axis[(axis >= FINGERPRINT[0]) & (axis <= FINGERPRINT[1])]
    if kind == "intensity" or unit != WAVENUMBER or len(inside) < LEAST_POINTS:
        inside = axis
    return float(inside[0]), float(inside[-1])


def usual_steps(spectra: Spectra, components: int) -> list[dict[str, Any]]:
    """Steps that take out baseline and thickness. A few single bands are left as they are."""
    low, high = useful_range(spectra.axis, spectra.kind, spectra.unit)
    if not spectra.unit or len(spectra.axis) < LEAST_POINTS:
        return []
    return [
        {"step": "cut", "ranges": [[low, high]]},
        {"step": "emsc", "order": 2},
        {"step": "savgol", "window": 7, "order": 2},
        {"step": "pca", "components": components},
    ]


def has_sample(spectra: Spectra) -> Array:
    """False for bare substrate and dead pixels, which once normalised would bend every fit."""
    low, high = useful_range(spectra.axis, spectra.kind, spectra.unit)
    points = np.flatnonzero((spectra.axis >= low) & (spectra.axis <= high))
    values = spectra.values[:, points[0] : points[-1] + 1]
    if spectra.kind == "transmittance":
        values = absorbance_from(values, spectra.percent)
    good = np.isfinite(values).all(axis=1) & (values != values[:, :1]).any(axis=1)
    values = np.where(good[:, None], values, 0).astype(np.float64)
    if len(points) >= LEAST_POINTS:
        baseline = np.linalg.qr(polynomials(spectra.axis[points], 2))[0]
        values -= values @ baseline @ baseline.T
        good &= _lengths(values) > ABOVE_NOISE * _noise(values, spectra.kind)
    if good.any():
        strength = _lengths(values)
        good &= strength > FAINT * np.quantile(strength[good], 0.95)
    return np.asarray(good)


def _noise(rows: Array, kind: str) -> Array:
    """The length that noise alone would have. Raman and NMR peaks may be one point wide."""
    steps = np.diff(rows) / np.sqrt(2)
    if kind != "intensity":
        return _lengths(steps)
    return np.asarray(np.median(np.abs(steps), axis=1) / NORMAL_MEDIAN * np.sqrt(rows.shape[1]))


def _lengths(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.vecdot(rows, rows)))
