"""Calling patients from their wells."""

import subprocess
import sys
from collections import Counter
from dataclasses import replace
from math import isnan

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pybaselines import Baseline
from scipy.signal import savgol_filter

import spectide
from spectide import SpectideError, Spectra
from spectide.models.patients.calls import call_from_wells, call_patient, check_plate_map
from spectide.models.patients.replicates import Joining, distance_limit
from spectide.models.patients.stage import STAGE_KEY, on_own_axis
from spectide.spectra.joining import join
from spectide.spectra.plate_maps.plate_map import Entry, PlateMap
from spectide.testing import BloodPlates
from tests.blood import blood_model
from tests.models.data import band, tissue

PLATES = BloodPlates(seed=5, plates=2, spoilt=0)


def wells_of(entries):
    spectra = join([PLATES.spectrum(entry.plate, entry.well) for entry in entries])
    spectra.meta["preparation"] = [entry.preparation for entry in entries]
    return spectra


def control(label="cancer"):
    """Three wells each of serum, EDTA plasma and citrate plasma."""
    return wells_of(PLATES.truth.controls("PLATE001")[f"{label} pool"])


def test_most_calls_are_right_but_not_all_patients_are():
    outcomes = Counter()
    for entries in PLATES.truth.patients().values():
        call = call_patient(blood_model(), wells_of(entries))
        outcomes[call.cause or call.label == entries[0].label] += 1
        assert bool(call.label) != bool(call.reason)
        assert call.confidence >= 0.75 if call.label else isnan(call.confidence)
    assert 0.55 * outcomes.total() < outcomes[True] < 0.9 * outcomes.total()
    assert outcomes[False] < 0.15 * outcomes[True]
    assert outcomes["low confidence"] > 3


def test_a_well_has_a_status_but_no_diagnosis():
    spectra = control()
    spectra.values[1], spectra.values[2, 600] = 0, np.nan
    found = blood_model().predict(spectra)
    assert list(found.status[:4]) == ["ok", "empty", "failed", "ok"]
    assert set(found.label) == {""}
    assert np.isnan(found.probability).all()
    assert np.isnan(found.confidence).all()


def test_the_data_path_agrees_with_scipy_and_pybaselines():
    spectra = BloodPlates().training_spectra(12)
    axis = np.arange(850.0, 3251, 2)
    values = [np.interp(axis, spectra.axis, row) for row in spectra.values]
    spectra = Spectra(values, axis, spectra.meta)
    steps = [
        {"step": "savgol", "window": 9},
        {"step": "airpls", "lam": 1e7},
        "average",
        {"step": "normalise", "by": "peak", "range": [2000, 2150]},
        {"step": "derivatives", "ranges": [[875, 1750], [2800, 3200]]},
        {"step": "join", "preparations": ["serum", "edta_plasma", "Citrate plasma"]},
        {"step": "pca", "components": 3},
    ]
    recipe = {"steps": steps, "classifier": "lda"}
    model = spectide.train(spectra, recipe, group="patient", validate=False)
    inner = model.patients.model

    smooth = savgol_filter(spectra.values[:12].astype(float), 9, 2)
    corrected = np.array([row - Baseline().airpls(row, lam=1e7)[0] for row in smooth])
    kept = ((axis >= 875) & (axis <= 1750)) | ((axis >= 2800) & (axis <= 3200))
    expected = []
    for mean in corrected.reshape(3, 4, -1).mean(axis=1):
        scaled = mean / mean[(axis >= 2000) & (axis <= 2150)].max()
        expected += [scaled[kept], *(savgol_filter(scaled, 9, 2, n)[kept] for n in (1, 2))]
    means = model.transform(spectra[:12]).values.reshape(3, 4, -1).mean(axis=1).ravel()
    found = inner.transform(on_own_axis(inner, means), reduce=False).values[0]
    assert len(found) == 5751
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-4)
    probability = inner.predict(on_own_axis(inner, means)).probability[0]
    call = call_patient(model, spectra[:12])
    np.testing.assert_allclose(list(call.probability.values()), probability, atol=1e-4)


def test_order_thickness_and_form_do_not_change_a_call():
    spectra = control()
    expected = call_patient(blood_model(), spectra)
    assert (expected.label, expected.used) == ("cancer", tuple(range(9)))
    turned = spectra[::-1]
    light = Spectra(10 ** -(1.2 * turned.values), turned.axis, kind="transmittance", percent=False)
    wells = [*(light[[at]] for at in range(9)), None]
    call = call_patient(blood_model(), wells, [*turned.meta.preparation.str.upper(), "serum"])
    assert call.used == expected.used
    assert call.confidence == pytest.approx(expected.confidence, abs=1e-3)


def test_a_sound_well_of_another_sample_is_dropped():
    spectra = control()
    spectra.values[0] = spectra.values[8]
    call = call_patient(blood_model(), spectra)
    assert (call.label, call.outliers, call.used) == ("cancer", (0,), tuple(range(1, 9)))


def test_no_call_says_why():
    model, spectra = blood_model(), control()
    call = call_patient(model, spectra[2:])
    assert (call.label, call.cause) == ("", "too few replicates")
    assert call.reason == "1 of 1 wells of serum are good, and it takes 2"
    assert call_patient(model, []).cause == "too few replicates"

    two_and_two = spectra[[0, 1, 7, 8, *range(3, 9)]]
    two_and_two.meta.loc[:3, "preparation"] = "serum"
    assert call_patient(model, two_and_two).cause == "replicates disagree"

    swapped = call_patient(model, spectra, list(spectra.meta.preparation[::-1]))
    assert (swapped.label, swapped.cause, swapped.probability) == ("", "novel", {})

    between = Spectra((spectra.values + control("healthy").values) / 2, spectra.axis, spectra.meta)
    call = call_patient(model, between)
    assert (call.label, call.cause) == ("", "low confidence")
    with pytest.raises(SpectideError, match="2 preparations for 9 wells"):
        call_patient(model, spectra, ["serum"] * 2)


@given(st.integers(0, 2**32), st.integers(3, 8))
def test_one_stranger_among_replicates_is_always_found(seed, count):
    random, axis = np.random.default_rng(seed), np.arange(200.0)
    scales = random.uniform(0.5, 2, (20, count, 1))
    sets = scales * (band(80, 20, axis) + random.normal(0, 0.002, (20, count, 200)))
    stranger = random.integers(count)
    sets[0, stranger] += 0.2 * band(150, 10, axis)
    joining = Joining([""], [distance_limit(sets)], 2)
    joined = joining(sets[0], np.ones(count, bool), np.zeros(count, int))
    assert joined.outliers == (stranger,)
    np.testing.assert_allclose(joined.values, np.delete(sets[0], stranger, 0).mean(0), atol=1e-6)


@pytest.mark.parametrize(
    ("wells", "outcome"),
    [
        ("a", "a"),
        ("a a b failed", "a"),
        ("a a ?b", "a"),
        ("a missing", "too few replicates"),
        ("a a b b", "replicates disagree"),
        ("a ?a ?a", "low confidence"),
        ("a a ?b ?b", "low confidence"),
        ("?a", "low confidence"),
        ("novel novel a", "novel"),
        ("", "too few replicates"),
    ],
)
def test_plain_wells_vote(wells, outcome):
    words = wells.split()
    labels = [word[-1] if len(word) <= 2 else "" for word in words]
    statuses = [{1: "ok", 2: "uncertain"}.get(len(word), word) for word in words]
    call = call_from_wells(labels, statuses, [0.9] * len(words))
    assert (call.label or call.cause) == outcome
    assert call.used == tuple(at for at, word in enumerate(words) if word == call.label)


def test_a_plain_model_calls_a_patient_too():
    model = spectide.train(tissue(96, 0), "tissue-pca-lda", group="patient", validate=False)
    new = tissue(48, 1)
    assert model.patients is None
    for name in model.classes:
        assert call_patient(model, [new[new.meta.label == name], None]).label == name


def test_a_map_is_checked_against_the_model():
    def check(*entries):
        return check_plate_map(blood_model(), PlateMap(entries, PLATES.truth.layout))

    first, second, *_ = PLATES.truth.patients().values()
    assert check(*PLATES.truth.entries) == []
    assert check(*first, *second[3:]) == [
        "Patient 'P0002' can get no call: the model needs 2 wells of serum, and the map has 1."
    ]
    (warning,) = check(replace(first[0], preparation="serun"), *first[1:])
    assert "does not use ('serun'): 1" in warning
    with pytest.raises(SpectideError, match="Nor can any other"):
        check(*first[4:])
    with pytest.raises(SpectideError, match="expected to be 'ill'"):
        check(Entry("P", "A01", "control", "pool", expected="ill"))
    with pytest.raises(SpectideError, match="could never pass"):
        check(Entry("P", "A01", "control", "pool", expected="cancer"))


def test_the_file_calls_alike_without_scikit_learn(tmp_path):
    blood_model().save(tmp_path / "model.onnx")
    onnx.checker.check_model(tmp_path / "model.onnx")
    np.save(tmp_path / "wells.npy", control().values)
    script = f"""
import sys, numpy, spectide
model = spectide.load_model("model.onnx")
wells = spectide.Spectra(numpy.load("wells.npy"), model.axis)
print(model.call(wells, {list(control().meta.preparation)}).confidence)
assert "sklearn" not in sys.modules
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert float(printed) == pytest.approx(call_patient(blood_model(), control()).confidence)


@pytest.mark.parametrize(
    ("part", "cause"), [("model", "patient stage"), ("probed_wells", "preprocess wells")]
)
def test_a_stage_that_has_changed_is_refused(part, cause):
    proto = onnx.load_model_from_string(blood_model().content)
    [entry] = [entry for entry in proto.metadata_props if entry.key == STAGE_KEY]
    stage = msgspec.json.decode(entry.value)
    stage[part] = "A" * len(stage[part])
    entry.value = msgspec.json.encode(stage).decode()
    with pytest.raises(SpectideError, match=cause):
        spectide.load_model(proto.SerializeToString())
