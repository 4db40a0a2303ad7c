"""Recipes, training data and validation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

import spectide
from spectide.models.classifiers.svm import SVM
from spectide.models.examples import Examples
from spectide.models.folds import groups_per_class, held_out_folds
from spectide.models.recipe import load_recipe
from spectide.models.runtime.program import Program
from spectide.models.steps.pca import PCA
from tests.models.data import AXIS, TISSUE, fitted, tissue

RECIPE = {"steps": TISSUE, "classifier": "lda"}


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ({"steps": ["savgoll"], "classifier": "lda"}, "step 1.*Did you mean 'savgol'"),
        ({"steps": [{"window": 5}], "classifier": "lda"}, "lacks its name"),
        ({"steps": ["pca"]}, "names no classifier"),
        ({"stepz": [], "classifier": "lda"}, "Did you mean 'steps'"),
        ({"classifier": {"name": "svm", "kernel": "gauss"}}, "Choose from: rbf"),
        ({"classifier": {"name": "forest", "trees": 0}}, "trees = 0"),
        ({"classifier": "lda", "threshold": 75}, "threshold = 75"),
        ({"classifier": "lda", "colours": {"z": "#000000"}}, "colour for 'z'"),
        ({"steps": [{"step": "savgol", "window": 8}], "classifier": "lda"}, "must be odd"),
        ({"steps": [{"step": "cut", "ranges": [[3000, 3100]]}], "classifier": "lda"}, "no point"),
        ({"steps": [{"step": "normalise", "by": "peak"}], "classifier": "lda"}, "needs `at`"),
        (
            {
                "steps": ["cut", {"step": "normalise", "by": "peak", "at": 1850}],
                "classifier": "lda",
            },
            r"Step 2 \(normalise\): 1850 is not on",
        ),
        ({"steps": "pca", "classifier": "lda"}, "steps must be a list"),
        ({"classifier": "lda", "validation": "k-folds"}, "Did you mean 'k-fold'"),
        ({"classifier": {"name": "fusion", "members": ["lda", "svn"]}}, "member 2.*'svm'"),
        ("tissue-pca-ld", "Did you mean 'tissue-pca-lda'"),
        ("absent.toml", "no recipe file"),
    ],
)
def test_a_recipe_mistake_is_refused_with_its_remedy(recipe, message):
    with pytest.raises(spectide.SpectideError, match=message):
        spectide.train(tissue(48), recipe, group=None)


def test_a_recipe_file_from_notepad_equals_the_dict(tmp_path):
    text = (
        'Steps = [{ Step = "SavGol", Window = 11.0 }]\r\n[Classifier]\r\nname = "SVM"\r\nC = 2\r\n'
    )
    (tmp_path / "recipe.toml").write_bytes(text.encode("utf-8-sig"))
    plain = {"steps": [{"step": "savgol", "window": 11}], "classifier": {"name": "svm", "c": 2}}
    assert load_recipe(tmp_path / "recipe.toml").as_dict() == load_recipe(plain).as_dict()


def test_a_mistake_behind_a_slow_step_is_refused_before_that_step_runs(monkeypatch):
    monkeypatch.setattr(Program, "run", lambda *_: pytest.fail("the work had started"))
    steps = ["airpls", "emsc", {"step": "normalise", "by": "peak", "at": 3000}]
    with pytest.raises(spectide.SpectideError, match=r"Step 3 \(normalise\): 3000 is not on"):
        fitted(tissue(), steps)


def test_steps_and_classifiers_can_be_objects():
    objects = {"steps": [PCA(components=4)], "classifier": SVM(c=2)}
    plain = {"steps": [{"step": "pca", "components": 4}], "classifier": {"name": "svm", "c": 2}}
    assert load_recipe(objects).as_dict() == load_recipe(plain).as_dict()


def test_a_users_estimator_is_validated_unless_it_is_fitted_already(tmp_path):
    spectra, estimator = tissue(), LogisticRegression(C=1e3, class_weight={"a": 2})
    model = spectide.train(spectra, {**RECIPE, "classifier": estimator}, group="patient")
    assert model.card.validation.balanced_accuracy > 0.85

    features = model.transform(spectra).values
    estimator.fit(features, spectra.meta.label)
    (tmp_path / "theirs.onnx").write_bytes(to_onnx(estimator, features[:1]).SerializeToString())
    steps = ", ".join(
        "{" + ", ".join(f"{key} = {value!r}" for key, value in step.items()) + "}"
        for step in TISSUE
    )
    (tmp_path / "recipe.toml").write_text(
        f'steps = [{steps}]\nclassifier = {{ name = "onnx", file = "theirs.onnx" }}'
    )
    for recipe in {**RECIPE, "classifier": estimator}, tmp_path / "recipe.toml":
        model = spectide.train(spectra, recipe, group="patient")
        assert model.card.validation is None
        assert "fitted elsewhere" in model.card.training.warnings[-1]
        np.testing.assert_allclose(
            model.predict(spectra).probability, estimator.predict_proba(features), atol=1e-3
        )


def test_a_recipes_files_are_found_beside_it(tmp_path):
    reference = np.column_stack([AXIS, tissue().values[0]])
    np.savetxt(tmp_path / "reference.csv", reference, delimiter=",")
    (tmp_path / "recipe.toml").write_text(
        'steps = [{ step = "emsc", reference = "reference.csv" }, "pca"]\nclassifier = "lda"'
    )
    model = spectide.train(tissue(), tmp_path / "recipe.toml", group=None, validate=False)
    assert model.card.recipe["steps"][0]["reference"] == str(tmp_path / "reference.csv")


def test_spectra_that_a_step_flags_are_not_learnt_from():
    spectra, new = tissue(), tissue(seed=1)
    spectra.values[:7] *= 20
    spectra.values[30, 100] = np.nan
    steps = [{"step": "quality", "thickness": [0.1, 2]}, *TISSUE]
    model = fitted(spectra, steps)
    assert sum(model.card.training.spectra) == 232
    warnings = model.card.training.warnings
    assert any("as they are failed" in text and text.endswith(": 7.") for text in warnings)
    clean = fitted(spectra[np.r_[7:30, 31:240]], steps)
    np.testing.assert_allclose(
        model.predict(new).probability, clean.predict(new).probability, atol=1e-4
    )


def test_colours_can_be_chosen():
    model = fitted(tissue(), colours={"b": "#0072B2"})
    assert model.colours[1] == "#0072b2"
    assert len(set(model.colours)) == 3


def test_unlabelled_and_broken_spectra_are_left_out_and_counted():
    clean, messy = tissue(), tissue()
    messy.meta.loc[:2, "label"] = [None, "", " "]
    messy.meta.loc[20, "label"] += " "
    messy.values[3, 100], messy.values[4] = np.nan, 0
    messy.values[5:9, 0] = np.nan  # outside the cut
    model = fitted(messy)
    assert model.card.training.spectra == [79, 84, 72]
    assert len(model.card.training.warnings) == 3
    np.testing.assert_allclose(
        model.predict(clean).probability, fitted(clean[5:]).predict(clean).probability, atol=1e-4
    )


def test_numbers_as_labels_stay_whole_numbers_beside_an_empty_cell():
    spectra = tissue(classes=[1.0, 2.0])
    spectra.meta.loc[0, "label"] = np.nan
    assert fitted(spectra).classes == ["1", "2"]


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("label", "a", "1 different labels"),
        ("label", ["a"] * 239 + ["b"], "Class 'b' has 1 usable"),
        ("label", ["a"] * 228 + ["b"] * 12, "Class 'b' comes from a single 'patient'"),
        ("patient", [None] + ["p"] * 239, "empty for 1 of 240"),
    ],
)
def test_labels_that_cannot_be_validated_are_refused(column, cells, message):
    spectra = tissue()
    spectra.meta[column] = cells
    with pytest.raises(spectide.SpectideError, match=message):
        spectide.train(spectra, RECIPE, group="patient")


def test_a_wrong_column_name_lists_the_right_ones():
    with pytest.raises(spectide.SpectideError, match="Choose from: label, patient"):
        spectide.train(tissue(), RECIPE, group="donor")


@pytest.mark.parametrize("classifier", ["lda", "svm", "forest"])
def test_the_smallest_study_validates(classifier):
    recipe = {"steps": TISSUE, "classifier": classifier}
    model = spectide.train(tissue(48, classes=["a", "b"]), recipe, group="patient")
    assert model.card.validation.balanced_accuracy > 0.7


@given(st.integers(0, 2**32 - 1))
def test_folds_hold_out_each_spectrum_once_and_never_split_a_group(seed):
    random = np.random.default_rng(seed)
    groups = np.r_[0:6, random.integers(0, random.integers(6, 12), 30)]
    labels = groups % 3 if seed % 2 else np.r_[0, 1, 2, 0, 1, 2, random.integers(0, 3, 30)]
    assert groups_per_class(labels, groups).min() >= 2
    folds = held_out_folds(Examples(None, AXIS, "", labels, groups, seed))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(labels)))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(labels[train]) == {0, 1, 2}


@pytest.mark.parametrize("groups", [None, np.arange(42)])
def test_one_small_class_does_not_cost_the_others_their_folds(groups):
    labels = np.repeat([0, 1, 2], [20, 20, 2])
    folds = held_out_folds(Examples(None, AXIS, "", labels, groups))
    assert len(folds) == 5
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(42))
    assert all(set(labels[train]) == {0, 1, 2} for train, _ in folds)


def test_grouping_removes_the_leak_from_real_patients(samples):
    brain = spectide.read(samples / "labelled/ftir_brain_tumour.csv")
    steps = [{"step": "savgol", "derivative": 2}, "normalise", {"step": "pca", "components": 20}]
    recipe = {"steps": steps, "classifier": "lda"}
    leaky, grouped = (spectide.train(brain, recipe, group=g).card for g in (None, "group"))
    assert leaky.validation.balanced_accuracy > 0.9
    assert grouped.validation.balanced_accuracy < 0.7
