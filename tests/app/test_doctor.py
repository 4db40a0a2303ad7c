"""`spectide doctor`, against the simulated rigs."""

import shutil
from importlib import metadata

import pytest

from spectide.acquisition.rig import load_rig
from spectide.app.doctor import computer, examining
from spectide.app.doctor.findings import Finding
from spectide.app.runs.instrument_lock import Instruments
from spectide.app.simulations.stage import simulated_stage
from spectide.testing import Faults, simulated_plates
from tests.stored.samples import unpack

QUERIES = {"DIAG_STATUS", "STATUS", "GETPOS", "mode 0", "pd 2800", "wherej", "RMOTOR"}
QUERIES |= {"?version", "?statusaxis"}


class Heard(Faults):
    """Every command that reaches a simulated device is drawn for."""

    def __init__(self):
        super().__init__()
        self.commands = set()

    def draw(self, device, command, *kinds):
        self.commands.add(command.strip())


@pytest.fixture
def stored(tmp_path):
    unpack(tmp_path / "stored")
    return tmp_path / "stored"


@pytest.fixture
def examine(monkeypatch, capsys, tmp_path):
    """On a computer without faults, whatever this one is like."""
    monkeypatch.setattr(examining, "check_install", tuple)
    monkeypatch.setattr(computer, "LEAST_DISK", 0)

    def run(rig=None, model=None, rate=None):
        return examining.examine(rig, tmp_path / "run", model, rate), capsys.readouterr().out

    return run


@pytest.mark.parametrize("arm", ["platecrane", "pf400"])
def test_a_plate_rig_is_only_asked(arm, examine, stored, tmp_path):
    heard, model = Heard(), stored / "patients.onnx"
    with simulated_plates(tmp_path / "rig", 1, wells=24, model=model, arm=arm, faults=heard) as sim:
        deck = sim.cell.deck
        before = repr((deck.arm, deck.tray, deck.closed, deck.stacks))
        status, said = examine(sim.rig)
        assert (status, said.count("FAULT")) == (1, 1), said
        assert "is not homed" in said
        assert repr((deck.arm, deck.tray, deck.closed, deck.stacks)) == before

        deck.arm, sim.cell.arm.homed = tuple(sim.cell.tables["loader"]["safe"]), True
        status, said = examine(sim.rig)
        assert status == 0, said
        assert all(f"{part}: " in said for part in ("Reader", "Tray", "Loader", "Barcode", "Pace"))
        assert set() < heard.commands <= QUERIES
        assert not list(sim.spectra.iterdir())

        heard.commands.clear()
        with Instruments(load_rig(sim.rig)).held():
            status, said = examine(sim.rig)
        assert (status, heard.commands) == (1, set())
        assert "Another Spectide" in said


def test_a_stage_is_only_asked_and_a_garbling_one_gets_a_remedy(examine, stored, tmp_path):
    heard, model = Heard(), stored / "linear.onnx"
    with simulated_stage(tmp_path / "rig", 4, 4, model=model, faults=heard, timeout=1) as sim:
        status, said = examine(sim.rig)
        assert status == 0, said
        assert "?version" in heard.commands <= QUERIES
        heard.draw = lambda device, command, *kinds: (
            "garbled" if device == "stage" and "garbled" in kinds else None
        )
        status, said = examine(sim.rig)
    assert status == 1
    assert "Remedy: Check its power" in said


def test_a_model_is_held_against_the_instruments_rate(examine, stored):
    assert examine(model=stored / "linear.onnx", rate=1)[0] == 0
    status, said = examine(model=stored / "linear.onnx", rate=1e12)
    assert status == 1
    assert "Remedy: Add workers" in said


def test_a_full_disk_and_a_folder_that_cannot_be_made(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    assert "cannot be written" in next(computer.check_disk(tmp_path / "file" / "run")).text
    usage = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert next(computer.check_disk(tmp_path / "new" / "run")).remedy.startswith("Free 2 GB")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_broken_installation_is_named(monkeypatch):
    wanted = ["numpy>=999", "spectide-absent", 'other; extra == "dev"']
    monkeypatch.setattr(metadata, "requires", lambda name: wanted)
    monkeypatch.setattr(computer, "COMPILED", ("spectide_absent",))
    found = [each for each in computer.check_install() if each.subject in ("Libraries", "Workers")]
    assert found[1] == Finding("Libraries", "spectide-absent is not installed", computer.REINSTALL)
    assert "needs >=999" in found[0].text
    assert "No module named 'spectide_absent'" in found[2].text


def test_the_command_checks_the_install_and_refuses_an_absent_rig(cli, tmp_path):
    done = cli("doctor", tmp_path / "absent.toml", status=2)
    assert "ok          Workers" in done.stdout
    assert "absent.toml" in done.stderr
