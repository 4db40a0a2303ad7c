"""Finding a recipe's wavenumbers on an axis."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import comb

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.axes import describe_axis, local_spacing
from ...spectra.errors import SpectideError
from ..graph.signal import Signal
from ..settings import Range

GAP = 3.5  # spacings between two points, from which they belong to different ranges
NO_AXIS = "(column numbers)"  # the unit of an array that came without an axis


def require_axis(unit: str) -> None:
    if unit == NO_AXIS:
        raise SpectideError(
            "this step needs the axis, which an array lacks. Pass Spectra or a DataFrame whose "
            "columns are the wavenumbers, or start the Pipeline with WithAxis(axis)."
        )


def point_at(signal: Signal, position: float) -> int:
    require_axis(signal.unit)
    nearest = int(np.abs(signal.axis - position).argmin())
    if not abs(signal.axis[nearest] - position) <= local_spacing(signal.axis)[nearest]:
        raise SpectideError(f"{position:g} is not on {_axis(signal)}. Choose a band that is.")
    return nearest


def points_in(signal: Signal, limits: Range) -> Indices:
    """The limits count as inside, and may come in either order."""
    require_axis(signal.unit)
    low, high = sorted(limits)
    points = np.flatnonzero(within(signal.axis, limits))
    if not len(points):
        raise SpectideError(
            f"{low:g}-{high:g} has no point of {_axis(signal)}. Choose a range that has."
        )
    return points


def part_of(signal: Signal, limits: Range | None) -> Signal:
    return signal if limits is None else signal.take(points_in(signal, limits))


def within(axis: Float64, *ranges: Range) -> Array:
    """Whether each point lies in any of the ranges."""
    inside = np.zeros(len(axis), bool)
    for limits in ranges:
        inside |= (axis >= min(limits)) & (axis <= max(limits))
    return inside


def stretches(axis: Float64) -> list[slice]:
    """The unbroken parts of an axis. A filter must not reach from one into the next."""
    spacing = local_spacing(axis)
    breaks = np.flatnonzero(np.diff(axis) > GAP * np.minimum(spacing[:-1], spacing[1:])) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *breaks.tolist(), len(axis)])]


def stretch_ends(axis: Float64) -> tuple[Indices, Indices]:
    """For each point, the first and the last point of its stretch."""
    parts = stretches(axis)
    sizes = [part.stop - part.start for part in parts]
    return np.repeat([p.start for p in parts], sizes), np.repeat([p.stop - 1 for p in parts], sizes)


def weighted_sums(columns: Indices, weights: Array, points: int) -> csr_array:
    """The matrix whose row i adds up `weights[i]` times the points `columns[i]`."""
    rows = np.arange(len(columns)).repeat(columns.shape[1])
    entries = np.broadcast_to(weights, columns.shape).ravel()
    return csr_array((entries, (rows, columns.ravel())), (len(columns), points))


def differences(axis: Float64, points: Indices, order: int, stride: int = 1) -> csr_array:
    """Central differences of an even order, scaled so that a line one point wide gives its height.

    There is a row for each of `points` that has its neighbours among them.
    """
    steps = np.arange(order + 1) - order // 2
    columns = points[:, None] + stride * steps
    first, last = (ends[points] for ends in stretch_ends(axis))
    whole = np.isin(columns, points).all(axis=1) & (columns[:, 0] >= first)
    whole &= columns[:, -1] <= last
    weights = (-1.0) ** steps * comb(order, np.arange(order + 1)) / comb(order, order // 2)
    return weighted_sums(columns[whole], weights, len(axis))


def polynomials(axis: Float64, order: int) -> Float64:
    """A column per power up to `order`, in a form that stays well conditioned."""
    scaled = np.interp(axis, (axis[0], axis[-1]), (-1, 1))
    return np.asarray(np.polynomial.legendre.legvander(scaled, order), np.float64)


def _axis(signal: Signal) -> str:
    return f"the axis at this step ({describe_axis(signal.axis, signal.unit)})"
