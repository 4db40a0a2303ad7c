"""What a newcomer types first."""

import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from spectide.app.cli import COMMANDS
from spectide.testing import simulated_stage
from tests.docs.terminal import fetch, spectide


def test_the_version_is_that_of_the_package():
    assert spectide("--version") == f"Spectide {version('spectide')}\n"


def test_the_list_of_commands_cuts_no_summary_short(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    listed = spectide("-h").partition("Commands:")[2]
    assert re.findall(r"^  (\w+)", listed, re.MULTILINE) == list(COMMANDS)
    assert "..." not in listed


@pytest.mark.parametrize("command", ["classify", "watch", "run", "cluster"])
def test_a_table_is_no_name_for_a_run_folder(command, tmp_path):
    said = spectide(command, tmp_path, "-o", tmp_path / "answers.csv", status=2)
    assert "spectide export" in said
    assert not list(tmp_path.iterdir())


def test_a_finished_rig_leaves_its_viewer_open_and_the_instrument_free(tmp_path):
    with simulated_stage(tmp_path / "rig", 2, 2) as sim:
        arguments = ["run", sim.rig, "--workers", "1", "-o"]
        command = [sys.executable, "-m", "spectide", *arguments, tmp_path / "first", "--no-browser"]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as first:
            try:
                url = next(line for line in first.stdout if line.startswith("Viewer")).split()[-1]
                assert any("stays open" in line for line in first.stdout)
                assert "4 spectra" in spectide(*arguments, tmp_path / "second", "--headless")
                assert '"first"' in fetch(f"{url}state")
            finally:
                first.terminate()
