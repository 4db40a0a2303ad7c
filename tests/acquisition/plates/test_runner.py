"""The runner with the production drivers and the wire simulators, without the pipeline."""

import threading
import time
from collections import Counter
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import tomli_w

from benchmarks.soak import look
from spectide import SpectideError, Spectra, read
from spectide.acquisition.action_log import ActionLog, logged
from spectide.acquisition.desk import Desk
from spectide.acquisition.plates.clean import CleanPlates
from spectide.acquisition.plates.devices import Devices
from spectide.acquisition.plates.plan import Plan
from spectide.acquisition.plates.runner import PlateRunner
from spectide.acquisition.rig import load_rig
from spectide.acquisition.simulator.faults import Fault, Faults
from spectide.acquisition.simulator.workcell import simulated_workcell
from spectide.spectra.block import Block, Receipt, Remark, Standing
from tests.acquisition.drivers.rigs import AXIS, signature, spectrum_of

WELLS = ["A02", "A03", "A04"]
ONCE_EACH = Counter(("007", well) for well in WELLS)


@pytest.fixture(autouse=True)
def _no_wait_on_closing(monkeypatch):
    """pyserial sleeps after closing a socket."""
    monkeypatch.setattr("serial.urlhandler.protocol_socket.time", SimpleNamespace(sleep=float))


@contextmanager
def rig(folder, *script, stack=("007",), spectra=spectrum_of, arm="platecrane", **plates):
    rows = [f"{p},{w},x{w}\n" for p in ("007", "P-2")[: len(stack)] for w in ["A01", *WELLS]]
    (folder / "map.csv").write_text("plate,well,patient\n" + "".join(rows).replace("xA01", "blank"))
    options = {"wells": 24, "arm": arm, "faults": Faults(script), "timeout": 0.5 if script else 10}
    with simulated_workcell(folder / "spectra", stack, spectra, **options) as cell:
        tables = {"model": "unused", "plates": {"map": "map.csv", **plates}, **cell.tables}
        tables["barcode"]["attempts"] = 2
        (folder / "rig.toml").write_text(tomli_w.dumps(tables))
        yield cell


def drive(
    folder,
    cell,
    run="run",
    failing=(),
    clean=False,
    on_runner=lambda runner, desk: None,
    unheard=(),
):
    """Plays the pipeline and the operator."""
    loaded, seen = (
        load_rig(folder / "rig.toml"),
        SimpleNamespace(blocks=[], asked=[], notes=[], warnings=[]),
    )
    (folder / run).mkdir(exist_ok=True)
    desk = Desk(threading.Event(), attended=True)
    progress = SimpleNamespace(set_state=lambda *_: None, distrust=lambda *a: seen.notes.append(a))
    with closing(Devices.of(loaded)) as devices:
        plan = Plan.of(loaded, devices)
        backgrounds = CleanPlates(loaded.clean_run, plan) if loaded.clean_run else None
        runner = PlateRunner(plan, devices, folder / run, desk, progress, backgrounds, clean)
        on_runner(runner, desk)
        try:
            for finding in runner.findings():
                if isinstance(finding, Block):
                    seen.blocks.append(finding)
                    if finding.meta["well"] not in unheard:
                        runner.hear(finding, finding.meta["well"] in failing)
                elif isinstance(finding, Receipt):
                    finding.done.set()
                elif isinstance(finding, Remark) and finding.level == "warning":
                    seen.warnings.append(finding.message)
                elif isinstance(finding, Standing) and (question := finding.question):
                    seen.asked.append(question.text)
                    desk.answer(question.key, look(cell, question.choices))
                elif isinstance(finding, Standing) and finding.paused:
                    seen.notes.append("paused")
                    desk.resume()
        finally:
            runner.close(30)
    return seen


def measured(cell):
    return Counter((m.plate, m.well) for m in cell.opus.measurements)


def test_pausing_at_every_step_gives_one_right_result_per_well(tmp_path):
    def pausing(runner, desk):
        runner.on_progress = desk.pause

    with rig(tmp_path) as cell:
        seen = drive(tmp_path, cell, on_runner=pausing)
    assert len(seen.notes) > 8
    assert measured(cell) == ONCE_EACH
    assert cell.opus.backgrounds == [("007", "A01")]
    for block, well in zip(seen.blocks, WELLS, strict=True):
        assert block.source == f"007/{well}"
        assert np.allclose(read(block.data.path).values[0], signature("007", well))


class KilledError(Exception):
    pass


@pytest.mark.parametrize(("arm", "kept"), [("platecrane", True), ("pf400", False)])
def test_a_kill_at_every_entry_of_the_log_loses_and_repeats_nothing(
    tmp_path, monkeypatch, arm, kept
):
    """Each start gets one entry further, and dies just before or after it is on the disk."""
    monkeypatch.setattr("spectide.acquisition.drivers.arm.STILL_FOR_S", 0)
    fatal = set()

    def dying(write):
        def method(log, *entry):
            moment = repr(entry[:1] if hasattr(entry[-1], "question") else entry[0].path is None)
            state = log.state()
            moment += repr(state and (state.at, state.leaving, state.reach, state.checked))
            is_new = moment not in fatal and entry[0] != "opened"
            fatal.add(moment)
            if kept or not is_new:
                write(log, *entry)
            if is_new:
                raise KilledError

        return method

    for name in ("record", "keep"):
        monkeypatch.setattr(ActionLog, name, dying(getattr(ActionLog, name)))
    with rig(tmp_path, arm=arm) as cell:
        for kills in range(200):  # noqa: B007
            try:
                drive(tmp_path, cell)
                break
            except KilledError:
                continue
    assert 20 < kills < 199
    assert measured(cell) == ONCE_EACH
    assert cell.deck.stacks == {"input": [], "tray": [], "output": ["007"]}


@pytest.mark.parametrize(
    ("arm", "fault", "questions"),
    [
        ("platecrane", Fault("lost", "opus", "Stage Control", skip=3), 0),
        ("platecrane", Fault("lost", "opus", "MeasureSample ("), 0),
        ("platecrane", Fault("silent", "opus", "MeasureSample ("), 0),
        ("platecrane", Fault("lost", "arm", "CLOSE"), 0),
        ("platecrane", Fault("lost", "arm", "OPEN", skip=1), 1),
        ("platecrane", Fault("missed_grip", "arm", skip=1), 1),
        ("pf400", Fault("missed_grip", "arm"), 0),
        ("pf400", Fault("lost", "arm", "ReleasePlate", skip=1), 0),
    ],
    ids=str,
)
def test_a_hand_is_called_for_only_where_no_query_settles_it(tmp_path, arm, fault, questions):
    with rig(tmp_path, fault, arm=arm) as cell:
        assert len(drive(tmp_path, cell).asked) == questions
    assert cell.faults.struck
    assert measured(cell) == ONCE_EACH
    assert cell.deck.stacks["output"] == ["007"]


@pytest.mark.parametrize("second", ["P-3", "007"])
def test_a_plate_with_an_unknown_or_repeated_barcode_is_set_aside(tmp_path, second):
    with rig(tmp_path, stack=("007", second)) as cell:
        seen = drive(tmp_path, cell)
    assert measured(cell) == ONCE_EACH
    assert cell.deck.stacks["output"] == ["007", second]
    assert [plate for plate, _ in seen.notes] == ["007"] * (second == "007")


def test_a_failed_well_is_measured_once_more_and_old_backgrounds_are_flagged(tmp_path):
    with rig(tmp_path, background_minutes=1e-9, stale_minutes=1e-9) as cell:
        seen = drive(tmp_path, cell, failing=["A03"])
    assert measured(cell) == ONCE_EACH + Counter([("007", "A03")])
    assert len(cell.opus.backgrounds) == 4
    assert all(block.meta["flag"].startswith("stale background") for block in seen.blocks)


def test_a_plate_awaits_its_verdicts_however_long_the_journal_is_held_up(tmp_path, monkeypatch):
    monkeypatch.setattr("spectide.acquisition.desk.RESULT_PATIENCE_S", 1)

    def held_up(runner, desk):
        hear = runner.hear

        def hear_late(block, failed):
            """Only once the runner has waited out its patience, and shows it by any finding."""
            if (block.meta["well"], block.meta["measurement"]) == ("A04", 1):
                desk.wait_until(desk.findings.qsize, 30)
            hear(block, failed)

        runner.hear = hear_late

    with rig(tmp_path) as cell:
        seen = drive(tmp_path, cell, failing=["A04"], on_runner=held_up)
    assert measured(cell) == ONCE_EACH + Counter([("007", "A04")])
    assert seen.warnings == []


def test_a_verdict_that_never_comes_holds_no_plate_for_good(tmp_path, monkeypatch):
    monkeypatch.setattr("spectide.acquisition.desk.RESULT_PATIENCE_S", 1)
    with rig(tmp_path) as cell:
        (warning,) = drive(tmp_path, cell, unheard=["A03"]).warnings
    assert "007/A03" in warning
    assert cell.deck.stacks["output"] == ["007"]


def test_clean_plates_that_were_measured_against_another_blank_are_refused(tmp_path):
    with rig(tmp_path) as cell:
        drive(tmp_path, cell, "clean", clean=True)
    with rig(tmp_path, clean_run="clean") as cell:
        (tmp_path / "map.csv").write_text("plate,well,patient\n007,B01,blank\n007,A02,x\n")
        with pytest.raises(SpectideError, match=r"plate 007 in A01, but the first blank .* is B01"):
            drive(tmp_path, cell)
    assert not cell.opus.measurements


def test_a_clean_run_takes_each_wells_own_substrate_away(tmp_path):
    def spotted(measurement):
        return Spectra(spectrum_of(measurement).values + np.sin(AXIS), AXIS)

    with rig(tmp_path) as cell:
        assert drive(tmp_path, cell, "clean", clean=True).blocks == []
    with rig(tmp_path, spectra=spotted, clean_run="clean") as cell:
        blocks = drive(tmp_path, cell).blocks
    assert len(blocks) == 3
    for block in blocks:
        assert np.allclose(read(block.data.path).values[0], np.sin(AXIS), atol=1e-5)


def test_a_scan_that_a_full_disk_held_up_gets_a_fresh_background(tmp_path, monkeypatch):
    clock, keep = SimpleNamespace(time=lambda: time.time() + waited), ActionLog.keep
    waited = 0

    def keep_slowly(log, scan):
        nonlocal waited
        waited = waited or 7200 * (scan.well == "A03")
        keep(log, scan)

    for module in ("plates.measuring", "scans"):
        monkeypatch.setattr(f"spectide.acquisition.{module}.time", clock)
    monkeypatch.setattr(ActionLog, "keep", keep_slowly)
    with rig(tmp_path) as cell:
        drive(tmp_path, cell)
    assert measured(cell) == ONCE_EACH
    before, held_up, _ = (scan for scan in logged(tmp_path / "run")[1] if scan.path)
    assert held_up.background > before.background + 7000
