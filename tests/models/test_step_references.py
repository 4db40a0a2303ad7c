"""Steps that take a spectrum file: EMSC against its published outputs, and water vapour."""

import numpy as np
import pandas as pd
import pytest
from biospectools import EMSC as PeerEMSC  # noqa: N811
from scipy.io import loadmat

import spectide
from spectide.models.steps.emsc import EMSC
from spectide.models.steps.references import with_files_in
from spectide.models.steps.vapour import Vapour
from tests.models.data import AXIS, band, fitted, tissue

SPECTRA = tissue(60)
FINE = np.arange(900.0, 1900.0, 2.0)


def saved(path, values, axis=AXIS):
    pd.DataFrame(np.atleast_2d(values), columns=axis).rename_axis("id").to_csv(path)
    return str(path)


def test_emsc_reproduces_the_published_outputs(samples, tmp_path):
    sheet = pd.read_excel(
        samples / "reference/emsc/emsc_testdata.xlsx", header=None, index_col=0, engine="openpyxl"
    )
    rows = sheet.to_numpy()[:, ::-1]
    axis, weights, raw = rows[0], rows[1], spectide.Spectra(rows[2:4], rows[0])
    np.testing.assert_allclose(EMSC(order=4).fit_transform(raw), rows[4:6], atol=1e-6)
    weighted = EMSC(order=2, weights=saved(tmp_path / "weights.csv", weights, axis))
    np.testing.assert_allclose(weighted.fit_transform(raw), rows[8:10], atol=1e-6)


def test_emsc_with_reference_interferent_and_weights_matches_biospectools(tmp_path):
    reference, paraffin = tissue(9, seed=3).values.mean(axis=0), band(1462, 8) + band(1378, 6) / 3
    step = EMSC(
        reference=saved(tmp_path / "reference.csv", reference),
        interferents=[tmp_path / "paraffin.csv"],
        weights=[[1750, 1900, 0.1]],
    )
    saved(tmp_path / "paraffin.csv", paraffin)
    values = SPECTRA.values + np.linspace(0, 1, 60)[:, None] * paraffin
    weights = np.where(AXIS >= 1750, 0.1, 1)
    peer = PeerEMSC(reference, AXIS, interferents=[paraffin], weights=weights)
    result = step.fit_transform(spectide.Spectra(values, AXIS))
    np.testing.assert_allclose(result, peer.transform(values), atol=2e-6)


def test_varying_paraffin_is_removed_and_its_file_is_frozen(tmp_path):
    random = np.random.default_rng(0)
    shapes = np.array([band(1462, 8), band(1472, 5), band(1378, 6)])
    file = saved(tmp_path / "paraffin.csv", random.uniform(0, 1, (20, 3)) @ shapes)
    model = fitted(SPECTRA, [{"step": "emsc", "interferents": file}])
    (tmp_path / "paraffin.csv").unlink()
    waxed = spectide.Spectra(SPECTRA.values + random.uniform(0, 1, (60, 3)) @ shapes, AXIS)
    model = spectide.load_model(model.content)
    np.testing.assert_allclose(
        model.transform(waxed).values, model.transform(SPECTRA).values, atol=1e-5
    )


def test_a_reference_that_does_not_suit_is_refused(tmp_path):
    step = {"step": "emsc", "reference": saved(tmp_path / "r.csv", SPECTRA.values[0])}
    with pytest.raises(spectide.SpectideError, match="does not resemble"):
        fitted(SPECTRA, [{"step": "savgol", "derivative": 2}, step])
    short = saved(tmp_path / "short.csv", SPECTRA.values[0, :100], AXIS[:100])
    with pytest.raises(spectide.SpectideError, match=r"short\.csv.*lack points"):
        EMSC(reference=short).fit(SPECTRA)
    with pytest.raises(spectide.SpectideError, match="no sharp lines"):
        Vapour(reference=saved(tmp_path / "broad.csv", band(1640, 40))).fit(SPECTRA)


def test_files_are_found_beside_the_recipe(tmp_path):
    step = EMSC(reference="a.csv", interferents=("b.csv",), weights=((1.0, 2.0, 3.0),))
    step = with_files_in(step, tmp_path)
    assert step.reference == str(tmp_path / "a.csv")
    assert step.interferents == (str(tmp_path / "b.csv"),)
    assert step.weights == ((1, 2, 3),)


@pytest.fixture(scope="module")
def air(samples):
    """Dry spectra, the same with a real vapour spectrum added, and that spectrum."""
    table = loadmat(samples / "reference/water_widerange.mat")["AB"][::-1]
    lines = np.interp(FINE, *table.T)
    lines /= lines.max()
    dry = tissue(60, axis=FINE, noise=2e-4)
    amounts = np.random.default_rng(1).normal(0.02, 0.03, (60, 1))
    return dry, spectide.Spectra(dry.values + amounts * lines, FINE), lines


def test_vapour_is_subtracted_with_a_reference(air, tmp_path):
    dry, humid, lines = air
    result = Vapour(reference=saved(tmp_path / "air.csv", lines, FINE)).fit_transform(humid)
    assert np.std(result.to_numpy() - dry.values) < 0.02 * np.std(humid.values - dry.values)


def test_vapour_lines_are_learnt_from_the_training_data(air):
    dry, humid, _ = air
    result = Vapour().fit(humid[:40]).transform(humid[40:]).to_numpy()
    left, added = (np.diff(v - dry.values[40:], 2).std() for v in (result, humid.values[40:]))
    assert left < 0.1 * added


def test_dry_spectra_are_left_alone(air):
    spiked = tissue(60)
    spiked.values[3, 180] += 1
    for dry in (air[0], tissue(60, noise=0), tissue(12), spiked):
        np.testing.assert_array_equal(Vapour().fit_transform(dry), dry.values)
