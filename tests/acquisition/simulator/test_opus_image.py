import brukeropus
import numpy as np
import pandas as pd

import spectide
from spectide.acquisition.simulator.microscope import Microscope
from spectide.acquisition.simulator.phantom import Slide
from spectide.app.runs.pipeline import Hooks, Settings, watch_folder
from spectide.app.simulations.slide import set_up_microscope

SLIDE = Slide(3, 3, 2, 6)


def test_an_interrupted_image_is_taken_up_and_brukeropus_reads_it(tmp_path):
    path = next(Microscope(tmp_path, SLIDE, "bruker").scan(0))
    assert len(brukeropus.read_opus(path).a.y) == len(spectide.read(path)) == 6 * 18
    path.write_bytes(path.read_bytes() + b"half a row")
    assert len(list(Microscope(tmp_path, SLIDE, "bruker").scan(0))) == 6

    picture = np.block([[SLIDE.tile(x, y) for x in range(3)] for y in range(2)])
    values = picture.reshape(SLIDE.points, -1).T
    theirs, ours = brukeropus.read_opus(path).a, spectide.read(path)
    assert np.array_equal(theirs.y[:, ::-1], values)
    assert np.allclose(theirs.x[::-1], SLIDE.axis)
    assert np.array_equal(theirs.mxy, values.max(axis=1))
    assert (theirs.params.npx, theirs.params.npy) == (18, 12)
    assert np.array_equal(ours.values, values)
    assert ours.grid == (12, 18)
    assert len(pd.read_csv(tmp_path / "measured.csv")) == 6


def test_watch_follows_an_image_as_it_grows(tmp_path):
    microscope = set_up_microscope(tmp_path / "sim", SLIDE, "bruker")
    scan, seen = microscope.scan(0), []
    path = next(scan)

    def committed(answers):
        seen.extend(len(result) for _, result in answers)
        list(scan)

    model, run = tmp_path / "sim/model.onnx", tmp_path / "run"
    settings, hooks = Settings(workers=1, headless=True), Hooks(committed=committed)
    outcome = watch_folder(path.parent, model, run, settings, hooks, finished=lambda: 216 in seen)
    assert (seen, outcome.exit_status) == ([108, 216], 0)
    expected = spectide.load_model(model).predict(spectide.read(path)).label
    assert spectide.open_run(run).results()["label"].tolist() == list(expected)
