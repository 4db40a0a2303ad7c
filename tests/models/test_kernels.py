"""The kernels that stand in for standard operators, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy.stats import rankdata

from spectide.models.kernels import gaussians, rank


@pytest.mark.parametrize("seed", range(12))
def test_sums_of_gaussians_are_those_of_double_precision(seed):
    random = np.random.default_rng(seed)
    vectors, width, pairs, count = random.integers(1, (90, 20, 6, 150))
    rows = -random.random((vectors, width + 1), np.float32)
    weights = random.standard_normal((pairs, vectors), np.float32)
    weights[random.random(weights.shape) < 0.6] = 0
    features = random.random((width + 1, count), np.float32) * np.float32(10.0 ** (seed % 4 - 1))
    features[-1] = 1
    cut = vectors // 2
    sums = gaussians.prepare(rows[:cut], weights[:, :cut], rows[cut:], weights[:, cut:])
    expected = weights @ np.exp(rows.astype(float) @ features)
    np.testing.assert_allclose(sums(features), expected, rtol=0, atol=3e-6)


def test_a_far_spectrum_is_near_no_vector_and_nan_stays():
    sums = gaussians.prepare(np.float32([[-1, 0]]), np.float32([[1]]))
    found = sums(np.float32([[0, 1e30, np.inf, np.nan], [1, 1, 1, 1]]))
    np.testing.assert_allclose(found, [[1, 0, 0, np.nan]], atol=1e-6)


@pytest.mark.parametrize("points", [1, 2, 63, 64, 1000, 70_000])
def test_ranks_are_scipys_however_close_the_values(points):
    noise = np.random.default_rng(points).standard_normal(points)
    spectra = np.float32([noise, noise.round(), 0 * noise, 1 + 1e-6 * noise, 1 + 3e-3 * noise])
    expected = rankdata(spectra, "ordinal", axis=1)
    np.testing.assert_array_equal(rank.prepare()(spectra.T).T, expected)
