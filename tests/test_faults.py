"""The quick version of `python -m benchmarks.faults`, and that its checks can fail."""

import sqlite3
import sys
from contextlib import closing

import pytest

if sys.platform != "linux":
    pytest.skip("the harness uses Linux's sessions and limits", allow_module_level=True)

from benchmarks.faults_plates import PlateTrial, called_plates
from benchmarks.faults_processes import BrokenPromiseError
from benchmarks.faults_slides import RemoteTrial, SlideTrial, measured_slide

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return measured_slide(tmp_path_factory.mktemp("faults") / "slide", 8, 7)


def endure(trial, *faults):
    with trial.stack:
        trial.endure(faults)
    assert sorted(+trial.survived) == sorted(faults)


def test_a_slide_survives_and_its_checks_can_fail(tmp_path, slide):
    trial = SlideTrial(tmp_path, 0, False, slide)
    endure(trial, "fill_disk", "take_folder_away", "kill_coordinator", "crashing_block")
    events = (trial.run / "logs/spectide.log").read_text("utf-8")
    assert "is full" in events
    assert "has room again" in events

    tiles = set(slide.results["source"])
    trial.check(tiles)
    next((tmp_path / "tiles").iterdir()).touch()
    with pytest.raises(BrokenPromiseError, match="raw files"):
        trial.check(tiles)
    with closing(sqlite3.connect(trial.run / "journal.sqlite")) as journal, journal:
        journal.execute("UPDATE arrays SET confidence = zeroblob(length(confidence))")
    with pytest.raises(BrokenPromiseError, match="undisturbed"):
        trial.check(tiles)


def test_a_remote_worker_survives_its_link(tmp_path, slide):
    endure(RemoteTrial(tmp_path, 0, False, slide), "cut_link", "delay_link", "freeze_worker")


def test_plates_survive(tmp_path):
    trial = PlateTrial(tmp_path, 0, False, called_plates(tmp_path / "plates", 2))
    endure(trial, "fill_disk", "second_on_same_instrument", "ctrl_c")
