"""Finding a recipe's wavenumbers on an axis."""

from itertools import pairwise

import numpy as np

from ...spectra.arrays import Float64, Indices
from ...spectra.axes import describe_axis, local_spacing
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Range

GAP = 3.5  # spacings between two points, from which they belong to different ranges


def point_at(signal: Signal, position: float) -> int:
    nearest = int(np.abs(signal.axis - position).argmin())
    if not abs(signal.axis[nearest] - position) <= local_spacing(signal.axis)[nearest]:
        raise SpectideError(f"{position:g} is not on {_axis(signal)}. Choose a band that is.")
    return nearest


def points_in(signal: Signal, limits: Range) -> Indices:
    """The limits count as inside, and may come in either order."""
    low, high = sorted(limits)
    points = np.flatnonzero((signal.axis >= low) & (signal.axis <= high))
    if not len(points):
        raise SpectideError(
            f"{low:g}-{high:g} has no point of {_axis(signal)}. Choose a range that has."
        )
    return points


def stretches(axis: Float64) -> list[slice]:
    """The unbroken parts of an axis. A filter must not reach from one into the next."""
    spacing = local_spacing(axis)
    breaks = np.flatnonzero(np.diff(axis) > GAP * np.minimum(spacing[:-1], spacing[1:])) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), len(axis)])]


def polynomials(axis: Float64, order: int) -> Float64:
    """A column per power up to `order`, in a form that stays well conditioned."""
    scaled = np.interp(axis, (axis[0], axis[-1]), (-1, 1))
    return np.asarray(np.polynomial.legendre.legvander(scaled, order), np.float64)


def _axis(signal: Signal) -> str:
    return f"the axis at this step ({describe_axis(signal.axis, signal.unit)})"
