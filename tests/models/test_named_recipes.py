"""Every named recipe, from training to the stream."""

import numpy as np
import pandas as pd
import pytest

import spectide
from spectide.app.pipeline import classify_inputs
from spectide.models.recipe import load_recipe
from spectide.models.recipes.names import named_recipes
from tests.models.data import band, tissue

PLATE = np.arange(840.0, 3270.0, 4.0)


def wells(count, seed):
    spectra = tissue(count, seed, classes=["a", "b"], axis=PLATE)
    amount = np.ptp(spectra.values[:, (PLATE > 1600) & (PLATE < 1850)], axis=1, keepdims=True)
    return spectide.Spectra(spectra.values + amount * band(2060, 15, PLATE), PLATE, spectra.meta)


def data_for(name, count, seed):
    if name.startswith("blood"):
        return wells(count, seed)
    spectra = tissue(count, seed, classes=["a", "b"])
    if name.startswith("raman"):
        return spectide.Spectra(1000 * spectra.values, spectra.axis, spectra.meta, "intensity")
    if name.startswith("mrs"):
        axis = spectra.axis / 200
        return spectide.Spectra(spectra.values, axis, spectra.meta, "intensity", unit="ppm")
    return spectra


@pytest.mark.parametrize("name", named_recipes())
def test_it_trains_freezes_reloads_and_streams(name, tmp_path):
    recipe = load_recipe(name).with_budget(5) if name == "auto" else name
    trained = spectide.train(data_for(name, 120, 0), recipe, group="patient", validate=False)
    trained.save(tmp_path / "model.onnx")
    new = data_for(name, 72, 1)
    expected = spectide.load_model(tmp_path / "model.onnx").predict(new)
    assert (expected.label == new.meta.label).mean() > 0.8

    table = pd.DataFrame(new.values, columns=[f"{point:g} {new.unit}" for point in new.axis])
    table.to_csv(tmp_path / "new.csv", index=False)
    inputs, run = [tmp_path / "new.csv"], tmp_path / "run"
    outcome = classify_inputs(inputs, tmp_path / "model.onnx", run, kind=new.kind, workers=1)
    assert outcome.exit_status == 0
    results = spectide.open_run(run).results()
    assert list(results.status) == list(expected.status)
    assert list(results.label) == list(expected.label)
    np.testing.assert_allclose(results.confidence, expected.confidence, atol=0.01)


def test_a_feature_on_a_silicon_band_is_flagged_at_its_wavenumber():
    spectra = wells(96, 0)
    spectra.meta["label"] = spectra.meta.patient // 2 % 2
    spectra.values[spectra.meta.label == 1] += 0.05 * band(1296, 4, PLATE).astype(np.float32)
    model = spectide.train(spectra, "blood-mrmr-lda", group="patient", validate=False)
    assert any("substrate's band at 1296" in text for text in model.card.training.warnings)
