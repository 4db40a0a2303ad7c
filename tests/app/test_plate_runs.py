import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spectide
from benchmarks.soak import soak
from spectide.acquisition.rig import load_rig
from spectide.acquisition.simulator.faults import Fault, Faults
from spectide.acquisition.simulator.opus_file import opus_file
from spectide.acquisition.simulator.spotted import BloodPlates
from spectide.app.monitoring.alarms import Watchdog
from spectide.app.runs.instrument_lock import Instruments
from spectide.app.runs.oversight import Oversight
from spectide.app.simulations.plates import simulated_opus_lab, simulated_plates
from spectide.spectra.block import Remark
from tests.blood import blood_model

pytestmark = pytest.mark.long

ALONE = {"stdin": subprocess.DEVNULL, "timeout": 120}


@pytest.fixture
def inbox():
    messages = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"json://127.0.0.1:{server.server_port}", messages
        server.shutdown()


def test_a_night_with_a_missed_grip_and_a_failed_control(tmp_path, cli, inbox):
    plates = BloodPlates(0, 2, 96, wrong_controls=(2,))
    faults, run = Faults([Fault("missed_grip", "arm")]), tmp_path / "run"
    with simulated_plates(tmp_path / "rig", plates, model=blood_model(), faults=faults) as sim:
        sim.plate_map.write_text(sim.plate_map.read_text().replace("P0002", "=<b>x</b>"))
        sim.rig.write_text(f'{sim.rig.read_text()}\n[alarms]\nnotify = ["{inbox[0]}"]\n')
        command = ("run", sim.rig, "-o", run, "--headless", "--workers", 1)
        assert "Stack exactly 2 plates" in cli(*command, "--dry-run").stdout
        with Instruments(load_rig(sim.rig)).held():
            assert "Another Spectide is driving" in cli(*command, status=2, **ALONE).stderr
        assert not any([run.exists(), sim.cell.arm.commands, sim.cell.opus.commands])
        assert "--answer 1:empty" in cli(*command, status=1, **ALONE).stderr
        cli(*command, "--answer", "1:empty", status=1, **ALONE)
    subjects = [message["title"].split(": ")[1] for message in inbox[1]]
    assert subjects == ["the run needs a hand", "calls withheld", "finished"]

    truth = pd.read_csv(sim.truth).merge(spectide.open_run(run).results(), on=["plate", "well"])
    samples = truth[truth["role_x"] == "sample"]
    labelled = samples[samples["label_y"] != ""]
    assert set(labelled["plate"]) == {"PLATE001"}
    assert (labelled["label_x"] == labelled["label_y"]).mean() > 0.8
    cli("export", run, "-o", tmp_path / "lims.csv")
    patients = pd.read_csv(tmp_path / "lims-patients.csv", index_col="patient")
    assert patients.loc["'=<b>x</b>", "status"] == "called"
    assert ((patients["status"] == "withheld") == patients["plates"].str.contains("002")).all()
    cli("export", run, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "plate PLATE002 are withheld" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page


def test_a_finished_run_keeps_its_viewer_and_lets_go_of_the_rig(tmp_path):
    with simulated_plates(tmp_path / "rig", 1, wells=24, model=blood_model()) as sim:
        options = ["-o", tmp_path / "run", "--workers", "1", "--no-browser"]
        command = [sys.executable, "-m", "spectide", "run", sim.rig, *options]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            try:
                assert any("The viewer stays open" in line for line in process.stdout)
                with Instruments(load_rig(sim.rig)).held():
                    assert process.poll() is None
            finally:
                process.kill()


def test_a_call_follows_its_wells_revisions_and_controls(tmp_path, cli):
    plates, run = BloodPlates(0, 1, 96, spoilt=0), tmp_path / "run"
    with simulated_opus_lab(tmp_path / "lab", plates, model=blood_model()) as lab:
        lab.written.result()
    first = ("-m", lab.model, "--plate-map", lab.plate_map, "--headless", "--idle-exit", 0)
    cli("watch", lab.spectra, "-o", run, *first, "--workers", 1, status=0)
    before, wells = spectide.open_run(run).patients(), spectide.open_run(run).wells()
    assert (before["status"] == "called").sum() >= 4

    def measure_again(name, like):
        old, new = (wells[wells["patient"] == patient] for patient in (name, like))
        for well, path, other in zip(old["well"], old["path"], new["path"], strict=False):
            spectrum = spectide.read(other)
            sample = spectide.read(path).meta["sample"][0]
            content = opus_file(spectrum.axis, spectrum.values[0], sample, well=well)
            Path(path).with_suffix(".1").write_bytes(content)

    cancer, healthy = (
        before.query(f"call == '{c}'")["patient"].iloc[0] for c in ("cancer", "healthy")
    )
    measure_again(cancer, like=healthy)
    cli("classify", lab.spectra, "-o", run, "--workers", 1)
    assert spectide.open_run(run).patients().set_index("patient")["call"][cancer] == "healthy"
    measure_again("cancer pool", like="healthy pool")
    cli("classify", lab.spectra, "-o", run, "--workers", 1, status=1)
    assert set(spectide.open_run(run).patients()["status"]) == {"withheld"}


def test_real_hts_xt_files_land_in_their_wells_once(tmp_path, cli, samples):
    folder = tmp_path / "2023_3_16"
    folder.mkdir()
    names = {"617262_1TP_C-1_A5.0": "A05", "test_spectra.0": "B05", "issue81_A1.1.0": "D09"}
    for name in names:
        shutil.copy(samples / "files" / "opus" / name, folder)
    shutil.copy(folder / "617262_1TP_C-1_A5.0", folder / "617262_1TP_C-1_A5.1")
    values = np.random.default_rng(0).normal(size=(40, 50))
    training = spectide.Spectra(values, np.linspace(900, 1800, 50), {"label": ["a", "b"] * 20})
    recipe = {"steps": [], "classifier": "lda"}
    model = spectide.train(training, recipe, label="label", group=None, validate=False)
    model.save(tmp_path / "m.onnx")
    options = ("-m", tmp_path / "m.onnx", "--headless", "--idle-exit", 0, "--workers", 1)
    cli("watch", folder, "-o", tmp_path / "run", *options, status=1)  # B05 is reflectance
    results = spectide.open_run(tmp_path / "run").results()
    assert list(results["well"]) == list(names.values())
    assert list(results["source"]) == ["617262_1TP_C-1_A5.1", *list(names)[1:]]
    assert set(results["plate"]) == {"2023_3_16"}
    assert "stale background (70 days old)" in set(results["flag"])


def test_quick_soak(tmp_path):
    tally = soak(tmp_path, plates=2, wells=24, kills=3, rate=0.005, seed=1, model=blood_model())
    assert tally.problems == []
    assert tally.kills >= 2
    assert tally.faults


@pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # Apprise imports it
def test_a_full_disk_raises_an_alarm_however_many_files_were_bad(tmp_path, inbox):
    with Oversight(tmp_path, [inbox[0]]) as oversight:
        for number in range(9):
            oversight.remark(Remark(f"bad file {number}", "error"))
        oversight.remark(Remark("the disk is full", "error", halts=True))
    assert [message["message"] for message in inbox[1]][4:] == ["bad file 4", "the disk is full"]


def test_the_watchdog_barks_for_each_silence():
    barks = threading.Semaphore(0)
    watchdog = Watchdog(0.001, barks.release)
    assert barks.acquire(timeout=30)
    watchdog.feed()
    assert barks.acquire(timeout=30)
    watchdog.close()
    assert not barks.acquire(blocking=False)
