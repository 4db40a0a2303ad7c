"""A guess at each unmeasured pixel from the measured points around it, and how clear it is.

The points' evidence for each class is kriged under several covariances: one round, and the others
drawn out in one direction each. Those that explain the points best count most, so that a border or
a strand is continued along its own course.
"""

from functools import cache

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float64, Indices

# All of these were fitted on simulated sections.
NEIGHBOURS, DIRECTIONS = 24, 8
ROUND, ALONG, ACROSS = 2.0, 7.0, 2.0  # the covariances' ranges in steps
ROUGHNESS = 1.5  # the power of the distance in a covariance
LEVEL, NOISE = 10.0, 0.2  # variances of the local mean, and of one point alone
PICKINESS = 1.5  # the power of a covariance's likelihood in its weight


def reach(coarse: int) -> int:
    """How many steps away a point can bear on a guess."""
    return max(7, 3 * coarse // 2)


def guess(
    pixels: Indices, measured: Array, sure: Array, evidence: Array, coarse: int
) -> tuple[Indices, Float64]:
    """For each row and col in `pixels`, the flat index of the point to take after, and its lead.

    `evidence` is (rows, cols, classes), and `sure` has a point's class if it may be taken after,
    or else -1. The lead is that of the donor's class over the best other, in standard deviations.
    With no donor within reach, the index is -1 and the lead is minus infinity.
    """
    donors, leads = np.full(len(pixels), -1), np.full(len(pixels), -np.inf)
    _leads(np.ascontiguousarray(pixels), measured, sure, evidence, *tables(coarse), donors, leads)
    return donors, leads


@cache
def tables(coarse: int) -> tuple[Indices, Float64]:
    """The offsets within reach, nearest first, and the covariances, indexed by signed offset."""
    span = 2 * reach(coarse)
    offsets = np.fft.ifftshift(np.mgrid[-span : span + 1, -span : span + 1], axes=(1, 2))
    lengths = np.hypot(*offsets).ravel()
    nearest = np.argsort(lengths, kind="stable")[: (lengths < reach(coarse) + 0.1).sum()]
    flat = offsets[1] + 1j * offsets[0]
    turned = flat * np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)[:, None, None]
    apart = np.array([abs(flat) / ROUND, *np.hypot(turned.real / ALONG, turned.imag / ACROSS)])
    return offsets.reshape(2, -1).T[nearest], LEVEL + np.exp(-(apart**ROUGHNESS))


@njit(cache=True, nogil=True)
def _leads(
    pixels: Indices,
    measured: Array,
    sure: Array,
    evidence: Array,
    offsets: Indices,
    covariances: Float64,
    donors: Indices,
    leads: Float64,
) -> None:
    """In plain loops, here and below: Numba takes many seconds to compile array expressions."""
    rows, cols, classes = evidence.shape
    near, seen = np.empty((NEIGHBOURS, 2), np.intp), np.empty((classes, NEIGHBOURS))
    for at in range(len(pixels)):
        count, nearest = 0, [-1] * classes
        for step in range(len(offsets)):
            r, c = pixels[at, 0] + offsets[step, 0], pixels[at, 1] + offsets[step, 1]
            if 0 <= r < rows and 0 <= c < cols and measured[r, c]:
                near[count, 0], near[count, 1] = offsets[step, 0], offsets[step, 1]
                for n in range(classes):
                    seen[n, count] = evidence[r, c, n]
                if sure[r, c] >= 0 and nearest[sure[r, c]] < 0:
                    nearest[sure[r, c]] = r * cols + c
                count += 1
                if count == NEIGHBOURS:
                    break
        if max(nearest) >= 0:
            means, variance = krige(near[:count], seen, covariances)
            best, rival = -1, 0.0
            for n in range(classes):
                best = n if nearest[n] >= 0 and (best < 0 or means[n] > means[best]) else best
            for n in range(classes):
                rival = rival if n == best else max(rival, means[n])
            donors[at], leads[at] = nearest[best], (means[best] - rival) / np.sqrt(variance)


@njit(cache=True, nogil=True, error_model="numpy")
def krige(near: Indices, seen: Float64, covariances: Float64) -> tuple[Float64, float]:
    """Each class's mean at the offset 0, and their variance, averaged over the covariances.

    `table` has the points' covariances, bordered by the pixel's and by the evidence. Eliminating
    the points leaves the variance and the negated means in its last row.
    """
    count, classes = len(near), len(seen)
    table = np.empty((count + 1, count + 1 + classes))
    fits, answers = np.zeros(len(covariances)), np.empty((len(covariances), 1 + classes))
    for k, covariance in enumerate(covariances):
        for i in range(count):
            for j in range(i, count):
                table[i, j] = covariance[near[i, 0] - near[j, 0], near[i, 1] - near[j, 1]]
            table[i, i] += NOISE
            table[i, count] = covariance[near[i, 0], near[i, 1]]
            for n in range(classes):
                table[i, count + 1 + n], table[count, count + 1 + n] = seen[n, i], 0
        table[count, count] = covariance[0, 0] + NOISE
        fits[k] = _eliminate(table)
        for n in range(1 + classes):
            answers[k, n] = table[count, count + n]
    means, variance, total, likeliest = np.zeros(classes), 0.0, 0.0, max(fits)
    for k in range(len(fits)):
        weight = np.exp(PICKINESS * (fits[k] - likeliest))
        variance, total = variance + weight * answers[k, 0], total + weight
        for n in range(classes):
            means[n] -= weight * answers[k, 1 + n]
    for n in range(classes):
        means[n] /= total
    return means, variance / total


@njit(cache=True, nogil=True, error_model="numpy")
def _eliminate(table: Float64) -> float:
    """Returns the log likelihood, at the scale that fits best."""
    count, misfit, fit = len(table) - 1, 0.0, 0.0
    for i in range(count):
        pivot = table[i, i]
        for j in range(i + 1, count + 1):
            share = table[i, j] / pivot
            target, source = table[j, j:], table[i, j:]
            for n in range(len(target)):
                target[n] -= share * source[n]
        for n in range(count + 1, table.shape[1]):
            misfit += table[i, n] ** 2 / pivot
        fit -= np.log(pivot) / 2
    return float(fit - count / 2 * np.log(misfit))
