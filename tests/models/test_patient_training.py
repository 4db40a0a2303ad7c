"""Training and validating models that call patients."""

from functools import cache

import numpy as np
import pytest

import spectide
from spectide import SpectideError, Spectra
from spectide.app.reports.model_report import model_report
from spectide.models.patients import training
from spectide.models.patients.calls import call_patient
from spectide.models.recipe import load_recipe
from spectide.models.recipes.names import named_recipes
from spectide.testing import BloodPlates
from tests.models.data import band

QUICK = {
    "steps": [
        {"step": "cut", "ranges": [[950, 2150]]},
        {"step": "bin", "points": 6},
        "average",
        {"step": "normalise", "by": "peak", "range": [2000, 2150]},
        "join",
        {"step": "mrmr", "features": 6},
    ],
    "classifier": "lda",
}


@cache
def _wells(patients, seed):
    return BloodPlates(seed).training_spectra(patients)


def wells(patients=24, seed=0):
    return _wells(patients, seed)[:]


@pytest.mark.parametrize("name", [name for name in named_recipes() if "blood" in name])
@pytest.mark.long
def test_a_named_recipe_finds_and_flags_a_band_of_one_preparation(name):
    spectra = wells()
    marked = (spectra.meta.label == "cancer") & (spectra.meta.preparation == "EDTA plasma")
    spectra.values[marked] += 0.004 * band(1296, 5, spectra.axis).astype(np.float32)
    model = spectide.train(spectra, name, group="patient", validate=False)
    assert len(model.patients.model.card.preprocessed_axis.values) == 5751
    assert any("substrate's band at 1296" in text for text in model.card.training.warnings)
    near = {
        s.preparation
        for s in model.card.training.selections
        for low, _ in s.ranges
        if abs(low - 1296) < 15
    }
    assert near == {"EDTA plasma"}
    assert [call_patient(model, spectra[at : at + 12]).label for at in (0, 12)] == model.classes
    assert load_recipe(model.card.recipe).as_dict() == load_recipe(name).as_dict()


def test_validation_is_per_patient_and_no_fold_learns_from_its_test_wells(monkeypatch):
    seen, fit_wells = [], training.fit_wells
    spectra, others = wells(40), wells(20, seed=1)
    spectra.meta["label"] = np.random.default_rng(0).permutation(["a", "b"] * 20).repeat(12)
    others.meta["label"], others.meta["patient"] = (
        np.repeat(["a", "b"], 120),
        "X" + others.meta.patient,
    )
    others.values[:4] = 0

    def spy(recipe, examples):
        seen.append({row.tobytes() for row in examples.values})
        return fit_wells(recipe, examples)

    monkeypatch.setattr(training, "fit_wells", spy)
    model = spectide.train(spectra, QUICK, group="patient", test=others)
    everything, *folds = seen
    assert [len(everything - fold) for fold in folds] == [8 * 12] * 5
    assert not set.intersection(*folds)

    found, [test] = model.card.validation, model.card.tests
    assert (found.per_spectrum.count, model.card.training.spectra) == (40, [20, 20])
    assert found.balanced_accuracy < 0.7  # the labels are random
    assert found.optimistic_accuracy > found.balanced_accuracy
    assert (test.per_spectrum.count, test.statuses["failed"]) == (20, 1)
    page = model_report(model, "model.onnx", spectra)
    assert "balanced accuracy per patient" in page
    assert "per spectrum" not in page


@pytest.mark.parametrize("method", ["bootstrap", "kennard-stone"])
def test_other_schemes_hold_out_a_coarser_group(method):
    spectra = wells()
    spectra.meta["site"] = spectra.meta.index // 48
    scheme = {"method": method, "folds": 2, "repeats": 2, "permutations": 1}
    card = spectide.train(spectra, QUICK | {"validation": scheme}, group="site").card
    assert card.training.groups == [6, 6]
    assert all(found.per_spectrum.count % 4 == 0 for found in (card.validation, *card.tests))
    spectra.meta.loc[0, "site"] = 9
    with pytest.raises(SpectideError, match="has both '9' and '0'"):
        spectide.train(spectra, QUICK, group="site")


def test_a_patient_without_good_wells_is_left_out_by_name():
    spectra = wells()
    spectra.values[12:15] = 0
    spectra.meta.loc[spectra.meta.index % 12 > 0, "label"] = ""  # one well of each says it
    model = spectide.train(spectra, QUICK, group=None, validate=False)
    assert model.card.training.spectra == [12, 11]
    assert any("T002 (1 of 4 wells of serum" in text for text in model.card.training.warnings)


def test_one_spectrum_for_each_patient_is_enough():
    spectra = wells(40)[::12]
    table = Spectra(
        spectra.values, spectra.axis, {"id": spectra.meta.patient, "label": spectra.meta.label}
    )
    model = spectide.train(table, QUICK, group="id", validate=False)
    assert (model.patients.preparations, model.patients.fewest) == ([""], 1)
    assert call_patient(model, spectra[[0]]).used == (0,)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("label", "healthy", "Patient 'T001' has both 'healthy' and 'cancer'"),
        ("patient", "", "1 labelled wells have no 'patient'"),
        ("preparation", "", "1 wells have no preparation"),
        ("preparation", "serun", "wells of serun"),
    ],
)
def test_doubtful_wells_are_refused(column, cell, cause):
    spectra = wells(6)
    spectra.meta.loc[0, column] = cell
    with pytest.raises(SpectideError, match=cause):
        spectide.train(spectra, QUICK, group="patient")


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (["average"], "one step join"),
        (["join", "average"], "one step join"),
        (["pca", "average", "join"], "Move it after average"),
        (["average", {"step": "join", "preparations": ["urine"]}], "joins 'urine'"),
    ],
)
def test_a_doubtful_recipe_is_refused(steps, cause):
    with pytest.raises(SpectideError, match=cause):
        spectide.train(wells(6), {"steps": steps, "classifier": "lda"}, group="patient")


def test_a_test_set_may_share_no_patient():
    with pytest.raises(SpectideError, match="'t001' is in the training data too"):
        spectide.train(wells(6), QUICK, group="patient", test=wells(20, seed=1))
