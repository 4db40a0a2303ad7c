"""What every step in the catalogue must do. A new step is tested by being listed there."""

import pickle
from functools import cache

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import spectide
from spectide.models.recipe import load_recipe
from spectide.models.steps.catalogue import STEPS
from tests.models import selector_settings
from tests.models.data import AXIS, fitted, stock, tissue

# Only for a step whose defaults do not suit tissue spectra, or do nothing to them.
SETTINGS = {
    "align": {"ranges": [[1830, 1900]]},
    "bands": {"at": [1080, 1240, 1400, 1545, 1650]},
    "despike": {"threshold": 2},
    **selector_settings.SETTINGS,
}
SMOOTHING = {"step": "savgol", "window": 5}
JUDGES = {"quality"}  # they give statuses, and leave the values as they are


def humid(spectra):
    lines = np.isin(AXIS, (1506, 1558, 1618, 1698, 1734, 1774))
    amounts = np.random.default_rng(len(spectra)).normal(0, 0.01, (len(spectra), 1))
    return spectide.Spectra(spectra.values + amounts * lines, AXIS, spectra.meta)


TRAINING, NEW = humid(tissue(120)), humid(tissue(37, seed=1))

every_step = pytest.mark.parametrize("name", STEPS)


def entry(name):
    return {"step": name, **SETTINGS.get(name, {})}


@cache
def model_of(name):
    return fitted(TRAINING, [entry(name)])


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-4 * np.abs(expected).max())


@every_step
def test_changes_the_spectra_and_leaves_its_input_alone(name):
    before = NEW.values.copy()
    result = model_of(name).transform(NEW)
    assert np.array_equal(NEW.values, before)
    assert result.values.dtype == np.float32
    assert np.isfinite(result.values).all()
    assert np.array_equal(result.values, before) == (name in JUDGES)


@every_step
def test_a_spectrum_does_not_depend_on_its_neighbours(name):
    together = model_of(name).transform(NEW).values
    close(model_of(name).transform(NEW[5]).values, together[5:6])
    close(model_of(name).transform(NEW[::-1]).values, together[::-1])


@every_step
def test_layout_and_direction_of_the_axis_do_not_matter(name):
    expected = model_of(name).transform(NEW).values
    band_major = spectide.Spectra(np.asfortranarray(NEW.values), AXIS)
    descending = spectide.Spectra(NEW.values[:, ::-1], AXIS[::-1])
    close(model_of(name).transform(band_major).values, expected)
    close(model_of(name).transform(descending).values, expected)


@every_step
def test_takes_no_spectra_at_all(name):
    assert model_of(name).transform(NEW[:0]).values.shape[0] == 0
    assert len(model_of(name).predict(NEW[:0]).label) == 0


@every_step
def test_bad_spectra_get_no_label_and_do_not_spread(name):
    model, values = model_of(name), NEW.values.copy()
    used = np.searchsorted(AXIS, model.bands[len(model.bands) // 2])
    values[1, used], values[2, used], values[3], values[4], values[5] = np.nan, np.inf, np.nan, 0, 1
    result = model.predict(spectide.Spectra(values, AXIS))
    assert list(result.status[1:6]) == ["failed"] * 3 + ["empty"] * 2
    assert set(result.label[1:6]) == {""}
    good = np.r_[0, 6 : len(NEW)]
    np.testing.assert_array_equal(result.probability[good], model.predict(NEW).probability[good])


@every_step
def test_is_a_scikit_learn_transformer_that_agrees_with_the_model(name):
    """It is fitted a second time here, so this also shows that fitting is repeatable."""
    settings = SETTINGS.get(name, {})
    step = STEPS[name](**settings)
    with pytest.raises(NotFittedError):
        step.transform(NEW)
    before = step.get_params()
    assert step.fit(TRAINING, TRAINING.meta["label"]) is step
    assert step.get_params() == clone(step).get_params() == before

    table = pd.DataFrame(NEW.values, columns=AXIS.astype(str)).iloc[:, ::-1]
    result, expected = (
        pickle.loads(pickle.dumps(step)).transform(table),
        model_of(name).transform(NEW),
    )
    np.testing.assert_array_equal(result.to_numpy(), expected.values)
    np.testing.assert_array_equal(result.columns, expected.axis)
    assert len(step.get_feature_names_out()) == len(expected.axis)


@every_step
def test_settings_are_checked_at_fit(name):
    for setting in STEPS[name]().get_params():
        step = STEPS[name]().set_params(**{setting: {"no": "good"}})
        with pytest.raises(spectide.SpectideError, match=f"{setting} = .* will not do"):
            step.fit(TRAINING, TRAINING.meta["label"])


@cache
def smoothed():
    model = fitted(TRAINING, [SMOOTHING])
    return model.transform(TRAINING), model.transform(NEW)


@every_step
def test_folding_with_other_steps_changes_nothing(name):
    """The chain, folded into one graph, against its steps run one by one."""
    training, new = smoothed()
    step = STEPS[name](**SETTINGS.get(name, {})).fit(training, training.meta["label"])
    values = step.transform(new).to_numpy()
    expected = values / np.linalg.norm(values, axis=1, keepdims=True)
    close(fitted(TRAINING, [SMOOTHING, entry(name), "normalise"]).transform(NEW).values, expected)


@every_step
def test_stock_onnxruntime_agrees_or_refuses(name):
    model = model_of(name)
    if STEPS[name].iterative:
        with pytest.raises(Exception, match=r"ai\.spectide"):
            stock(model, NEW.values)
    else:
        onnx.checker.check_model(model.content, full_check=True)
        close(stock(model, NEW.values, "features"), model.transform(NEW).values)


@every_step
def test_settings_survive_cloning_and_the_model_file(name):
    (step,) = load_recipe({"steps": [entry(name)], "classifier": "lda"}).steps
    (stored,) = load_recipe(model_of(name).card.recipe).steps
    assert clone(step).get_params() == step.get_params() == stored.get_params()


@every_step
def test_an_unknown_setting_is_refused(name):
    with pytest.raises(spectide.SpectideError, match="'wibble' is not a known setting"):
        fitted(TRAINING, [{**entry(name), "wibble": 1}])
