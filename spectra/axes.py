"""Carrying spectra from one axis to another."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from .arrays import Float32, Float64, Indices
from .errors import SpectideError

SAME_POINT = 0.01  # of the spacing: more than the rounding in a table's header
WIDEST_GAP = 4.1  # target spacings between two source points; a wider gap can hide a whole band
TAPS = 6
FEWEST_TAPS = 4


@dataclass(frozen=True)
class Resampling:
    """Target point i is the sum of `weights[i]` times the source points `columns[i]`."""

    columns: Indices
    weights: Float64

    @property
    def interpolates(self) -> bool:
        return bool(self.columns.shape[1] > 1)

    def __call__(self, values: Float32) -> Float32:
        taps = zip(self.columns.T, self.weights.T.astype(np.float32), strict=True)
        with np.errstate(invalid="ignore"):
            return np.asarray(sum(values[:, columns] * weights for columns, weights in taps))


def resampling(source: Float64, target: Float64, unit: str) -> Resampling:
    """Local polynomials, as straight lines would leave kinks for a derivative to find.

    Refuses a source that lacks part of the target's range, or is too coarse for it.
    """
    above = np.searchsorted(source, target).clip(0, len(source) - 1)
    below = (above - 1).clip(0)
    nearest = np.where(target - source[below] < source[above] - target, below, above)
    distance = np.abs(source[nearest] - target)
    spacing = local_spacing(target)
    source_spacing = local_spacing(source)[nearest]
    matched = distance <= SAME_POINT * np.minimum(spacing, source_spacing)
    if matched.all():
        return Resampling(nearest[:, None], np.ones((len(target), 1)))

    outside = (target < source[0]) | (target > source[-1])
    gap = np.where(outside, source_spacing, source[above] - source[below])
    near_an_end = distance <= 0.51 * source_spacing
    near_an_end |= distance <= np.minimum(0.51 * spacing, 1.01 * source_spacing)
    lacking = ~matched & ((gap > WIDEST_GAP * spacing) | (outside & ~near_an_end))
    if lacking.any() or len(source) < FEWEST_TAPS:
        lost = target[lacking] if lacking.any() else target
        raise SpectideError(
            f"The data ({describe_axis(source, unit)}) lack points between {lost[0]:.6g} and "
            f"{lost[-1]:.6g} {unit}, where {describe_axis(target, unit)} are needed."
        )

    # Fewer taps towards the ends, where a high order would amplify the noise.
    room = np.minimum(above, len(source) - above)
    taps = np.where(outside, 2, np.where(room >= TAPS // 2, TAPS, FEWEST_TAPS))
    columns = np.repeat(nearest[:, None], TAPS, axis=1)
    weights = np.zeros(columns.shape)
    for count in np.unique(taps):
        rows = taps == count
        first = (above[rows] - count // 2).clip(0, len(source) - count)
        columns[rows, :count] = first[:, None] + np.arange(count)
        weights[rows, :count] = _lagrange(source[columns[rows, :count]], target[rows])
    return Resampling(columns, weights)


def _lagrange(nodes: Float64, target: Float64) -> Float64:
    weights = np.ones_like(nodes)
    for tap, other in permutations(range(nodes.shape[1]), 2):
        weights[:, tap] *= (target - nodes[:, other]) / (nodes[:, tap] - nodes[:, other])
    return weights


def local_spacing(axis: Float64) -> Float64:
    """Each point's distance to its nearer neighbour, so that a gap between ranges is ignored."""
    if len(axis) == 1:
        return np.ones(1)
    steps = np.diff(axis)
    return np.minimum(np.append(steps[0], steps), np.append(steps, steps[-1]))


def describe_axis(axis: Float64, unit: str) -> str:
    return f"{len(axis)} points from {axis[0]:.6g} to {axis[-1]:.6g} {unit}".rstrip()
