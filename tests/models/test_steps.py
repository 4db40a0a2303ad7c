"""The steps against SciPy, scikit-learn and chemotools."""

import numpy as np
import pytest
from chemotools.scatter import ExtendedMultiplicativeScatterCorrection
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from sklearn.decomposition import PCA

import spectide
from tests.models.data import AXIS, fitted, tissue

SPECTRA = tissue(60)
VALUES = SPECTRA.values.astype(float)


def through(*steps, spectra=SPECTRA):
    return fitted(spectra, list(steps)).transform(spectra)


@given(half=st.integers(2, 15), order=st.integers(0, 4), derivative=st.integers(0, 2))
def test_savgol_matches_scipy(half, order, derivative):
    window, derivative = 2 * half + 1, min(derivative, order)
    step = {"step": "savgol", "window": window, "order": order, "derivative": derivative}
    expected = savgol_filter(VALUES, window, order, derivative)
    np.testing.assert_allclose(through(step).values, expected, atol=1e-6)


def test_savgol_does_not_reach_across_a_gap():
    result = through({"step": "cut", "ranges": [[1700, 1500], [900, 1100]]}, "savgol")
    parts = [(AXIS >= 900) & (AXIS <= 1100), (AXIS >= 1500) & (AXIS <= 1700)]
    expected = np.hstack([savgol_filter(VALUES[:, part], 9, 2) for part in parts])
    np.testing.assert_allclose(result.values, expected, atol=1e-6)
    np.testing.assert_array_equal(result.axis, AXIS[parts[0] | parts[1]])


@pytest.mark.parametrize("order", [0, 2, 4])
def test_emsc_matches_chemotools(order):
    expected = ExtendedMultiplicativeScatterCorrection(order=order).fit_transform(VALUES)
    np.testing.assert_allclose(
        through({"step": "emsc", "order": order}).values, expected, atol=2e-6
    )


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({"by": "vector"}, np.linalg.norm(VALUES, axis=1)),
        ({"by": "peak", "at": 1651}, VALUES[:, AXIS == 1650][:, 0]),
        ({"by": "area"}, np.trapezoid(VALUES, AXIS)),
        ({"by": "area", "range": [850, 890]}, np.trapezoid(VALUES[:, :11], AXIS[:11])),
    ],
)
def test_normalise(settings, size):
    result = through({"step": "normalise", **settings}).values
    np.testing.assert_allclose(result, VALUES / size[:, None], rtol=1e-4)


@pytest.mark.parametrize("count", [60, 400])
def test_pca_matches_scikit_learn(count):
    spectra = tissue(count)
    expected = PCA(6, svd_solver="full").fit_transform(spectra.values.astype(float))
    result = through({"step": "pca", "components": 6}, spectra=spectra)
    np.testing.assert_allclose(result.values, expected, atol=1e-5)


def test_pca_keeps_no_component_that_is_only_rounding():
    denoiser = PCA(4).fit(VALUES)
    denoised = spectide.Spectra(
        denoiser.inverse_transform(denoiser.transform(VALUES)), AXIS, SPECTRA.meta
    )
    assert len(through({"step": "pca", "components": 20}, spectra=denoised).axis) == 4


def test_a_long_axis_makes_no_square_matrix():
    axis = np.linspace(850, 1900, 20_000)
    model = fitted(tissue(36, axis=axis), ["emsc", "savgol", "normalise", "pca"])
    assert len(model.content) < 50 * len(axis) * 20
