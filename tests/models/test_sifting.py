"""Leaving empty spectra out of a model's heavy work changes no answer."""

from unittest.mock import Mock

import numpy as np
import pytest

import spectide
from spectide.models.runtime import program
from spectide.models.runtime.front import Front
from spectide.models.runtime.layouts import picked
from tests.models.data import AXIS, fitted, stock, tissue

COUNT = 1500
SAMPLE = 16  # spectra that tell whether to sift
ANSWERS = ("probability", "class_index", "confidence", "status_code", "reason_code")


@pytest.fixture(scope="module", params=["svm", "forest"])
def model(request):
    return fitted(tissue(), classifier=request.param)


@pytest.fixture
def worked_on(monkeypatch):
    counts, run = [], Front.__call__

    def counting(front, planes, chosen=None):
        if chosen is not None and len(chosen) != SAMPLE:
            counts.append(len(chosen))
        return run(front, planes, chosen)

    monkeypatch.setattr(Front, "__call__", counting)
    return counts


def section(bare):
    """With an edge that thins out through the limit of `empty`, and dead pixels on either side."""
    random = np.random.default_rng(0)
    values = tissue(COUNT, seed=3).values
    values[:200] *= np.linspace(0, 0.6, 200, dtype=np.float32)[:, None]
    values[bare] = random.normal(0.1, 0.002, values[bare].shape)
    values[random.integers(COUNT, size=20), 100] = np.nan
    return values


@pytest.mark.parametrize("layout", [np.asfortranarray, np.ascontiguousarray])
@pytest.mark.parametrize(
    "bare",
    [np.arange(COUNT) % 128 > 60, np.random.default_rng(1).random(COUNT) < 0.6],
    ids=["stripes", "specks"],
)
def test_the_answers_are_those_of_few_spectra_at_a_time(model, worked_on, bare, layout):
    spectra = spectide.Spectra(layout(section(bare)), AXIS)
    parts = [model.predict(spectra[start : start + 500]) for start in range(0, COUNT, 500)]
    assert not worked_on
    whole = model.predict(spectra)
    assert sum(worked_on) == (whole.status != "empty").sum() < 0.6 * COUNT
    assert {"ok", "empty", "failed"} <= set(whole.status)
    for name in ANSWERS:
        expected = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_allclose(getattr(whole, name), expected, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(whole.status_code, stock(model, spectra.values, "status"))


@pytest.mark.parametrize(("before", "sifts"), [([], True), (["normalise"], False)])
def test_a_recipes_own_test_for_bare_pixels_keeps_its_reason(worked_on, before, sifts):
    """Normalised zeros are not below the threshold, so they cannot stand for the others."""
    model = fitted(tissue(), [*before, {"step": "quality", "amide": 0.02}, "pca"], "svm")
    values = section(np.arange(COUNT) % 128 > 60)
    found = model.predict(spectide.Spectra(values, AXIS))
    assert (found.reason == "below the amide I threshold").mean() > 0.4
    np.testing.assert_array_equal(found.reason_code, stock(model, values, "reason"))
    assert bool(worked_on) == sifts


def test_transmittance_is_converted_before_it_is_judged(model, monkeypatch):
    monkeypatch.setattr(program, "picked", picking := Mock(wraps=picked))
    values = section(np.arange(COUNT) % 128 > 60)
    given = spectide.Spectra(10**-values, AXIS, kind="transmittance")
    expected = stock(model, values, "label")
    assert (model.predict(given).class_index == expected).mean() > 0.995
    assert 0.2 * COUNT < len(picking.call_args.args[1]) < 0.6 * COUNT


def test_a_tile_with_nothing_on_it(model, worked_on):
    found = model.predict(spectide.Spectra(np.full((COUNT, len(AXIS)), 0.1), AXIS))
    assert set(found.reason) == {"too little signal"}
    assert np.isnan(found.probability).all()
    assert not worked_on


def test_empty_spectra_keep_their_own_features(model):
    values = section(np.arange(COUNT) % 2 == 0)
    whole, few = (model.transform(spectide.Spectra(v, AXIS)).values for v in (values, values[:50]))
    np.testing.assert_allclose(whole[:50], few, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_picking_spectra_is_numpys_indexing(seed):
    random = np.random.default_rng(seed)
    planes = random.random((random.integers(1, 9), random.integers(1, 400)), np.float32)
    values = planes[:, random.integers(planes.shape[1]) :].T
    runs = random.random(len(values)).cumsum() // random.integers(1, 60)
    rows = np.flatnonzero(runs % 2 == 0)
    np.testing.assert_array_equal(picked(values, rows), values[rows])
