"""The steps inside a user's own scikit-learn code."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import spectide
from spectide.models.steps.cut import Cut
from spectide.models.steps.emsc import EMSC
from spectide.models.steps.frames import WithAxis
from spectide.models.steps.normalise import Normalise
from spectide.models.steps.pca import PCA
from spectide.models.steps.pls import PLS
from spectide.models.steps.quality import Quality
from spectide.models.steps.savgol import SavitzkyGolay
from tests.models.data import AXIS, TISSUE, fitted, tissue

SPECTRA = tissue(72)
LABELS = SPECTRA.meta["label"]
TABLE = pd.DataFrame(SPECTRA.values, columns=AXIS)


def steps():
    cut, peak = Cut(ranges=[[950, 1800]]), Normalise(by="peak", at=1650)
    return [cut, EMSC(), SavitzkyGolay(window=15), peak, PCA(components=8)]


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_the_axis_carries_through_a_cut(output):
    result = make_pipeline(*steps()).set_output(transform=output).fit_transform(TABLE)
    expected = fitted(SPECTRA, TISSUE).transform(SPECTRA).values
    np.testing.assert_allclose(result, expected, atol=1e-4)


def test_cross_validation_takes_spectra_tables_and_arrays_alike():
    def scores(data, *first):
        pipeline = make_pipeline(*first, *steps(), LinearDiscriminantAnalysis())
        return list(cross_val_score(pipeline, data, LABELS, cv=2, error_score="raise"))

    assert scores(SPECTRA) == scores(TABLE) == scores(SPECTRA.values, WithAxis(AXIS))
    assert min(scores(TABLE)) > 0.7


def test_a_grid_search_on_bare_arrays():
    pipeline = make_pipeline(SavitzkyGolay(), PLS(), LinearDiscriminantAnalysis())
    search = GridSearchCV(pipeline, {"pls__components": np.array([1, 5])}, cv=2)
    assert search.fit(SPECTRA.values, LABELS).best_params_ == {"pls__components": 5}


def test_column_numbers_are_never_taken_for_wavenumbers():
    for data in (np.ones((3, 2000)), pd.DataFrame(np.ones((3, 2000)))):
        with pytest.raises(spectide.SpectideError, match="WithAxis"):
            Cut().fit(data)
    with pytest.raises(spectide.SpectideError, match="'age' is not a wavenumber"):
        Cut().fit(pd.concat([TABLE, pd.Series(1, TABLE.index, name="age")], axis=1))


def test_other_data_are_resampled_or_refused():
    step = Cut().fit(SPECTRA)
    fine = tissue(3, axis=np.arange(850.0, 1900.0, 1.5), noise=0)
    expected = step.transform(tissue(3, noise=0))
    np.testing.assert_allclose(step.transform(fine), expected, atol=1e-5)
    for wrong in (SPECTRA.values, spectide.Spectra(SPECTRA.values, AXIS, kind="transmittance")):
        with pytest.raises(spectide.SpectideError, match="was fitted on absorbance"):
            step.transform(wrong)
    with pytest.raises(spectide.SpectideError, match="263 points"):
        SavitzkyGolay().fit(SPECTRA.values).transform(np.ones((2, 300)))


def test_a_rejected_spectrum_becomes_nan_and_is_not_learnt_from():
    table = TABLE.copy()
    table.iloc[4, 90] += 30
    pipeline = make_pipeline(Quality(), EMSC())
    assert list(np.flatnonzero(pipeline.fit_transform(table).isna().any(axis=1))) == [4]
    np.testing.assert_allclose(pipeline[1].reference_, TABLE.drop(4).mean(), atol=1e-6)
