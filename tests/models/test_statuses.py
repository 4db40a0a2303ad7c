import numpy as np
import pytest

import spectide
from tests.models.data import AXIS, band, fitted, stock, tissue

NEW = tissue(1000, seed=1)


@pytest.fixture(scope="module", params=["lda", "svm", "forest"])
def model(request):
    return fitted(tissue(), classifier=request.param, group="patient")


def statuses(model, values):
    return model.predict(spectide.Spectra(values, AXIS)).status


def test_ok_and_uncertain_divide_at_the_threshold(model):
    result = model.predict(NEW)
    assert (result.label == "").mean() < 0.02
    assert result.confidence[result.status == "ok"].min() >= 0.75
    assert result.confidence[result.status == "uncertain"].max() < 0.75
    assert set(result.reason[result.status == "ok"]) == {""}


def test_a_recipe_sets_the_threshold():
    result = fitted(tissue(), threshold=0.95).predict(NEW)
    assert result.confidence[result.status == "ok"].min() >= 0.95
    assert result.confidence[result.status == "uncertain"].max() > 0.9


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (NEW.values + 0.2 * band(1462, 8), "residual"),
        (NEW.values + 0.6 * band(1240, 20), "score distance"),
        (-NEW.values, "lacks the training data's bands"),
        (0 * NEW.values + band(1120, 15) + band(1320, 15), "lacks the training data's bands"),
    ],
    ids=["paraffin", "too much of a known band", "upside down", "plastic"],
)
def test_unlike_spectra_are_novel(model, values, reason):
    result = model.predict(spectide.Spectra(values, AXIS))
    assert set(result.status) == {"novel"}
    assert set(result.label) == {""}
    assert np.isnan(result.confidence).all()
    assert np.mean([reason in text for text in result.reason]) > 0.5


def test_bare_substrate_is_empty_and_a_thin_sample_is_not(model):
    noise = np.random.default_rng(0).normal(0, 0.01, NEW.values.shape)
    assert set(statuses(model, noise + 0.3 + AXIS / 5000)) == {"empty"}
    assert (statuses(model, NEW.values * 0.5) == model.predict(NEW).status).mean() > 0.99


def test_a_bad_value_outside_the_range_in_use_does_no_harm():
    model = fitted(
        tissue(), [{"step": "cut", "ranges": [[1000, 1300], [1500, 1800]]}, "emsc", "pca"]
    )
    values = NEW.values.copy()
    values[:, (AXIS < 1000) | ((AXIS > 1300) & (AXIS < 1500))] = np.nan
    np.testing.assert_array_equal(statuses(model, values), model.predict(NEW).status)
    np.testing.assert_allclose(stock(model, values), model.predict(NEW).probability, atol=1e-4)


def test_stock_onnxruntime_withholds_the_same_labels(model):
    values = NEW.values[:5].copy()
    values[1, 100], values[2], values[3], values[4, 100] = np.nan, 0, -values[3], 1e30
    result = model.predict(spectide.Spectra(values, AXIS))
    assert list(result.status[1:]) == ["failed", "empty", "novel", "failed"]
    assert np.isnan(result.probability[1:3]).all()
    np.testing.assert_array_equal(stock(model, values, "status"), result.status_code)
    assert list(stock(model, values, "label")[1:]) == [-1] * 4


def test_bad_training_spectra_do_not_open_the_gate():
    training = tissue(600)
    random = np.random.default_rng(0)
    training.values[:5] += random.normal(0, 0.3, (5, len(AXIS))).astype(np.float32)
    training.values[5:8] = random.normal(0, 0.001, (3, len(AXIS)))
    model = fitted(training, group="patient")
    assert "Spectra left out, as they have almost no signal: 3." in model.card.training.warnings
    assert set(statuses(model, NEW.values + 0.2 * band(1462, 8))) == {"novel"}


@pytest.mark.parametrize(
    "name", ["ftir_brain_tumour", "ftir_klebsiella", "nmr_urine_metref", "raman_chondro_map"]
)
def test_few_good_spectra_from_new_patients_lose_their_label(samples, name):
    spectra = spectide.read(samples / "labelled" / f"{name}.csv")
    recipe = {"steps": ["normalise", "pca"], "classifier": "lda"}
    counts = spectide.train(spectra, recipe, group="group").card.validation.statuses
    assert counts["ok"] + counts["uncertain"] >= 0.98 * sum(counts.values())
