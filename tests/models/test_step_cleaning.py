"""Despiking, denoising, alignment and the quality tests, on planted faults."""

import numpy as np
import pandas as pd
import pytest
import spectral
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

import spectide
from spectide.models.steps.align import Align
from spectide.models.steps.despike import Despike
from spectide.models.steps.mnf import MNF
from spectide.models.steps.quality import Quality
from tests.models.data import AXIS, band, fitted, tissue

SPECTRA = tissue(120)


def spectra_of(values, axis=AXIS):
    return spectide.Spectra(values, axis)


@given(at=st.integers(0, len(AXIS) - 1), height=st.floats(0.5, 1e4))
def test_a_spike_becomes_scipys_median_and_the_rest_stays(at, height):
    values = SPECTRA.values[:3].copy()
    values[:, at] += height
    expected = values.copy()
    expected[:, at] = median_filter(values, (1, 5), mode="mirror")[:, at]
    np.testing.assert_allclose(Despike().fit_transform(values), expected, atol=1e-7)


def test_despiking_keeps_narrow_bands_and_takes_spikes_up_to_half_its_window():
    sharp = SPECTRA.values + 50 * band(1002, 4) + 50 / (1 + ((AXIS - 1303) / 5) ** 2)
    np.testing.assert_allclose(Despike().fit(SPECTRA.values).transform(sharp), sharp, atol=1e-5)
    spiked = SPECTRA.values.copy()
    spiked[:, 20:23] += 5
    result = Despike(window=7).fit(SPECTRA.values).transform(spiked)
    np.testing.assert_allclose(result, SPECTRA.values, atol=0.02)


def test_despiking_real_raman_spectra_spares_phenylalanine(samples):
    """At this spacing its band is two points wide."""
    real = spectide.read(samples / "labelled/raman_chondro_map.csv")
    step, new = Despike().fit(real.values[::2]), real.values[1::2]
    rows = np.arange(len(new))
    spiked = new.copy()
    spiked[rows, rows % 90 + 120] += new.max(axis=1)
    errors = np.abs(step.transform(spiked) - new)
    assert errors[:, np.abs(real.axis - 1002) < 10].max() < 0.01
    assert (errors.max(axis=1) < 0.15 * new.max(axis=1)).all()


def test_a_flat_spectrum_or_a_wide_spike_is_finite_and_gets_no_label():
    model = fitted(SPECTRA, ["despike"])
    values = SPECTRA.values[:3].copy()
    values[0], values[1] = 0, 0.7
    values[2, 100:112] += 100
    assert np.isfinite(model.transform(spectra_of(values)).values).all()
    assert list(model.predict(spectra_of(values)).status) == ["empty", "empty", "novel"]


def picture(rows=40, cols=40, points=40):
    """Three smooth maps under noise that is correlated and uneven along the axis."""
    random = np.random.default_rng(0)
    axis = np.linspace(1000, 1800, points)
    row, col = np.divmod(np.arange(rows * cols), cols)
    maps = np.column_stack([np.sin(row / 9), np.cos(col / 11), np.sin((row + col) / 7)])
    clean = 1 + maps @ [band(centre, 60, axis) for centre in (1200, 1400, 1650)]
    noise = random.normal(size=clean.shape) * np.linspace(0.01, 0.3, points)
    noisy = clean + noise + 0.5 * np.roll(noise, 1, axis=1)
    return clean, spectide.Spectra(noisy, axis, pd.DataFrame({"row": row, "col": col}))


def test_mnf_matches_spectral_python_in_any_order_of_pixels():
    _, noisy = picture()
    cube = noisy.values.astype(float).reshape(40, 40, -1)
    peer = spectral.mnf(spectral.calc_stats(cube), spectral.noise_from_diffs(cube, "right"))
    step = MNF(components=3).fit(noisy[np.random.default_rng(0).permutation(len(noisy))])
    expected = peer.denoise(cube, num=3).reshape(len(noisy), -1)
    np.testing.assert_allclose(step.transform(noisy), expected, atol=1e-4)


def test_mnf_denoises_without_positions():
    clean, noisy = picture()
    result = MNF(components=3).fit_transform(noisy.values)
    assert np.std(result - clean) < 0.4 * np.std(noisy.values - clean)


def test_mnf_does_not_hide_a_foreign_band():
    model, new = fitted(SPECTRA, [{"step": "mnf", "components": 8}]), tissue(48, seed=1)
    assert (model.predict(new).label != "").mean() > 0.9
    assert set(model.predict(spectra_of(new.values + 0.3 * band(1320, 6))).status) == {"novel"}


@given(first=st.integers(-6, 6), second=st.integers(-6, 6))
def test_each_range_is_aligned_on_its_own(first, second):
    def peaks(a, b):
        return spectra_of(band(1100 + 4 * a, 8) + band(1600 + 4 * b, 10) / 9 + band(1850, 8) + 0.2)

    step = Align(shift=6, ranges=[[950, 1350], [1350, 1750]]).fit(peaks(0, 0))
    np.testing.assert_allclose(step.transform(peaks(first, second)), peaks(0, 0).values, atol=1e-6)


def faulty(good):
    noise = np.random.default_rng(0).normal(0, 0.03, len(AXIS))
    return {
        "below the amide I threshold": 0.01 * good,
        "too thin or too thick": 12 * good,
        "bad pixel: a spike or a jump": good + 0.3 * (AXIS == 1202),
        "water vapour lines": good + 0.05 * np.isin(AXIS, (1718, 1734, 1750)),
        "too noisy": good + noise * (AXIS > 1800),
        "the tested band is out of its limits": good + 0.3 * band(1462, 10),
    }


@pytest.mark.parametrize(
    "limits",
    [
        {"amide": 0.05, "thickness": [0.1, 2], "pixels": 0.2, "vapour": 0.03, "snr": 50}
        | {"band_limits": [0, 0.2]},
        {"amide": True, "thickness": True, "pixels": 0.2, "vapour": True, "snr": True},
    ],
)
def test_each_quality_test_names_its_fault(limits):
    model = fitted(SPECTRA, [{"step": "quality", "band": [1440, 1485], **limits}, "emsc"])
    new = tissue(120, seed=1)
    assert not {"failed", "empty"} & set(model.predict(new).status)
    faults = faulty(SPECTRA.values.mean(axis=0))
    result = model.predict(spectra_of(list(faults.values())))
    assert list(result.status) == ["empty"] + ["failed"] * 5
    assert list(result.reason)[1:] == list(faults)[1:]
    assert set(result.label) == {""}


def test_the_amide_mask_alone_gives_empty():
    model = fitted(SPECTRA, [{"step": "quality", "amide": 0.25}])
    result = model.predict(spectra_of(SPECTRA.values.mean(axis=0) * [[0.4], [1]]))
    assert (result.status[0], result.reason[0]) == ("empty", "below the amide I threshold")
    assert result.label[1] != ""


def test_a_missing_value_fails_a_test_even_if_it_is_cut_away_later():
    steps = [{"step": "quality", "vapour": True}, {"step": "cut", "ranges": [[1000, 1300]]}]
    broken = spectra_of(np.where(AXIS == 1750, np.nan, SPECTRA.values[0]))
    assert list(fitted(SPECTRA, steps).predict(broken).status) == ["failed"]


def test_rejected_training_spectra_are_not_learnt_from():
    values = SPECTRA.values.copy()
    values[::20, 90] += 30
    model = fitted(spectide.Spectra(values, AXIS, SPECTRA.meta), ["quality", "emsc"])
    assert sum(model.card.training.spectra) == 114
    assert model.transform(SPECTRA).values[:, 90].max() < 1
    assert np.max(model.card.training.raw_means) < 1


def test_an_axis_too_coarse_for_a_quality_test_is_refused():
    with pytest.raises(spectide.SpectideError, match="`quiet_range` has too few points"):
        Quality(snr=True).fit(tissue(12, axis=np.arange(900.0, 1800, 15)))


@pytest.mark.parametrize(
    ("name", "tests"),
    [
        ("ftir_collagen", {}),
        ("ftir_brain_tumour", {}),
        ("ftir_she_cells", {"snr": False}),  # its points are 15 cm-1 apart
    ],
)
def test_learnt_quality_limits_keep_real_spectra(samples, name, tests):
    real = spectide.read(samples / f"labelled/{name}.csv")
    result = Quality(**tests).fit(real[::2], real.meta["label"][::2]).transform(real[1::2])
    assert result.isna().any(axis=1).mean() <= 0.02
