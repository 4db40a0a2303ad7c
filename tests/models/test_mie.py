"""ME-EMSC against the outputs of its authors' MATLAB code, and against biospectools."""

import numpy as np
import pytest
from scipy.io import loadmat

import spectide
from spectide.models.examples import Examples
from spectide.models.kernels.me_emsc import prepare
from spectide.models.steps.mie import MieEMSC
from tests.models.data import fitted, tissue


def published(samples, name):
    return np.genfromtxt(samples / "reference/me_emsc" / f"{name}.csv", delimiter=",")[:, 1:]


@pytest.mark.parametrize(
    ("row", "components", "iterations"), [(0, None, 45), (1, 14, 30), (2, None, 1)]
)
def test_the_published_outputs_are_reproduced(samples, row, components, iterations):
    axis, raw = published(samples, "MieStd1_rawSpec")
    matrigel = np.interp(axis, *published(samples, "MieStd2_refSpec"))
    step = MieEMSC(components=components)
    step.learn(Examples(lambda: matrigel[None], axis, "cm-1", np.zeros(1, int)))
    # They did not scale the reference again after interpolating it.
    step.reference_ = np.maximum(matrigel, 0)
    constants = [values.astype(np.float32) for values in step.constants(axis)]
    correct = prepare(*constants, components=step.components_, iterations=iterations)
    corrected = correct(raw.astype(np.float32)[:, None])[::20, 0]
    np.testing.assert_allclose(corrected, published(samples, "MieStd3_corr")[row], atol=2e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.long
def test_real_cells_match_biospectools_through_a_frozen_model(samples, tmp_path):
    from biospectools.preprocessing import MeEMSC
    from biospectools.preprocessing.criterions import MatlabStopCriterion

    cells = loadmat(samples / "reference/me_emsc/measuredSpectra.mat")["Spectra"][0, 0]
    spectra = spectide.Spectra(cells["d"][:8], cells["v"].astype(float), {"label": list("ab" * 4)})
    matrigel = np.interp(spectra.axis, *published(samples, "MieStd2_refSpec"))
    table = np.column_stack([spectra.axis, matrigel])
    np.savetxt(tmp_path / "matrigel.csv", table, delimiter=",")
    step = {"step": "me-emsc", "reference": str(tmp_path / "matrigel.csv"), "iterations": 6}
    ours = fitted(spectra, [step, {"step": "pca", "components": 1}])

    peer = MeEMSC(matrigel / matrigel.max(), spectra.axis)
    peer.stop_criterion = MatlabStopCriterion(6, precision=4)
    expected = peer.transform(spectra.values[:3].astype(float))
    np.testing.assert_allclose(
        ours.transform(spectra[:3], reduce=False).values, expected, atol=1e-4
    )


def test_a_broken_axis_is_refused():
    steps = [{"step": "cut", "ranges": [[900, 1300], [1400, 1800]]}, "me-emsc"]
    with pytest.raises(spectide.SpectideError, match="one unbroken range"):
        fitted(tissue(48), steps)


def test_bare_pixels_whose_curves_overflow_spoil_no_other():
    model, good = fitted(tissue(48), ["me-emsc", "pca"]), tissue(4, 1)
    noise = np.random.default_rng(0).normal(0, 1e-3, (120, len(good.axis)))
    mixed = model.predict(spectide.Spectra(np.vstack([good.values, noise]), good.axis))
    assert list(mixed.label[:4]) == list(model.predict(good).label)
    assert set(mixed.status[4:]) == {"empty"}
