import numpy as np
import pytest
from chemotools.baseline import RubberbandCorrection
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline

import spectide
from tests.models.data import AXIS, fitted, tissue

SPECTRA = tissue(100)
pytestmark = pytest.mark.filterwarnings("ignore:almost all baseline points")


def peer_airpls(values, **settings):
    return np.array([row - Baseline().airpls(row, **settings)[0] for row in values.astype(float)])


@pytest.mark.parametrize("lam", [1e2, 1e4, 1e6])
def test_airpls_matches_pybaselines(lam):
    ours = fitted(SPECTRA, [{"step": "airpls", "lam": lam}]).transform(SPECTRA).values
    np.testing.assert_allclose(ours, peer_airpls(SPECTRA.values, lam=lam), atol=1e-5)


def test_airpls_stops_after_its_iterations():
    ours = fitted(SPECTRA, [{"step": "airpls", "iterations": 1}]).transform(SPECTRA).values
    np.testing.assert_allclose(ours, peer_airpls(SPECTRA.values, max_iter=1), atol=1e-5)


def test_airpls_gives_each_range_its_own_baseline():
    steps = [{"step": "cut", "ranges": [[900, 1300], [1450, 1800]]}, "airpls"]
    parts = [SPECTRA.values[:, (low <= AXIS) & (high >= AXIS)] for low, high in steps[0]["ranges"]]
    expected = np.hstack([peer_airpls(part) for part in parts])
    np.testing.assert_allclose(
        fitted(SPECTRA, steps).transform(SPECTRA).values, expected, atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "peer"),
    [("airpls", peer_airpls), ("rubberband", RubberbandCorrection().fit_transform)],
)
def test_real_spectra_match_the_peer(samples, name, peer):
    collagen = spectide.read(samples / "labelled/ftir_collagen.csv")[::5]
    even = spectide.Spectra(collagen.values, np.arange(len(collagen.axis)), collagen.meta)
    ours = fitted(even, [name]).transform(even).values
    np.testing.assert_allclose(ours, peer(even.values), atol=1e-5)


@pytest.fixture(scope="module")
def rubber_band():
    return fitted(SPECTRA, ["rubberband"])


@given(seed=st.integers(0, 2**32 - 1), noise=st.sampled_from([0, 1e-3, 1]))
def test_rubber_band_matches_chemotools(rubber_band, seed, noise):
    random = np.random.default_rng(seed)
    curves = random.normal(size=(3, 4)) @ np.vander(np.linspace(-1, 1, len(AXIS)), 4).T
    spectra = spectide.Spectra(curves + noise * random.standard_normal(curves.shape), AXIS)
    expected = RubberbandCorrection().fit_transform(spectra.values)
    np.testing.assert_allclose(rubber_band.transform(spectra).values, expected, atol=1e-5)
