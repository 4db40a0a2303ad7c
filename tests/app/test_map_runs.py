import json
import shutil
import subprocess
import sys
import threading
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import tomli_w
from PIL import Image
from playwright.sync_api import expect

import spectide
from spectide.acquisition.mapping.plan import MapPlan
from spectide.acquisition.rig import load_rig
from spectide.acquisition.simulator.point_microscope import BACKGROUND
from spectide.acquisition.simulator.specimen import Specimen
from spectide.app.exports.exporting import export_run
from spectide.app.exports.png import legend_lines
from spectide.app.runs.map_run import dry_run, run_map
from spectide.app.runs.pipeline import Settings
from spectide.app.simulations.slide import slide_model
from spectide.spectra.block import file_block
from spectide.stream.applying import apply_model
from spectide.stream.journal.reader import JournalReader
from spectide.stream.maps import Map
from spectide.stream.sampling import readable
from spectide.testing import Fault, Faults, simulated_stage
from tests.app.test_viewer_page import sees

EXAMPLE = Path(__file__).parents[2] / "deploy/rigs/microscope.toml"


@pytest.fixture(scope="module")
def model():
    return slide_model(Specimen().slide)


@pytest.fixture(scope="module")
def adaptive(tmp_path_factory, model):
    """A finished run, and the folder of its simulation."""
    folder = tmp_path_factory.mktemp("adaptive")
    with simulated_stage(folder / "sim", 9, 13, adaptive=True, model=model) as sim:
        assert drive(sim, folder / "run") == 0
    return folder / "run", folder / "sim"


def drive(sim, run):
    return run_map(load_rig(sim.rig), run, Settings(workers=1, headless=True))


def change(rig, table, **settings):
    tables = tomllib.loads(rig.read_text("utf-8"))
    tables[table] |= settings
    rig.write_text(tomli_w.dumps(tables), "utf-8")


def labels_of(specimen, model):
    values = np.vstack([specimen.row(row) for row in range(specimen.rows)])
    return model.predict(spectide.Spectra(values, specimen.axis)).label.tolist()


def points(measured):
    return list(pd.read_csv(measured)[["row", "col"]].itertuples(index=False, name=None))


def test_a_map_is_the_right_way_up_despite_faults_and_a_kill_during_a_scan(tmp_path, model):
    script = [Fault("garbled", "opus", "MeasureSample", 1), Fault("silent", "stage", "!moa", 4)]
    faults, run = Faults(script), tmp_path / "run"
    with simulated_stage(tmp_path / "sim", 3, 5, step=80, model=model, faults=faults) as sim:
        change(sim.rig, "map", background_minutes=1e-9)
        opus, killed = sim.microscope.opus, threading.Event()
        spectrum_of = opus.spectrum_of

        def killing(measurement):
            if len(opus.measurements) == 7:
                process.kill()
                killed.set()
            return spectrum_of(measurement)

        opus.spectrum_of = killing
        command = ["-m", "spectide", "run", sim.rig, "-o", run, "--headless", "--workers", "1"]
        with subprocess.Popen([sys.executable, *command], stdin=subprocess.DEVNULL) as process:
            process.wait()
        assert killed.wait(60)
        assert drive(sim, run) == 0
    assert len(faults.struck) == 2
    assert points(sim.measured) == [(r, c) for r in range(3) for c in range(5)[:: (-1) ** r]]
    assert sim.microscope.stage.visited.count(BACKGROUND) == len(opus.backgrounds) >= 15
    assert set(opus.backgrounds) == {None}
    results = spectide.open_run(run).results()
    assert results["label"].tolist() == labels_of(sim.microscope.specimen, model)
    assert results["label"].nunique() > 2
    assert (results["y"] == 80000 - 80 * results["row"]).all()
    assert (results["x"] == 20000 + 80 * results["col"]).all()
    assert not results["inferred"].any()
    assert spectide.open_run(run).pictures[0].pixel_um == 80


def test_an_emergency_stop_calls_for_a_hand_and_the_adaptive_map_goes_on(
    tmp_path, model, adaptive, capsys
):
    with simulated_stage(tmp_path / "sim", 9, 13, adaptive=True, model=model) as sim:
        opus, stage = sim.microscope.opus, sim.microscope.stage
        spectrum_of = opus.spectrum_of

        def pressing(measurement):
            stage.emergency_stop = len(opus.measurements) == 20
            return spectrum_of(measurement)

        opus.spectrum_of = pressing
        assert drive(sim, tmp_path / "run") == 1
        assert "emergency stop" in capsys.readouterr().err
        stage.emergency_stop = False
        assert drive(sim, tmp_path / "run") == 0
        assert points(sim.measured) == points(adaptive[1] / "measured.csv")
        resumed, straight = (
            spectide.open_run(run).results()[["row", "col", "label", "status"]]
            for run in (tmp_path / "run", adaptive[0])
        )
        assert resumed.equals(straight)

        change(sim.rig, "map", adaptive=False)
        assert drive(sim, tmp_path / "run") == 0
    assert sorted(points(sim.measured)) == list(np.ndindex(9, 13))
    filled = spectide.open_run(tmp_path / "run").results()
    assert not filled["inferred"].any()
    assert filled["label"].tolist() == labels_of(sim.microscope.specimen, model)


def test_a_point_whose_file_goes_unread_holds_no_adaptive_map_for_good(
    tmp_path, model, monkeypatch, capsys
):
    def vanishing(path, source):
        block = file_block(path, source)
        if source == "r4 c4":
            path.unlink()
        return block

    monkeypatch.setattr("spectide.acquisition.mapping.runner.file_block", vanishing)
    monkeypatch.setattr("spectide.acquisition.desk.RESULT_PATIENCE_S", 3)
    with simulated_stage(tmp_path / "sim", 5, 5, adaptive=True, model=model) as sim:
        assert drive(sim, tmp_path / "run") == 1
    said = capsys.readouterr()
    assert "The map goes on" in said.out + said.err
    status = spectide.open_run(tmp_path / "run").results().set_index(["row", "col"])["status"]
    assert len(status) == 25
    assert status.index[status.isin(["failed", "missing"])].tolist() == [(4, 4)]


def test_inferred_pixels_are_marked_in_every_export(adaptive, tmp_path):
    run, measured = spectide.open_run(adaptive[0]), points(adaptive[1] / "measured.csv")
    results = run.results(probabilities=True)
    inferred = np.array([point not in measured for point in np.ndindex(9, 13)])
    assert 0 < inferred.sum() < len(inferred)
    assert (results["inferred"] == inferred).all()
    assert ((results["status"] == "inferred") == inferred).all()
    assert results[inferred].filter(regex="confidence|^p_|time").isna().all(axis=None)
    assert {k: n for k, n in run.counts().items() if n} == dict(results["status"].value_counts())

    for name in ("m.csv", "m.parquet", "m.tif", "m.hdr", "m.geojson", "m.html"):
        export_run(run.folder, tmp_path / name)
    export_run(run.folder, tmp_path / "m.png", bare=True)
    assert (pd.read_csv(tmp_path / "m.csv")["inferred"] == inferred).all()
    assert (pd.read_parquet(tmp_path / "m.parquet")["inferred"] == inferred).all()
    header = (tmp_path / "m.hdr").read_text("utf-8")
    key = np.array(header.split("class names = {")[1].split("}")[0].split(", "))
    numbers = np.fromfile(tmp_path / "m.img", np.uint8)
    assert (tifffile.imread(tmp_path / "m.tif").ravel() == numbers).all()
    assert (np.char.endswith(key[numbers], "(inferred)") == inferred).all()
    assert all(map(str.startswith, key[numbers], results["label"]))
    features = json.loads((tmp_path / "m.geojson").read_text("utf-8"))["features"]
    assert {each["properties"]["classification"]["name"] for each in features} == set(key[numbers])
    with Image.open(tmp_path / "m.png") as image:
        colours = [tuple(colour) for colour in np.reshape(image, (-1, 4))]
    assert len(set(colours)) == len(set(zip(colours, inferred, strict=True)))
    assert "inferred (darker)" in (tmp_path / "m.html").read_text("utf-8")
    with JournalReader(run.folder) as reader:
        assert legend_lines(Map(reader, run.pictures[0]))[-1][3] == f"{inferred.mean():.1%}"
        assert len(readable(reader.entries())) == len(measured)


def test_the_viewer_marks_inferred_pixels(adaptive, tmp_path, visit):
    export_run(adaptive[0], tmp_path / "m.png", bare=True)
    page = visit(adaptive[0])
    with Image.open(tmp_path / "m.png") as image:
        assert sees(page, np.array(image)[..., :3])
    expect(page.locator("#statuses")).to_contain_text("inferred")
    expect(page.locator("#spectra")).to_have_text(str(len(points(adaptive[1] / "measured.csv"))))


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        ("map", {"background": [18000, 46000]}, r"background: y = 46000 µm is outside"),
        ("stage", {"x_limits": [0, 21000]}, r"bottom_right: x = 21500 µm is outside"),
        ("map", {"stepp": 5}, "Did you mean step"),
        ("map", {"step": 0.1}, "longer step"),
        ("map", {"top_left": [float("inf"), 0]}, "top_left"),
    ],
)
def test_a_bad_rig_is_refused(tmp_path, table, settings, message):
    rig = Path(shutil.copy(EXAMPLE, tmp_path))
    change(rig, table, **settings)
    with pytest.raises(spectide.SpectideError, match=message):
        MapPlan.of(load_rig(rig))


def test_a_dry_run_shows_the_plan_and_refuses_another_grid(tmp_path, model, adaptive, capsys):
    rig = load_rig(Path(shutil.copy(EXAMPLE, tmp_path)))
    model.save(rig.model)
    dry_run(rig, tmp_path / "run")
    assert "151 × 101 points from 20000, 41000 to 21500, 40000" in capsys.readouterr().out
    assert not (tmp_path / "run").exists()
    with pytest.raises(spectide.SpectideError, match="holds 13 × 9 points"):
        dry_run(rig, adaptive[0])


def test_inferred_pixels_follow_another_model(adaptive, tmp_path):
    run, slide = Path(shutil.copytree(adaptive[0], tmp_path / "run")), Specimen().slide
    spectra = slide.training_spectra(patients=3)
    spectra.meta["label"] = spectra.meta["label"].str.upper()
    recipe = {"steps": [{"step": "pca", "components": 12}], "classifier": {"name": "lda"}}
    other = spectide.train(spectra, recipe, label="label", group="patient", validate=False)
    before = spectide.open_run(run).results()
    apply_model(run, other, workers=1)
    after = spectide.open_run(run).results()
    assert set(after["model"]) == {other.digest}
    assert after["inferred"].equals(before["inferred"])
    assert after.groupby("file")["label"].nunique().max() == 1
    assert after["label"].str.isupper().any()
