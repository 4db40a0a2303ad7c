"""The steps against SciPy, scikit-learn, pybaselines and chemotools."""

import numpy as np
import pandas as pd
import pytest
from chemotools.baseline import LinearCorrection
from chemotools.scatter import (
    ExtendedMultiplicativeScatterCorrection,
    MultiplicativeScatterCorrection,
    StandardNormalVariate,
)
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.interpolate import make_lsq_spline
from scipy.signal import savgol_filter
from scipy.stats import binned_statistic, cauchy, norm, rankdata, variation, zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.preprocessing import minmax_scale, normalize

import spectide
from spectide.models.kernels import modpoly
from spectide.models.steps.catalogue import STEPS
from tests.models.data import AXIS, band, fitted, tissue

SPECTRA = tissue(60)
VALUES = SPECTRA.values.astype(float)


def through(*steps, spectra=SPECTRA):
    return fitted(spectra, list(steps)).transform(spectra)


@given(half=st.integers(2, 15), order=st.integers(0, 4), derivative=st.integers(0, 2))
def test_savgol_matches_scipy(half, order, derivative):
    window, derivative = 2 * half + 1, min(derivative, order)
    step = {"window": window, "order": order, "derivative": derivative}
    expected = savgol_filter(VALUES, window, order, derivative)
    np.testing.assert_allclose(alone("savgol", **step), expected, atol=1e-6)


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


def alone(name, spectra=SPECTRA, **settings):
    return STEPS[name](**settings).fit_transform(spectra, spectra.meta.get("label"))


def same(actual, expected, within=2e-6):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=within * np.abs(expected).max())


@pytest.mark.parametrize(
    ("name", "settings", "peer"),
    [
        ("normalise", {"by": "sum"}, lambda x: normalize(x, "l1")),
        ("normalise", {"by": "min-max"}, lambda x: minmax_scale(x, axis=1)),
        ("normalise", {"by": "snv"}, StandardNormalVariate().fit_transform),
        (
            "normalise",
            {"by": "peak", "range": [1500, 1570]},
            lambda x: x / x[:, (AXIS >= 1500) & (AXIS <= 1570)].max(axis=1, keepdims=True),
        ),
        ("msc", {}, MultiplicativeScatterCorrection().fit_transform),
        ("offset", {}, lambda x: x - x.min(axis=1, keepdims=True)),
        ("offset", {"range": [850, 890]}, lambda x: x - x[:, :11].mean(axis=1, keepdims=True)),
        ("anchors", {}, LinearCorrection().fit_transform),
        (
            "anchors",
            {"points": [1810, 951, 1330]},
            lambda x: x - [np.interp(AXIS, AXIS[[25, 120, 240]], r[[25, 120, 240]]) for r in x],
        ),
        ("power", {}, lambda x: np.sign(x) * np.abs(x) ** 0.5),
        ("power", {"exponent": 0.3}, lambda x: np.sign(x) * np.abs(x) ** 0.3),
        ("log", {"knee": 0.01}, lambda x: np.sign(x) * np.log1p(np.abs(x) / 0.01)),
        ("log", {}, lambda x: np.sign(x) * np.log1p(np.abs(x) / np.median(np.abs(x)))),
        ("rank", {}, lambda x: rankdata(x, "ordinal", axis=1)),
        ("scale", {}, lambda x: zscore(x, ddof=1)),
        ("scale", {"by": "pareto"}, lambda x: zscore(x, ddof=1) * x.std(0, ddof=1) ** 0.5),
        ("scale", {"by": "vast"}, lambda x: zscore(x, ddof=1) / variation(x, ddof=1)),
        ("bands", {"at": [1651, 1081]}, lambda x: x[:, np.isin(AXIS, (1082, 1650))]),
        ("cut", {"exclude": [[1480, 1440]]}, lambda x: x[:, (AXIS < 1440) | (AXIS > 1480)]),
        (
            "bin",
            {"width": 20},
            lambda x: binned_statistic(AXIS, x, bins=np.arange(850, 1920, 20)).statistic,
        ),
        ("bin", {"points": 263}, lambda x: x.mean(axis=1, keepdims=True)),
        (
            "integrals",
            {"ranges": [[850, 1010]], "baseline": False},
            lambda x: np.trapezoid(x[:, :41], AXIS[:41])[:, None],
        ),
        (
            "integrals",
            {"ranges": [[850, 1330]]},
            lambda x: np.trapezoid(LinearCorrection().fit_transform(x[:, :121]), dx=4)[:, None],
        ),
    ],
)
def test_matches_its_peer(name, settings, peer):
    same(alone(name, **settings), peer(VALUES))


@pytest.mark.parametrize(("order", "iterations"), [(2, 250), (5, 250), (3, 2)])
def test_polynomial_matches_pybaselines(samples, order, iterations):
    raman = spectide.read(samples / "labelled/raman_chondro_map.csv")[::40]
    peer = Baseline(raman.axis).modpoly
    expected = [r - peer(r, order, max_iter=iterations)[0] for r in raman.values.astype(float)]
    same(alone("polynomial", raman, order=order, iterations=iterations), expected, 1e-5)


def test_spline_matches_iterated_scipy_splines():
    knots = np.pad(np.linspace(AXIS[0], AXIS[-1], 6), 3, mode="edge")
    lowered = VALUES.T
    for _ in range(21):
        baseline = make_lsq_spline(AXIS, lowered, knots)(AXIS)
        lowered = np.minimum(lowered, baseline)
    same(alone("spline", iterations=20, tolerance=1e-12), VALUES - baseline.T)


def test_the_modpoly_kernel_refuses_constants_that_do_not_fit():
    for basis, iterations in [(np.ones(5), 1), (np.ones((0, 5)), 1), (np.ones((1, 5)), 10**9)]:
        with pytest.raises(ValueError, match="malformed"):
            modpoly.prepare(basis, tolerance=1e-3, iterations=iterations)
    with pytest.raises(ValueError, match="does not fit"):
        modpoly.prepare(np.ones((1, 5)), tolerance=1e-3, iterations=1)(np.ones((6, 2), "f4"))


def test_the_blood_protocol_gives_its_639_points_three_times():
    axis = np.arange(700, 3400, 1.929)
    shape = band(1650, 25, axis) + band(2920, 20, axis)
    even = alone("resample", spectide.Spectra(shape, axis), spacing=2)
    grid = even.columns.to_numpy()
    same(even.iloc[0], band(1650, 25, grid) + band(2920, 20, grid))

    step = STEPS["derivatives"](ranges=[[2800, 3200], [875, 1750]]).fit(even)
    kept = ((grid >= 875) & (grid <= 1750)) | ((grid >= 2800) & (grid <= 3200))
    parts = [even.to_numpy(), *(savgol_filter(even, 9, 2, n) for n in (1, 2))]
    assert kept.sum() == 639
    same(step.transform(even), np.hstack([part[:, kept] for part in parts]))
    assert (step.derivatives_[639], step.wavenumbers_[639]) == (1, 876)


def test_resampling_and_binning_keep_a_gap():
    cut = alone("cut", ranges=[[900, 1100], [1500, 1700]])
    for step in (STEPS["resample"](spacing=3), STEPS["bin"](points=7)):
        axis = step.fit_transform(cut).columns
        assert not ((axis > 1100) & (axis < 1500)).any()


@pytest.mark.parametrize("narrowing", [1.5, 2.0])
def test_deconvolution_turns_a_lorentzian_into_a_narrower_gaussian(narrowing):
    axis = np.arange(600.0, 2600)
    lorentzian = spectide.Spectra(cauchy.pdf(axis, 1600, 10) + 0.1, axis)
    result = alone("deconvolve", lorentzian, width=20, narrowing=narrowing).iloc[0]
    same(result - 0.1, norm.pdf(axis, 1600, 20 / narrowing / np.sqrt(8 * np.log(2))), 0.02)


def test_pls_matches_scikit_learn():
    classes = pd.get_dummies(SPECTRA.meta["label"]).to_numpy(float)
    peer = PLSRegression(5, scale=False, tol=1e-20, max_iter=5000).fit(VALUES, classes)
    same(alone("pls", components=5), peer.transform(VALUES), 1e-5)


@pytest.mark.parametrize("share", [0.5, 0.95, 0.99])
def test_pca_by_share_of_variance_matches_scikit_learn(share):
    assert alone("pca", components=share).shape[1] == PCA(share).fit(VALUES).n_components_


def test_pca_by_kaiser_is_the_eigenvalue_one_rule_on_scaled_data():
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(VALUES.T))
    scores = STEPS["pca"](components="kaiser").fit_transform(alone("scale"))
    assert scores.shape[1] == (eigenvalues >= 1).sum()


def test_pca_by_scree_finds_the_planted_components():
    random = np.random.default_rng(0)
    values = random.normal(size=(80, 4)) @ random.normal(size=(4, 50))
    values += 0.3 * random.normal(size=values.shape)
    assert STEPS["pca"](components="scree").fit_transform(values).shape[1] == 4


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("bands", {}, "needs its wavenumbers"),
        ("anchors", {"points": [1000, 3000]}, "3000 is not on the axis"),
        ("cut", {"exclude": [[0, 4000]]}, "leaves no point"),
        ("resample", {"spacing": 1e-9}, "nearer the data's own"),
        ("bin", {"width": 8, "points": 2}, "not both"),
        ("despike", {"window": 6}, "must be odd"),
        ("deconvolve", {"width": 1}, "between the spacing"),
        ("align", {"ranges": [[1000, 1200], [1100, 1300]]}, "overlap"),
        ("normalise", {"by": "snv", "at": 1650}, "take `range`"),
        ("vapour", {"ranges": [[3500, 3900]]}, "too few points"),
        ("quality", {"band_limits": [0, 1]}, "needs `band`"),
        ("emsc", {"reference": "nowhere.csv"}, "nowhere.csv: There is no such file"),
        ("pca", {"components": "elbow"}, "will not do"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(name, settings, message):
    with pytest.raises(spectide.SpectideError, match=message):
        alone(name, **settings)
