"""A plate run that is given another model, or looked at afterwards."""

import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import spectide
from spectide.stream.applying import apply_model
from spectide.testing import BloodPlates, simulated_opus_lab
from tests.blood import blood_model

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def night(tmp_path_factory, cli):
    """Two plates, of which the second has a wrong control."""
    folder, plates = tmp_path_factory.mktemp("night"), BloodPlates(0, 2, 96, wrong_controls=(2,))
    with simulated_opus_lab(folder / "lab", plates, model=blood_model()) as lab:
        lab.written.result()
    options = ("-m", lab.model, "--plate-map", lab.plate_map, "--workers", 1)
    cli("classify", lab.spectra, "-o", folder / "run", *options, status=1)
    return folder / "run", lab


@pytest.fixture
def run(night, tmp_path):
    return shutil.copytree(night[0], tmp_path / "run")


def model_of_wells(night, names=None):
    """It labels each well, so that only a withheld plate's wells lack a label."""
    files = spectide.open_run(night[0]).wells().query("status == 'ok'")[["plate", "well", "path"]]
    wells = files.merge(pd.read_csv(night[1].truth)).query("plate == 'PLATE001'")
    read = [spectide.read(path) for path in wells["path"]]
    meta = {"label": wells["label"].replace(names or {}).tolist()}
    spectra = spectide.Spectra([each.values[0] for each in read], read[0].axis, meta)
    steps = [
        {"step": "cut", "ranges": [[900, 1800]]},
        {"step": "emsc"},
        {"step": "pca", "components": 40},
    ]
    return spectide.train(
        spectra, {"steps": steps, "classifier": "lda"}, group=None, validate=False
    )


def labelled_plates(run):
    return set(spectide.open_run(run).results().query("role == 'sample' and label != ''")["plate"])


def test_patients_are_called_again_and_a_failed_control_still_withholds(night, run):
    before, model = spectide.open_run(run).wells(), model_of_wells(night)
    apply_model(run, model, workers=1)
    assert labelled_plates(run) == {"PLATE001"}
    patients = spectide.open_run(run).patients()
    assert set(patients.query("status == 'called'")["model"]) == {model.digest}
    assert "waiting" not in set(patients["status"])

    apply_model(run, blood_model().digest)
    pd.testing.assert_frame_equal(spectide.open_run(run).wells(), before)


def test_a_withheld_plate_shows_no_label_that_a_kill_kept_from_its_tables(night, run):
    apply_model(run, model_of_wells(night), workers=1)
    with closing(sqlite3.connect(run / "journal.sqlite")) as journal, journal:
        journal.execute(
            "UPDATE entries SET change = change + 1000000 WHERE current AND source IN"
            " (SELECT source FROM plate_wells WHERE role = 'sample')"
        )
    assert labelled_plates(run) == {"PLATE001"}


def test_inspecting_names_the_plate_that_is_withheld(night, cli):
    assert "PLATE002: its control" in cli("inspect", night[0]).stdout


def test_a_model_that_cannot_judge_the_controls_is_refused(night, run):
    with pytest.raises(spectide.SpectideError, match="expected to be 'cancer'"):
        apply_model(run, model_of_wells(night, {"cancer": "tumour"}))
    assert set(spectide.open_run(run).results()["model"]) == {blood_model().digest}
