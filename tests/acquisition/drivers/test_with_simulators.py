import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from brukeropus import read_opus

from spectide.acquisition.drivers.errors import NoPlateError, NothingMovedError, OutcomeUnknownError
from spectide.acquisition.drivers.protocols import Spot
from spectide.acquisition.drivers.registry import make_reader, make_tray
from spectide.acquisition.simulator.deck import CollisionError
from spectide.acquisition.simulator.faults import Fault, Faults
from tests.acquisition.drivers.rigs import AXIS, HAS_TERMINALS, PLATES, rig, signature, spectrum_of

TOP, TRAY = Spot("input", 2), Spot("tray")


def show_and_read(r):
    with r.arm.showing("scanner"):
        return r.scanner.read()


def struck(r):
    return [fault.kind for fault in r.cell.faults.struck]


@pytest.mark.parametrize(("arm", "terminals"), [("platecrane", HAS_TERMINALS), ("pf400", False)])
def test_a_stack_goes_through_the_reader(tmp_path, arm, terminals):
    with rig(tmp_path, arm=arm, terminals=terminals, wells=384) as r:
        assert not r.arm.status().ready
        r.arm.prepare()
        assert all(device.status().ready for device in (r.reader, r.tray, r.arm, r.scanner))
        r.tray.eject()
        for number, plate in enumerate(PLATES):
            r.arm.pick(Spot("input", 2 - number))
            assert show_and_read(r) == plate
            r.arm.place(TRAY)
            r.tray.load()
            for well in ("B07", "P24"):
                r.tray.move_to(well)
                r.reader.measure_background()
                saved = read_opus(r.reader.measure(f"{plate}_{well}")).a
                np.testing.assert_allclose(saved.x, AXIS[::-1])
                np.testing.assert_allclose(saved.y, signature(plate, well)[::-1], rtol=1e-6)
            r.tray.eject()
            r.arm.pick(TRAY)
            r.arm.place(Spot("output", number))
        assert r.deck.stacks == {"input": [], "tray": [], "output": PLATES}
        assert r.cell.opus.backgrounds[-1] == ("P-3", "P24")
        assert not r.cell.opus.loaded


@pytest.mark.parametrize("terminals", sorted({False, HAS_TERMINALS}))
@pytest.mark.parametrize("kind", ["lost", "late", "garbled"])
def test_a_measurement_without_a_reply_is_found_and_not_repeated(tmp_path, kind, terminals):
    with rig(tmp_path, Fault(kind, "opus", "NAM='a'"), terminals=terminals) as r:
        assert [r.reader.measure(name).name for name in "ab"] == ["a.0", "b.0"]
        assert [m.path.name for m in r.cell.opus.measurements] == ["a.0", "b.0"]
        assert struck(r) == [kind]
        assert (r.reader.find("a"), r.reader.find("c")) == (tmp_path.resolve() / "a.0", None)
        with pytest.raises(NothingMovedError, match="exists already"):
            r.reader.measure("a")


def test_a_silent_instrument_leaves_the_outcome_unknown(tmp_path):
    with rig(tmp_path, Fault("silent", "opus", "NAM='a'")) as r:
        with pytest.raises(OutcomeUnknownError, match="no whole file"):
            r.reader.measure("a")
        assert sum("NAM='a'" in command for command in r.cell.opus.commands) == 1


@pytest.mark.skipif(not HAS_TERMINALS, reason="needs a pseudo-terminal")
def test_a_late_ok_on_the_pipe_does_not_pass_for_the_next_commands(tmp_path):
    with rig(tmp_path, Fault("late", "opus", "DIAG_STATUS"), terminals=True) as r:
        assert r.reader.status().ready
        r.cell.opus.diagnosis = 2
        assert not r.reader.status().ready
        assert struck(r) == ["late"]


def test_after_a_restart_the_tray_waits_for_the_scan_that_was_left_running(tmp_path):
    scanning = threading.Event()

    def slowly(measurement):
        polls = len(r.cell.opus.commands)
        scanning.set()
        while r.cell.opus.commands[polls:].count("FIND_FUNCTION MeasureSample") < 2:
            assert not r.cell.opus.clock.stopped.wait(0.01)
        return spectrum_of(measurement)

    with ThreadPoolExecutor() as pool, rig(tmp_path, spectra=slowly) as r:
        scan = pool.submit(r.reader.measure, "a")
        scanning.wait()
        make_tray(r.cell.tables["tray"], make_reader(r.cell.tables["reader"])).load()
        assert len(r.cell.opus.measurements) == 1
        scan.result()


def test_a_tray_move_without_a_reply_is_not_repeated(tmp_path):
    with rig(tmp_path, Fault("lost", "opus", "Stage Control")) as r:
        with pytest.raises(OutcomeUnknownError, match="tray may not be"):
            r.tray.load()
        assert sum("Stage Control" in command for command in r.cell.opus.commands) == 1


@pytest.mark.parametrize("kind", ["late", "garbled", "silent"])
@pytest.mark.parametrize(("arm", "move"), [("platecrane", "MOVE"), ("pf400", "movej")])
def test_a_move_is_repeated_only_if_the_arm_never_set_out(tmp_path, arm, move, kind):
    with rig(tmp_path, Fault(kind, "arm", move, skip=2), arm=arm, terminals=HAS_TERMINALS) as r:
        r.arm.prepare()
        r.arm.pick(TOP)
        assert (r.deck.held, struck(r)) == ("007", [kind])
        assert sum(move in command for command in r.cell.arm.commands) == 5 + (kind == "silent")


@pytest.mark.parametrize(("arm", "grip"), [("platecrane", "CLOSE"), ("pf400", "GraspPlate")])
def test_a_grip_without_a_reply_calls_for_an_operator(tmp_path, arm, grip):
    with rig(tmp_path, Fault("lost", "arm", grip), arm=arm, terminals=HAS_TERMINALS) as r:
        r.arm.prepare()
        with pytest.raises(OutcomeUnknownError, match="pick from input level 2"):
            r.arm.pick(TOP)
        assert r.cell.arm.commands[-1].startswith(grip)
        with pytest.raises(NothingMovedError, match="operator"):
            r.arm.prepare(holding=True)
        r.deck.move_arm(r.cell.tables["loader"]["stations"]["input"]["path"][-1])  # jogged clear
        r.arm.prepare(holding=True, cleared=True)
        r.arm.place(Spot("output"))
        assert r.deck.stacks["output"] == ["007"]


def test_a_late_success_does_not_hide_the_platecranes_next_fault(tmp_path):
    late = Fault("late", "arm", "LOADPOINT", skip=2, times=2)
    with rig(tmp_path, late, terminals=HAS_TERMINALS) as r:
        r.arm.prepare()
        with pytest.raises(OutcomeUnknownError, match="1400"):
            r.arm.pick(Spot("input", 0))
        assert r.deck.collisions.pop() == "The arm hit plate 007 at input."
        assert struck(r) == ["late", "late"]


def test_the_pf400_feels_a_missed_grip_and_may_try_again(tmp_path):
    with rig(tmp_path, Fault("missed_grip", "arm"), arm="pf400") as r:
        r.arm.prepare()
        with pytest.raises(NoPlateError):
            r.arm.pick(TOP)
        r.arm.pick(TOP)
        with pytest.raises(NothingMovedError, match="holds a plate"):
            r.arm.pick(Spot("input", 1))
        assert r.deck.held == "007"


def test_the_platecranes_missed_grip_shows_at_the_barcode_reader(tmp_path):
    with rig(tmp_path, Fault("missed_grip", "arm"), terminals=HAS_TERMINALS, timeout=0.3) as r:
        r.arm.prepare()
        r.arm.pick(TOP)
        assert (show_and_read(r), r.deck.held) == (None, None)


def test_a_late_barcode_is_never_given_to_the_next_plate(tmp_path):
    script = Fault("unread", "barcode", times=3), Fault("late", "barcode", "LON", skip=3)
    with rig(tmp_path, *script, arm="pf400", terminals=HAS_TERMINALS) as r:
        r.arm.prepare()
        r.arm.pick(TOP)
        assert show_and_read(r) is None
        r.arm.place(Spot("output"))
        r.arm.pick(Spot("input", 1))
        assert show_and_read(r) == "P-2"
        assert struck(r) == ["unread"] * 3 + ["late"]


def test_status_changes_nothing(tmp_path):
    with rig(tmp_path, arm="pf400", terminals=HAS_TERMINALS) as r:
        for device in (r.reader, r.tray, r.arm, r.scanner):
            device.status()
        heard = r.cell.opus.commands + r.cell.arm.commands + r.cell.barcode.commands
    assert {command.split()[0] for command in heard} <= {
        *("COMMAND_SAY", "DIAG_STATUS", "mode", "pd", "RMOTOR")
    }


def test_a_collision_fails_the_block_that_caused_it(tmp_path):
    def place_on_a_tray_that_is_inside():
        with rig(tmp_path, arm="pf400") as r:
            r.arm.prepare()
            r.arm.pick(TOP)
            with pytest.raises(OutcomeUnknownError, match="-3100"):
                r.arm.place(TRAY)

    with pytest.raises(CollisionError, match="inside the instrument"):
        place_on_a_tray_that_is_inside()


@pytest.mark.parametrize("seed", range(3))
def test_under_random_faults_the_arm_is_right_or_says_that_it_does_not_know(tmp_path, seed):
    def shuttle():
        faults = Faults(rates={"garbled": 0.03, "missed_grip": 0.2}, seed=seed)
        with rig(tmp_path, faults=faults, arm="pf400") as r:
            r.arm.prepare()
            here, there = TOP, Spot("output")
            for _ in range(6):
                try:
                    r.arm.pick(here)
                    assert r.deck.held == "007"
                    r.arm.place(there)
                except NoPlateError:
                    there, here = here, there
                except OutcomeUnknownError:
                    assert faults.struck[-1].command.startswith(("Grasp", "Release"))
                    break
                assert r.deck.stacks[there.station][-1] == "007"
                here, there = there, here
        return faults.struck

    suffered = shuttle()
    assert suffered
    assert suffered == shuttle()
