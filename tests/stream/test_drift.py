from types import SimpleNamespace

import numpy as np
import pytest

import spectide
from spectide.spectra.block import file_block
from spectide.stream.drift import VAPOUR_FLOOR, Drift, vapour_level
from spectide.stream.workers.pool import WorkerPool
from tests.live_runs import AXIS, small_model, spectra_of
from tests.spectra import writers
from tests.stream.live import live


def warnings_for(novel_shares, pixels=1, seed=0):
    drift, random = Drift(), np.random.default_rng(seed)
    counts = [(pixels - n, 0, n, 0, 0, 0) for n in random.binomial(pixels, novel_shares)]
    results = [SimpleNamespace(status_counts=each, vapour=None) for each in counts]
    return [warning for result in results for warning in drift.warnings(result)]


@pytest.mark.parametrize("pixels", [1, 16384])
def test_a_steady_share_of_novel_spectra_is_no_drift_and_each_rise_warns_once(pixels):
    assert not any(warnings_for([0.02] * 2000, pixels, seed) for seed in range(10))
    assert len(warnings_for(([0.02] * 192 + [0.6] * 192) * 2, pixels)) == 2


@pytest.mark.parametrize("spacing", [0.96, 1.93, 3.86])
def test_an_ester_band_is_not_taken_for_vapour(spacing):
    axis = np.arange(1600, 1800, spacing)
    band = 0.1 * np.exp(-4 * np.log(2) * ((axis - 1740) / 25) ** 2)
    assert vapour_level(band[None], axis, "absorbance", "cm-1") < VAPOUR_FLOOR / 2


def test_growing_vapour_lines_and_novel_wells_reach_the_log(tmp_path):
    axis, random = np.linspace(1600, 1900, len(AXIS)), np.random.default_rng(0)
    classes = np.arange(300) % 3
    training = spectide.Spectra(spectra_of(classes), axis, {"label": classes.astype(str)})
    recipe = {"steps": [{"step": "pca", "components": 4}], "classifier": {"name": "lda"}}
    model = spectide.train(training, recipe, label="label", group=None, validate=False)
    lines = 0.2 * random.random(len(axis))
    with live(tmp_path / "run", model, WorkerPool(1)) as run:
        for number in range(96):
            path = tmp_path / f"well.{number}"
            path.write_bytes(writers.opus(axis, spectra_of([0], number) + lines * (number >= 48)))
            run.feed([file_block(path, path.name)])
    assert (run.heard("Water vapour lines have grown"), run.heard("novel spectra")) == (1, 1)
    assert not run.heard("keep up")


def test_a_model_that_cannot_keep_up_is_announced(tmp_path, monkeypatch):
    monkeypatch.setattr("spectide.stream.workers.crew.SLOW", 1e12)
    with live(tmp_path, small_model(), WorkerPool(1)) as run:
        run.until(lambda: run.heard("cannot keep up"))
    assert run.remarks[0].level == "warning"
