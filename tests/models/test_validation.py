"""Ways of holding spectra out, calibration, and what the card says of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import spectide
from spectide.models import parallel
from spectide.models.examples import Examples
from spectide.models.training.calibration import likeliest_temperature, tempered
from spectide.models.training.schemes import Scheme, kennard_stone, shuffled
from spectide.models.training.validation import HeldOut
from tests.models.data import AXIS, TISSUE, stock, tissue

RECIPE = {"steps": TISSUE, "classifier": "lda"}


def patients(seed, mixed=False):
    random = np.random.default_rng(seed)
    groups = np.r_[0:9, random.integers(0, 9, 40)]
    labels = np.r_[groups[:9] % 3, random.integers(0, 3, 40)] if mixed else groups % 3
    values = random.random((len(groups), 4), np.float32)
    return Examples(lambda: values, AXIS[:4], "", labels, groups, seed)


@pytest.mark.parametrize(
    "method", ["leave-one-out", "monte-carlo", "bootstrap", "kennard-stone", "spxy"]
)
@given(seed=st.integers(0, 1000), mixed=st.booleans())
def test_no_method_divides_a_patient(method, seed, mixed):
    data, scheme = patients(seed, mixed), Scheme(method, repeats=20)
    split = scheme.designed_split(data)
    assert (split is not None) == (method in ("kennard-stone", "spxy"))
    for train, test in [split] if split else scheme.splits(data)[1]:
        assert len(test)
        assert not set(data.groups[train]) & set(data.groups[test])
        assert set(data.labels[train]) == {0, 1, 2}
        assert set(train) | set(test) == set(range(len(data)))


@given(st.integers(0, 1000), st.booleans())
def test_shuffling_keeps_what_a_patient_has_in_common(seed, mixed):
    data = patients(seed, mixed)
    after = shuffled(data, np.random.default_rng(seed))

    def mixtures(examples):
        return sorted(sorted(set(examples.labels[examples.groups == g])) for g in range(9))

    assert mixtures(after) == mixtures(data)


def test_kennard_stone_takes_the_extremes_and_then_fills_the_gaps():
    points = np.array([4.0, 0, 1, 10, 7.5])
    assert points[kennard_stone(abs(points[:, None] - points))].tolist() == [0, 10, 4, 7.5, 1]


@pytest.mark.parametrize(
    ("validation", "method"),
    [
        ({"folds": 3}, "3-fold"),
        ("leave-one-out", "leave-one-out"),
        ({"method": "monte-carlo", "repeats": 4}, "4 Monte Carlo"),
        ({"method": "bootstrap", "repeats": 4}, "4 bootstrap"),
        ("spxy", "5-fold"),
    ],
)
def test_each_method_gives_figures_per_spectrum_and_per_patient(validation, method):
    card = spectide.train(tissue(144), {**RECIPE, "validation": validation}, group="patient").card
    found = card.validation
    assert found.method.startswith(method)
    assert found.per_spectrum.count == 12 * found.per_group.count == sum(found.statuses.values())
    assert found.per_group.balanced_accuracy.value >= found.balanced_accuracy > 0.85
    assert len(card.tests) == (validation == "spxy")


def test_the_number_of_cores_changes_nothing(monkeypatch):
    def trained(cores):
        monkeypatch.setattr(parallel, "cpu_count", lambda: cores)
        steps = []
        model = spectide.train(
            tissue(144), RECIPE, group="patient", progress=lambda *step: steps.append(step)
        )
        assert steps[0] == (0, 6) and steps[-1] == (6, 6) and steps == sorted(steps)  # noqa: PT018
        return model.digest

    assert trained(1) == trained(3)


def test_a_permutation_test_tells_a_real_difference_from_none():
    recipe = {"steps": ["normalise", "pca"], "classifier": "lda", "validation": {"permutations": 9}}
    spectra = tissue(144, classes=["a", "b"])
    real = spectide.train(spectra, recipe, group="patient").card.validation.permutation
    assert (real.p_value, real.count) == (0.1, 9)
    assert real.mean < 0.65
    spectra.meta["label"] = spectra.meta.patient // 2 % 2
    assert (
        spectide.train(spectra, recipe, group="patient").card.validation.permutation.p_value > 0.2
    )


@pytest.mark.parametrize("temperature", [0.5, 1, 6])
def test_the_true_temperature_is_found(temperature):
    random = np.random.default_rng(0)
    logits = random.normal(0, 1.2, (4000, 3))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    found = likeliest_temperature(softmax(logits * temperature, axis=1), truth)
    assert found == pytest.approx(temperature, rel=0.15)


def test_a_patients_own_answers_do_not_set_their_temperature():
    data = patients(0)
    said = np.where(data.groups == 4, (data.labels + 1) % 3, data.labels)
    rows = np.arange(len(data))
    held = HeldOut(rows, 0 * rows, softmax(20 * np.eye(3)[said], axis=1), 0 * rows)
    confidence = held.cross_calibrated(data, 0.75).probability.max(axis=1)
    assert confidence[data.groups == 4].min() > 0.95 > confidence.min()


def test_calibration_keeps_the_labels_and_runs_in_stock_onnxruntime():
    training, new = tissue(noise=0.03), tissue(seed=1, noise=0.03)
    recipe = {"steps": TISSUE[:4], "classifier": "lda"}
    plain, calibrated, forced, off, fitted = (
        spectide.train(training, {**recipe, "calibrate": calibrate}, group=group, validate=validate)
        for calibrate, group, validate in [
            (None, None, True),
            (None, "patient", True),
            (True, None, True),
            (False, "patient", True),
            (True, "patient", False),
        ]
    )
    assert {model.card.training.temperature for model in (plain, off, fitted)} == {1}
    assert min(model.card.training.temperature for model in (calibrated, forced)) > 1
    before, after = off.predict(new), calibrated.predict(new)
    np.testing.assert_array_equal(after.label, before.label)
    expected = tempered(before.probability, calibrated.card.training.temperature)
    np.testing.assert_allclose(after.probability, expected, atol=1e-4)
    assert np.nanmean(after.confidence) < np.nanmean(before.confidence)
    np.testing.assert_allclose(stock(calibrated, new.values), after.probability, atol=1e-4)


def test_real_patients_get_few_wrong_labels_with_status_ok(samples):
    brain = spectide.read(samples / "labelled/ftir_brain_tumour.csv")
    steps = [{"step": "savgol", "derivative": 2}, "normalise", {"step": "pca", "components": 20}]

    def wrong_and_ok(**settings):
        recipe = {"steps": steps, "classifier": "lda", **settings}
        found = spectide.train(brain, recipe, group="group").card.validation
        return found.crispness * (1 - (found.accuracy_when_ok or 0))

    assert wrong_and_ok(calibrate=False) > 0.3
    assert wrong_and_ok() < 0.02


def test_an_independent_set_is_judged_by_the_frozen_model():
    other = tissue(120, seed=1, axis=AXIS[::2])
    other.meta["patient"] += 100
    other = other[other.meta.label != "c"]
    model = spectide.train(tissue(), RECIPE, group="patient", test=other, validate=False)
    (found,) = model.card.tests
    answers = model.predict(other).probability.argmax(axis=1)
    assert found.accuracy == (np.array(model.classes)[answers] == other.meta.label).mean()
    assert found.per_spectrum.classes[2].sensitivity is None


@pytest.mark.parametrize(
    ("seed", "offset", "classes", "message"),
    [
        (1, 0, "abc", "patient '0' is in the training data too"),
        (0, 100, "abc", "240 of its spectra are in the training data"),
        (1, 100, "abz", "it has class 'z'"),
    ],
)
def test_a_test_set_that_is_not_independent_is_refused(seed, offset, classes, message):
    other = tissue(seed=seed, classes=list(classes))
    other.meta["patient"] += offset
    with pytest.raises(spectide.SpectideError, match=f"The test set: {message}"):
        spectide.train(tissue(), RECIPE, group="patient", test=other)


def test_copies_that_pass_for_independent_spectra_are_pointed_out():
    model = spectide.train(tissue(72)[np.r_[0:72, 0:30]], RECIPE, group=None)
    assert any(
        text.startswith("30 spectra are exact copies") for text in model.card.training.warnings
    )


def test_selecting_on_all_the_data_flatters_and_the_reported_figure_does_not():
    random = np.random.default_rng(0)
    axis = np.arange(1000.0)
    values = 5 + np.sin(axis / 30) + random.normal(0, 0.1, (60, len(axis)))
    noise = spectide.Spectra(values, axis, {"label": np.arange(60) % 2})
    recipe = {"steps": [{"step": "mrmr", "features": 20}], "classifier": "lda"}
    found = spectide.train(noise, recipe, group=None).card.validation
    assert found.balanced_accuracy < 0.65
    assert found.optimistic_accuracy > 0.8
