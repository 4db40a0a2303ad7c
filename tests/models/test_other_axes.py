"""Data that differ from the training data in axis or kind."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spectide
from spectide.spectra.axes import resampling
from tests.models.data import AXIS, TISSUE, fitted, tissue

DERIVATIVE = [TISSUE[0], {"step": "savgol", "derivative": 1}, "normalise", "pca"]
NEW = tissue(200, seed=1, noise=0)


@pytest.fixture(scope="module", params=[TISSUE, DERIVATIVE], ids=["tissue", "derivative"])
def model(request):
    return fitted(tissue(), request.param)


def test_descending_data_get_the_same_answer(model):
    result = model.predict(spectide.Spectra(NEW.values[:, ::-1], AXIS[::-1]))
    np.testing.assert_array_equal(result.probability, model.predict(NEW).probability)
    assert result.notes == ()


@pytest.mark.parametrize(
    "axis", [AXIS[::2], AXIS + 1.3, np.arange(600, 4000, 0.964)], ids=["half", "shifted", "fine"]
)
def test_another_axis_is_resampled_and_that_is_recorded(model, axis):
    result = model.predict(tissue(200, seed=1, axis=axis, noise=0))
    np.testing.assert_allclose(result.probability, model.predict(NEW).probability, atol=0.01)
    assert (result.label != "").all()
    assert "resampled" in result.notes[0]


def test_only_the_range_in_use_must_be_there(model):
    kept = (AXIS >= 950) & (AXIS <= 1800)
    result = model.predict(spectide.Spectra(NEW.values[:, kept], AXIS[kept].round(1) + 0.001))
    np.testing.assert_allclose(result.probability, model.predict(NEW).probability, atol=1e-5)
    assert result.notes == ()


@pytest.mark.parametrize(
    "kept",
    [
        AXIS > 1000,
        AXIS < 1790,
        (AXIS < 1200) | (AXIS > 1240),
        np.arange(len(AXIS)) % 6 == 0,
        AXIS == 1650,
    ],
    ids=["start", "end", "middle", "coarse", "one point"],
)
def test_data_that_lack_part_of_the_range_are_refused(model, kept):
    with pytest.raises(spectide.SpectideError, match="lack points between"):
        model.predict(spectide.Spectra(NEW.values[:, kept], AXIS[kept]))


@pytest.mark.parametrize(("scale", "percent"), [(1, None), (100, None), (100, True), (1, False)])
def test_transmittance_is_converted(model, scale, percent):
    spectra = spectide.Spectra(
        scale * 10.0**-NEW.values, AXIS, kind="transmittance", percent=percent
    )
    result = model.predict(spectra)
    np.testing.assert_allclose(result.probability, model.predict(NEW).probability, atol=1e-3)
    assert result.notes == ("converted from transmittance to absorbance",)


def test_training_on_transmittance_makes_an_absorbance_model():
    training = tissue()
    percent = spectide.Spectra(100 * 10.0**-training.values, AXIS, training.meta, "transmittance")
    expected = fitted(training).predict(NEW).probability
    np.testing.assert_allclose(fitted(percent).predict(NEW).probability, expected, atol=1e-3)


@pytest.mark.parametrize("other", [{"kind": "intensity"}, {"kind": "reflectance"}, {"unit": "ppm"}])
def test_another_modality_is_refused(model, other):
    with pytest.raises(spectide.SpectideError, match="The model is for absorbance over cm-1"):
        model.predict(spectide.Spectra(NEW.values, AXIS, **other))


def test_a_real_raman_file_is_refused(model, samples):
    with pytest.raises(spectide.SpectideError, match="data are intensity"):
        model.predict(spectide.read(samples / "files/opus/raman_test_opus.0"))


@given(st.integers(0, 2**32 - 1))
def test_resampling_is_exact_for_cubics_on_uneven_axes(seed):
    random = np.random.default_rng(seed)
    source = np.cumsum(random.uniform(0.5, 1.5, 40))
    target = np.linspace(source[0], source[-1], random.integers(2, 60))
    cubic = np.polynomial.Polynomial(random.normal(size=4), domain=(0, 40))
    result = resampling(source, target, "")(cubic(source)[None].astype(np.float32))
    np.testing.assert_allclose(result[0], cubic(target), atol=1e-4)
