"""Every named recipe for single spectra, from training to the stream."""

import numpy as np
import pandas as pd
import pytest

import spectide
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.models.recipe import load_recipe
from spectide.models.recipes.names import named_recipes
from tests.models.data import tissue


def data_for(name, count, seed):
    spectra = tissue(count, seed, classes=["a", "b"])
    if name.startswith("raman"):
        return spectide.Spectra(1000 * spectra.values, spectra.axis, spectra.meta, "intensity")
    if name.startswith("mrs"):
        axis = spectra.axis / 200
        return spectide.Spectra(spectra.values, axis, spectra.meta, "intensity", unit="ppm")
    return spectra


@pytest.mark.parametrize("name", [name for name in named_recipes() if "blood" not in name])
@pytest.mark.long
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
    outcome = classify_inputs(
        inputs, tmp_path / "model.onnx", run, Settings(kind=new.kind, workers=1)
    )
    assert outcome.exit_status == 0
    results = spectide.open_run(run).results()
    assert list(results.status) == list(expected.status)
    assert list(results.label) == list(expected.label)
    np.testing.assert_allclose(results.confidence, expected.confidence, atol=0.01)
