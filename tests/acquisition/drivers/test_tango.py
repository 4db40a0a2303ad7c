from contextlib import closing, contextmanager

import pytest

from spectide import SpectideError
from spectide.acquisition.drivers.errors import NoReplyError, NothingMovedError, OutcomeUnknownError
from spectide.acquisition.drivers.registry import make_stage
from spectide.acquisition.simulator.faults import Fault, Faults
from spectide.acquisition.simulator.stage import TangoSimulator
from spectide.acquisition.simulator.wire import Clock
from tests.acquisition.drivers.rigs import literal, serial_port

TANGO = {"driver": "tango", "x_limits": [-10, 60000], "y_limits": [0, 60000], "settle": 0}
REPLIES = {
    b"?version": b"TANGO-DT-S, Version 1.60, Dec 19 2013 , 14:17:22\r",
    b"?dim": b"1 1 1\r",
    b"?err": b"0\r",
    b"?statusaxis": b"JJ--.-\r",
    b"?pos": b"-1.5 2000.3 0.0\r",
}


@contextmanager
def stage_on(converse, **settings):
    with (
        serial_port(converse) as port,
        closing(make_stage(TANGO | {"port": port} | settings)) as stage,
    ):
        yield stage


def replying(heard, changes=()):
    return literal(lambda line: (REPLIES | dict(changes)).get(line, b""), b"\r", heard)


def test_a_move_on_the_wire():
    heard = []
    with stage_on(replying(heard)) as stage:
        assert stage.status().ready
        assert heard == [b"?version", b"?statusaxis"]
        stage.move_to((-1.5, 2000.25))
    assert b"|".join(heard[2:]) == (
        b"!autostatus 0|!dim 1 1|!err|?dim|!moa -1.500 2000.250|?err|?statusaxis|?pos"
    )


@pytest.mark.parametrize(
    ("query", "reply", "message"),
    [
        (b"?err", b"27\r", "emergency stop"),
        (b"?statusaxis", b"@S--.-\r", "y axis is on a limit switch"),
        (b"?statusaxis", b"M@--.-\r", "told to stop"),
        (b"?pos", b"3 2000\r", "is at 3, 2000"),
    ],
)
def test_a_move_that_fails(query, reply, message):
    with (
        stage_on(replying([], {query: reply}), move_timeout=0.05) as stage,
        pytest.raises(OutcomeUnknownError, match=message),
    ):
        stage.move_to((-1.5, 2000.25))


def test_nothing_moves_beyond_the_limits_or_in_millimetres():
    heard = []
    with stage_on(replying(heard, {b"?dim": b"2 2 2\r"})) as stage:
        for target in [(-11, 5), (5, 60001), (float("nan"), 5)]:
            with pytest.raises(NothingMovedError, match="outside the stage's"):
                stage.move_to(target)
        assert heard == []
        with pytest.raises(NothingMovedError, match="micrometres"):
            stage.move_to((5, 5))
    assert not any(b"moa" in line for line in heard)
    with pytest.raises(SpectideError, match="lower limit first"):
        make_stage(TANGO | {"port": "COM3", "x_limits": [5, 1]})


def test_the_simulator_is_waited_for_and_set_up_again_after_a_power_cut():
    device = TangoSimulator(Faults(), Clock(10))
    with stage_on(device.converse) as stage:
        stage.move_to((49000, 50000))
        assert not device.moving
        device.switch_on()
        stage.move_to((49010, 50000))
        device.travel = (49000, 50000)
        with pytest.raises(OutcomeUnknownError, match="limit switch"):
            stage.move_to((100, 50000))
        assert not stage.status().ready
    assert device.visited[:2] == [(49000, 50000), (49010, 50000)]


@pytest.mark.parametrize(
    ("kind", "command"),
    [("silent", "!dim"), ("silent", "!moa"), ("late", "?pos"), ("garbled", "?err")],
)
def test_a_fault_never_takes_the_stage_elsewhere(kind, command):
    faults = Faults([Fault(kind, "stage", command)])
    device = TangoSimulator(faults, Clock(0))
    with stage_on(device.converse, timeout=0.3) as stage:
        for target in [(10, 20), (30, 40)]:
            try:
                stage.move_to(target)
            except NoReplyError:
                stage.move_to(target)
            assert device.position == target
    assert faults.struck
    assert set(device.visited) == {(10, 20), (30, 40)}
