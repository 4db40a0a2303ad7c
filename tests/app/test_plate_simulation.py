"""`simulate plates`, `spectide.testing`, and training on what they write."""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from brukeropus import read_opus

import spectide
from spectide import SpectideError
from spectide.acquisition.drivers.registry import make_reader
from spectide.acquisition.rig import load_rig
from spectide.acquisition.simulator.faults import rates_from
from spectide.app.training_data import TrainingReader
from spectide.models.patients.calls import call_patient
from spectide.spectra.plate_maps.plate_map import read_plate_map
from spectide.testing import (
    BloodPlates,
    Fault,
    Faults,
    recorded_plates,
    simulated_opus_lab,
    simulated_plates,
)
from tests.blood import blood_model

RECIPE = """
steps = [{ step = "bin", points = 8 }, "average", "join", { step = "pca", components = 4 }]
classifier = "lda"
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with simulated_opus_lab(folder, 3, wells=96, model=blood_model()) as written:
        written.written.result()
    return written


def test_spoilt_wells_lose_their_status_and_a_disturbed_one_recovers():
    plates, found = BloodPlates(plates=2, wells=96, spoilt=0.3), Counter()
    for entry in plates.truth.entries:
        first, again = (plates.spectrum(entry.plate, entry.well, n) for n in (0, 1))
        both = spectide.Spectra([first.values[0], again.values[0]], first.axis)
        found[entry.others["content"], *(blood_model().predict(both).status == "ok")] += 1
    assert found["sample", True, True] > 0.97 * sum(
        n for key, n in found.items() if "sample" in key
    )
    assert {key for key in found if "sample" not in key} == {
        *((content, False, False) for content in ("blank", "empty", "thin", "contaminated")),
        ("glitch", False, True),
    }


def test_controls_pass_unless_they_are_the_wrong_ones():
    plates = BloodPlates(plates=2, wells=96, wrong_controls=(2,))
    for plate, passes in zip(plates.truth.plates, (True, False), strict=True):
        for entries in plates.truth.controls(plate).values():
            wells = [plates.spectrum(plate, entry.well) for entry in entries]
            call = call_patient(blood_model(), wells, [entry.preparation for entry in entries])
            assert call.label
            assert (call.label == entries[0].expected) is passes


def test_a_seed_gives_the_same_wells():
    same, again, other = (BloodPlates(seed).spectrum("PLATE002", "C5").values for seed in (1, 1, 2))
    assert np.array_equal(same, again)
    assert not np.allclose(same, other, atol=0.005)


def test_opus_lab_writes_each_well_once(lab):
    truth = pd.read_csv(lab.truth)
    assert truth.groupby("patient").plate.nunique().filter(like="P0").max() == 2
    assert read_plate_map(lab.plate_map).patients().keys() == set(
        truth.patient[truth.role == "sample"]
    )
    lost = lab.spectra / "PLATE002" / "sample_D9.0"
    assert read_opus(lost).params.fe3 == "D9"
    assert pd.read_csv(lab.measured)[["plate", "well"]].equals(truth[["plate", "well"]])
    lost.unlink()
    with simulated_opus_lab(lab.spectra.parent, 3, wells=96, model=blood_model()) as again:
        assert again.written.result() == 1
    with (
        pytest.raises(SpectideError, match="another simulation"),
        simulated_opus_lab(lab.spectra.parent, 2, wells=96, model=blood_model()),
    ):
        pass


def test_recordings_are_replayed_through_the_driver_with_a_fault(lab, tmp_path):
    recorded = recorded_plates(lab.spectra, lab.plate_map)
    faults = Faults([Fault("garbled", "opus", "MeasureSample")])
    with simulated_plates(tmp_path, recorded, model=lab.model, faults=faults, arm="manual") as sim:
        rig, deck = load_rig(sim.rig), sim.cell.deck
        gate, out, first = (rig.tray[name] for name in ("gate", "ejected", "last_well"))
        for place in (out, gate, out, gate, first):
            deck.move_tray(tuple(place))
        with closing(make_reader(rig.reader)) as reader:
            found = spectide.read(reader.measure("well"))
    assert rig.loader == rig.barcode == {"driver": "manual"}
    assert len(faults.struck) == 1
    assert deck.stacks == {"input": ["PLATE003"], "tray": ["PLATE002"], "output": ["PLATE001"]}
    expected = spectide.read(lab.spectra / "PLATE002" / "sample_H12.0")
    np.testing.assert_allclose(found.values, expected.values, atol=1e-6)
    assert pd.read_csv(sim.measured)[["plate", "well"]].to_numpy().tolist() == [["PLATE002", "H12"]]


def test_the_command_listens_once_its_rig_is_there(lab, tmp_path):
    command = [
        sys.executable,
        "-m",
        "spectide",
        "simulate",
        "plates",
        "-o",
        tmp_path,
        "-m",
        lab.model,
    ]
    with subprocess.Popen([*command, "--speed", "0", "--plates", "2", "--wells", "24"]) as process:
        try:
            while not (tmp_path / "rig.toml").exists():
                assert process.poll() is None
                time.sleep(0.02)
            rig = load_rig(tmp_path / "rig.toml")
            with closing(make_reader(rig.reader)) as reader:
                assert reader.measure("nothing").exists()
        finally:
            process.terminate()
    assert spectide.load_model(rig.model).digest == blood_model().digest
    assert read_plate_map(rig.map, 24).plates == ["PLATE001", "PLATE002"]


def test_training_from_opus_folders_and_a_plate_map(lab, cli, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    options = [
        "--recipe",
        tmp_path / "recipe.toml",
        "--group",
        "patient",
        "-o",
        tmp_path / "m.onnx",
    ]
    printed = cli("train", lab.spectra, "--plate-map", lab.truth, *options).stdout
    assert "per patient" in printed
    assert "per spectrum" not in printed
    patients = pd.read_csv(lab.truth).query("role == 'sample'").groupby("label").patient.nunique()
    summary = json.loads((tmp_path / "m.json").read_text())
    assert summary["training"]["spectra"] == patients.tolist()


def test_a_past_run_gives_its_wells_but_not_its_calls(lab, cli, tmp_path):
    plate, truth = lab.spectra / "PLATE001", pd.read_csv(lab.truth).query("plate == 'PLATE001'")
    truth.drop(columns="label").assign(expected="").to_csv(tmp_path / "map.csv", index=False)
    options = ["-m", lab.model, "--plate-map", tmp_path / "map.csv", "--workers", 1]
    cli("classify", plate, *options, "-o", tmp_path / "run")
    reader = TrainingReader(plate_map=read_plate_map(lab.truth))
    found, expected = reader([tmp_path / "run"]), reader([plate])
    np.testing.assert_array_equal(found.values, expected.values)
    assert list(found.meta.label) == list(truth.label[truth.role == "sample"])
    with pytest.raises(SpectideError, match="--plate-map"):
        TrainingReader()([tmp_path / "run"])


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: BloodPlates(plates=0),
        lambda: BloodPlates(spoilt=float("nan")),
        lambda: BloodPlates(wrong_controls=(4,)),
        lambda: Faults(rates=rates_from(["lost"])),
        lambda: Faults(rates=rates_from(["fire=0.1"])),
    ],
)
def test_bad_settings_are_refused(attempt):
    with pytest.raises(SpectideError):
        attempt()
