"""Mie extinction EMSC (Solheim et al. 2019, J. Biophotonics 12, e201800415).

Each round takes the last estimate of the pure spectrum, computes the extinction of 100 spheres
made of it, and fits the measured spectrum with that estimate and the spheres' main components.
"""

from collections.abc import Callable

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32, Float64

PADDING = 200  # points added at each end ahead of the Hilbert transform
SPARE_COMPONENTS = 8
BATCH = 8  # spectra that share each call
MOST_ITERATIONS = 1000
MOST_CURVE_VALUES = 1 << 22  # for one spectrum: spheres × points
MOST_SPHERES = 400
DECIMALS = 4  # the published rule stops when the error, rounded to this, no longer falls


def prepare(
    wavenumbers: Float32,
    reference: Float32,
    weights: Float32,
    alphas: Float32,
    gammas: Float32,
    *,
    components: int,
    iterations: int,
) -> Callable[[Float32], Float32]:
    shapes_fit = wavenumbers.ndim == alphas.ndim == gammas.ndim == 1
    shapes_fit &= wavenumbers.shape == reference.shape == weights.shape
    count = alphas.size * gammas.size
    shapes_fit &= 0 < count <= MOST_SPHERES and count * reference.size <= MOST_CURVE_VALUES
    shapes_fit &= all(np.isfinite(x).all() for x in (wavenumbers, reference, weights))
    shapes_fit = (
        shapes_fit
        and len(alphas) >= 3
        and np.allclose(alphas, _on_parabola(alphas), rtol=1e-5, atol=0)
    )
    if not (shapes_fit and components >= 1 and 1 <= iterations <= MOST_ITERATIONS):
        raise ValueError("its me-emsc step is malformed")
    spheres = Spheres(wavenumbers, reference, weights, alphas, gammas)
    directions = spheres.of_reference()[0][:, : components + SPARE_COMPONENTS]

    def correct(values: Float32) -> Float32:
        if values.shape[:-1] != reference.shape:
            raise ValueError("its me-emsc step does not fit the axis")
        result = np.empty(values.shape, np.float32)
        with np.errstate(all="ignore"):
            for first in range(0, values.shape[1], BATCH):
                batch = np.array(values[:, first : first + BATCH].T, np.float64, order="C")
                corrected = _correct(batch, spheres, directions, components, iterations)
                result[:, first : first + BATCH] = corrected.T
        return result

    return correct


class Spheres:
    """Extinction curves for every pair of a size (alpha) and a refractive strength (gamma)."""

    def __init__(
        self, wavenumbers: Array, reference: Array, weights: Array, alphas: Array, gammas: Array
    ) -> None:
        self.reference = reference.astype(np.float64)
        self._weights = weights
        self._grid = _on_parabola(alphas), gammas.astype(np.float64)
        self._per_metre = 100 * wavenumbers.astype(np.float64)
        first, second, before_last, last = self._per_metre[[0, 1, -2, -1]]
        steps = np.arange(1, PADDING + 1)
        below, above = first - (second - first) * steps[::-1], last + (last - before_last) * steps
        below[np.abs(below) < (second - first) / 2] = np.inf  # it is divided by, and may pass zero
        self._padded = np.concatenate([below, self._per_metre, above])
        self._padded_points = np.arange(-PADDING, len(reference) + PADDING).clip(
            0, len(reference) - 1
        )
        self._hilbert = _hilbert_filter(len(self._padded))
        self._baseline = np.vander(np.linspace(-1, 1, len(reference)), 3).T
        self._amounts = np.linalg.pinv(np.vstack([self.reference, self._baseline]))

    def rescaled(self, estimates: Float64) -> Float64:
        """Brought back to the reference's scale by basic EMSC, and kept from being negative."""
        amounts = estimates @ self._amounts
        scaled = (estimates - amounts[:, 1:] @ self._baseline) / amounts[:, :1]
        return np.asarray(np.maximum(scaled * self._weights, 0))

    def curves(self, pure: Float64) -> Float64:
        """(spectra, spheres, points), each orthogonal to its spectrum."""
        imaginary = pure[:, self._padded_points] / self._padded
        size = 2 * len(self._hilbert) - 2
        real = np.fft.irfft(self._hilbert * np.fft.rfft(imaginary, size))  # Kramers-Kronig
        inner = slice(PADDING, len(self._padded) - PADDING)
        index = np.ascontiguousarray(real[:, inner]), np.ascontiguousarray(imaginary[:, inner])
        unit = pure / np.linalg.norm(pure, axis=1, keepdims=True)
        return _extinction(*index, self._per_metre, *self._grid, unit)

    def of_reference(self) -> tuple[Float64, Float64]:
        """The main combinations of spheres for the reference, and their singular values."""
        curves = self.curves(self.rescaled(self.reference[None]))[0]
        if not np.isfinite(curves).all():  # LAPACK may never return from those
            raise ValueError("its me-emsc step has no finite curves")
        combinations, sizes, _ = np.linalg.svd(curves, full_matrices=False)
        return combinations, sizes


def _on_parabola(alphas: Array) -> Float64:
    """Each is the product of two numbers that are evenly spaced."""
    powers = np.vander(np.linspace(-1, 1, len(alphas)), 3)
    return np.asarray(powers @ (np.linalg.pinv(powers) @ alphas))


def _hilbert_filter(points: int) -> Array:
    """The circular transform of so many points, for an FFT of a length that is quick."""
    taps = np.fft.irfft(np.full(points // 2 + 1, 1j), points)
    size = 1 << (2 * points).bit_length()
    return np.fft.rfft(np.r_[taps, np.zeros(size - 2 * points), taps])


def _correct(
    spectra: Float64, spheres: Spheres, directions: Float64, components: int, iterations: int
) -> Float64:
    best = np.full(spectra.shape, np.nan)
    errors = np.full((iterations + 2, len(spectra)), np.inf)
    going = np.flatnonzero(np.isfinite(spectra).all(axis=1) & spectra.any(axis=1))
    estimates = np.tile(spheres.reference, (len(going), 1))
    for done in range(2, iterations + 2):
        pure = spheres.rescaled(estimates)
        sound = np.isfinite(pure).all(axis=1) & pure.any(axis=1)
        going, pure = going[sound], pure[sound]
        if not len(going):
            break
        mie = _main_components(spheres.curves(pure), directions, components)
        estimates, error = _fit(spectra[going], pure, mie)
        improved = error < errors[:done, going].min(axis=0)
        best[going[improved]] = estimates[improved]
        errors[done, going] = error
        before_last, last, now = errors[done - 2 : done + 1, going].round(DECIMALS)
        falling = (done < 4) | ((now <= last) & (now < before_last))
        going, estimates = going[falling], estimates[falling]
    return best


def _main_components(curves: Float64, directions: Float64, components: int) -> Float64:
    """One power iteration from the reference's combinations takes the place of a full SVD."""
    curves = curves if np.isfinite(curves[:, -1]).all() else np.nan_to_num(curves, False, 0, 0, 0)
    combinations = np.linalg.qr(curves @ (directions.T @ curves).mT.copy())[0]
    reduced = combinations.mT @ curves
    gram = reduced @ reduced.mT
    overflown = ~np.isfinite(gram).all(axis=(1, 2))  # one of these would stop the whole batch
    gram[overflown], reduced[overflown] = 0, np.nan
    main = np.linalg.eigh(gram)[1][:, :, -components:].mT @ reduced
    return np.asarray(main / np.linalg.norm(main, axis=2, keepdims=True))


def _fit(spectra: Float64, pure: Float64, mie: Float64) -> tuple[Float64, Float64]:
    """Least squares on the estimate, the Mie components and a constant.

    All but the constant are orthogonal already, so it is enough to project them out of it.
    """
    length = np.linalg.norm(pure, axis=1, keepdims=True)
    basis = np.concatenate([(pure / length)[:, None], mie], axis=1)
    targets = np.stack([spectra, np.ones_like(spectra)], axis=1)
    amounts = targets @ basis.mT
    rest, level_rest = (targets - amounts @ basis).transpose(1, 0, 2)
    level = (np.vecdot(rest, level_rest) / np.vecdot(level_rest, level_rest))[:, None]
    residual = rest - level * level_rest
    scale = (amounts[:, 0, :1] - level * amounts[:, 1, :1]) / length
    return pure + residual / scale, np.sqrt((residual**2).mean(axis=1))


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})
def _extinction(
    real: Array, imaginary: Array, per_metre: Array, alphas: Array, gammas: Array, unit: Array
) -> Float64:
    """Van de Hulst's 2 + 4 Re(exp(-z) / z + (exp(-z) - 1) / z²), for z = alpha (a + ib).

    The alphas lie on a parabola, so each exp(-z) is the one before times a factor, and so is each
    of those factors.
    """
    count, points = real.shape
    curves = np.empty((count, len(gammas) * len(alphas), points))
    wave_a, wave_b, step_a, step_b = (
        np.empty(points),
        np.empty(points),
        np.empty(points),
        np.empty(points),
    )
    bend_a, bend_b, inverse_a, inverse_b = (
        np.empty(points),
        np.empty(points),
        np.empty(points),
        np.empty(points),
    )
    least, step, bend = alphas[0], alphas[1] - alphas[0], alphas[2] - 2 * alphas[1] + alphas[0]
    for spectrum in range(count):
        along = unit[spectrum]
        for g, gamma in enumerate(gammas):
            for point in range(points):
                a = per_metre[point] * gamma * imaginary[spectrum, point]
                b = per_metre[point] * (1 + gamma * real[spectrum, point])
                size = 1 / (a * a + b * b)
                inverse_a[point], inverse_b[point] = a * size, -b * size
                wave_a[point], wave_b[point] = _exp(-least * a, -least * b)
                step_a[point], step_b[point] = _exp(-step * a, -step * b)
                bend_a[point], bend_b[point] = _exp(-bend * a, -bend * b)
            for k, alpha in enumerate(alphas):
                curve, overlap, small = curves[spectrum, g * len(alphas) + k], 0.0, 1 / alpha
                for point in range(points):
                    re, im, p, q = wave_a[point], wave_b[point], step_a[point], step_b[point]
                    wave_a[point], wave_b[point] = re * p - im * q, re * q + im * p
                    r, s = bend_a[point], bend_b[point]
                    step_a[point], step_b[point] = p * r - q * s, p * s + q * r
                    u, v = inverse_a[point] * small, inverse_b[point] * small
                    value = 2 + 4 * (re * u - im * v + (re - 1) * (u * u - v * v) - 2 * im * u * v)
                    curve[point] = value
                    overlap += value * along[point]
                for point in range(points):
                    curve[point] -= overlap * along[point]
    return curves


@njit(cache=True, inline="always", fastmath={"contract"})
def _exp(x: float, y: float) -> tuple[float, float]:
    """exp(x + iy) by a short series and eight squarings, since library calls do not vectorise."""
    x, y = x / 256, y / 256
    square = y * y
    size = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    re = size * (1 - square * (1 / 2 - square * (1 / 24 - square * (1 / 720))))
    im = size * y * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
    for _ in range(8):
        re, im = re * re - im * im, 2 * re * im
    return re, im
