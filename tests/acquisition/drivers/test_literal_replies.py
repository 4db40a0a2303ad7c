"""The drivers against bytes that other clients have recorded, with no simulator between."""

import shutil
import socket
import sys
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest

from spectide.acquisition.drivers.errors import NoPlateError, NothingMovedError, OutcomeUnknownError
from spectide.acquisition.drivers.protocols import Spot
from spectide.acquisition.drivers.registry import (
    make_barcode_reader,
    make_loader,
    make_reader,
    make_tray,
)
from spectide.acquisition.simulator.wire import on_socket, on_terminal
from tests.acquisition.drivers.rigs import HAS_TERMINALS, literal, serial_port

MEASURED = b'OK\n\n1\n"C:\\OPUS_7.0.129\\MEAS3\\Test25.0" 1\n744\n\n0\n'
OPUS = {
    "driver": "opus",
    "experiment": r"C:\my dir\a.xpm",
    "output": r"C:\OPUS_7.0.129\MEAS3",
    "ask_if_busy": False,
}
TRAY = {
    "driver": "hts-xt",
    "wells": 96,
    "first_well": [94351, 19123],
    "last_well": [31351, 118123],
    "gate": [0, 65880],
    "ejected": [275000, 65880],
    "settle": 0,
}
ARM = {
    "safe": [1, -2, 3, 4],
    "stations": {"nest": {"path": [[1, -2, 3, 4]], "grip": [1, -2, 3, 4]}},
}


@contextmanager
def http_opus(reply_to, **settings):
    heard = []
    with on_socket(literal(reply_to, b"\r\n\r\n", heard, once=True)) as port:
        yield make_reader({**OPUS, "port": port, **settings}), heard


def saving(samples, folder, reply):
    def reply_to(request):
        if b"MeasureSample" not in request:
            return b"OK\n"
        shutil.copyfile(samples / "files/opus/issue81_A1.1.0", folder / "Test25.0")
        return reply

    return reply_to


@pytest.mark.parametrize("reply", [MEASURED, MEASURED.replace(b"\n\n", b"\n\r\n")])
def test_a_measurement_over_http(tmp_path, samples, reply):
    peer = http_opus(saving(samples, tmp_path, reply), local_output=str(tmp_path), scans=32)
    with peer as (opus, heard):
        assert opus.measure("Test25", "a'}); b") == tmp_path / "Test25.0"
    assert heard == [
        b"GET /OpusCommand.htm?" + command.replace(b" ", b"%20")
        for command in (
            rb"COMMAND_LINE MeasureSample (0, {EXP='a.xpm', XPP='C:\my dir', NAM='Test25', "
            rb"PTH='C:\OPUS_7.0.129\MEAS3', SNM='a____ b', NSS=32, MDM=0});",
            rb'UNLOAD_FILE "C:\OPUS_7.0.129\MEAS3\Test25.0"',
        )
    ]


@pytest.mark.skipif(not HAS_TERMINALS, reason="needs a pseudo-terminal")
def test_a_measurement_over_the_pipe(tmp_path, samples):
    measure = saving(samples, tmp_path, MEASURED.replace(b"\n\n", b"\n"))

    def reply_to(line):
        return line[12:] + b"\n" if line.startswith(b"COMMAND_SAY ") else measure(line)

    with on_terminal(literal(reply_to, b"\r\n", [])) as pipe:
        settings = {"transport": "pipe", "pipe": pipe, "local_output": str(tmp_path)}
        with closing(make_reader(OPUS | settings)) as opus:
            assert opus.measure("Test25") == tmp_path / "Test25.0"


def test_dde_goes_through_brukeropus(tmp_path, samples, monkeypatch):
    measure, calls = saving(samples, tmp_path, MEASURED), []

    class Client:
        def __init__(self, service, topic):
            assert (service.upper(), topic) == ("OPUS", "System")

        def request(self, item, timeout):
            calls.append(timeout)
            if "MeasureReference" in item:
                raise RuntimeError("Unable to request item")
            return measure(item.encode())

    monkeypatch.setitem(sys.modules, "brukeropus.control.dde", SimpleNamespace(DDEClient=Client))
    opus = make_reader(OPUS | {"transport": "dde", "local_output": str(tmp_path)})
    assert opus.measure("Test25") == tmp_path / "Test25.0"
    with pytest.raises(OutcomeUnknownError, match="no reply"):
        opus.measure_background()
    assert calls == [1_000_000, 10_000, 1_000_000]


@pytest.mark.parametrize(
    ("number", "ready"), [(-1, False), (0, True), (1, True), (2, False), (3, True), (7, False)]
)
def test_opus_status(number, ready):
    with http_opus(lambda _: b"OK\n\r\n%d\n" % number) as (opus, heard):
        assert opus.status().ready is ready
    assert heard == [b"GET /OpusCommand.htm?DIAG_STATUS"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (b"Error ID: 8\n", "missing or corrupt"),
        (b"Error ID: 9\n", "complete"),
        (b"OK\n0", "failed"),
    ],
)
def test_a_failed_scan(tmp_path, reply, message):
    with (
        http_opus(lambda _: reply, local_output=str(tmp_path)) as (opus, heard),
        pytest.raises(NothingMovedError, match=message),
    ):
        opus.measure("a")
    assert len(heard) == 1


@pytest.mark.parametrize("size", [None, 20_000])
def test_a_file_that_is_absent_or_cut_short_is_no_result(tmp_path, samples, size):
    def reply_to(_):
        if size:
            whole = (samples / "files/opus/issue81_A1.1.0").read_bytes()
            (tmp_path / "Test25.0").write_bytes(whole[:size])
        return MEASURED

    with (
        http_opus(reply_to, local_output=str(tmp_path), timeout=0.3) as (opus, _),
        pytest.raises(OutcomeUnknownError, match="local_output"),
    ):
        opus.measure("Test25")


def test_a_port_that_refuses_means_that_nothing_happened():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        opus = make_reader(OPUS | {"port": ours.getsockname()[1], "timeout": 0.5})
        assert not opus.status().ready
        with pytest.raises(NothingMovedError, match="HTTPSERVER"):
            opus.measure_background()


def test_the_tray_goes_to_one_sites_coordinates():
    with http_opus(lambda _: b"OK\n") as (opus, heard):
        tray = make_tray(TRAY, opus)
        tray.load()
        for well in ("A1", "b03", "H12"):
            tray.move_to(well)
        tray.eject()
        with pytest.raises(NothingMovedError, match="Load it first"):
            tray.move_to("A1")
        with pytest.raises(NothingMovedError, match="no well 'I1'"):
            tray.move_to("I1")
    stops = [
        (0, 65880),
        (94351, 19123),
        (85351, 37123),
        (31351, 118123),
        (0, 65880),
        (275000, 65880),
    ]
    command = b"GET /OpusCommand.htm?COMMAND_LINE%%20Stage%%20Control(0,{NOX=%d,NOY=%d});"
    assert heard == [command % stop for stop in stops]


@contextmanager
def crane(**replies):
    replies, heard = {"STATUS": b"1", "GETPOS": b"1, -2, 3, 4", **replies}, []

    def reply_to(line):
        return line + b"\r\n" + replies.get(line.split()[0].decode(), b"00\x10") + b"\r\n"

    with (
        serial_port(literal(reply_to, b"\r\n", heard)) as port,
        closing(make_loader({"driver": "platecrane", "port": port, **ARM})) as arm,
    ):
        yield arm, heard


@pytest.mark.parametrize("success", [b"00\x10", b"00"])
def test_a_pick_with_the_platecrane(success):
    with crane(MOVE=success) as (arm, heard):
        arm.prepare()
        arm.pick(Spot("nest"))
    move = [b"LOADPOINT SPECTIDE, 1, -2, 3, 4", b"MOVE SPECTIDE"]
    actions = [line for line in heard if line not in (b"GETPOS", b"STATUS")]
    assert actions == [b"SPEED 50", b"OPEN", *move * 2, b"CLOSE", *move * 2]


@pytest.mark.parametrize(
    ("code", "cause"), [(b"02", "unknown"), (b"21", "R axis"), (b"1400", "coll")]
)
def test_a_platecrane_fault_stops_the_arm_for_good(code, cause):
    with crane(MOVE=code + b"\x10") as (arm, heard):
        arm.prepare()
        with pytest.raises(OutcomeUnknownError, match=cause):
            arm.pick(Spot("nest"))
        with pytest.raises(NothingMovedError, match="not known whether"):
            arm.pick(Spot("nest"))
        with pytest.raises(NothingMovedError, match="operator"):
            arm.prepare()
    assert heard[-1] == b"MOVE SPECTIDE"
    assert heard.count(b"MOVE SPECTIDE") == 1


def test_an_arm_that_may_hit_something_is_not_moved_without_an_operator():
    with crane(STATUS=b"0") as (arm, heard), pytest.raises(NothingMovedError, match="holds a"):
        arm.prepare(holding=True)
    with (
        crane(GETPOS=b"900, 0, 0, 0") as (arm, more),
        pytest.raises(NothingMovedError, match="way"),
    ):
        arm.prepare()
    assert set(heard + more) == {b"STATUS", b"GETPOS"}


@contextmanager
def pf400(**replies):
    replies, heard = {"pd": b"0 1", "state": b"0 1", "wherej": b"0 1 -2.0 3 4 77.5", **replies}, []

    def reply_to(line):
        return replies.get(line.split()[0].decode(), b"0") + b"\r\n"

    with on_socket(literal(reply_to, b"\n", heard)) as port:
        settings = {"host": "127.0.0.1", "port": port, "plate_mm": 85, "open_mm": 120}
        with closing(make_loader({"driver": "pf400", **settings, **ARM})) as arm:
            arm.prepare()
            yield arm, heard


def test_a_pick_with_the_pf400_leaves_the_fingers_alone_while_moving():
    with pf400(GraspPlate=b"0 -1") as (arm, heard):
        arm.pick(Spot("nest"))
    move = [b"movej 1 1.000 -2.000 3.000 4.000 77.500", b"waitForEom"]
    assert [line for line in heard if line not in (b"wherej", b"state", b"pd 2800")] == [
        *(b"mode 0", b"hp 1 30", b"attach 1", b"ReleasePlate 120 50", b"waitForEom"),
        *(*move * 2, b"GraspPlate 85 50 10", *move * 2),
    ]


@pytest.mark.parametrize(
    ("replies", "error", "message"),
    [
        ({"GraspPlate": b"0 0"}, NoPlateError, "no plate"),
        ({"GraspPlate": b"0"}, OutcomeUnknownError, "answered GraspPlate"),
        ({"state": b"0 0"}, NothingMovedError, "power is off"),
        ({"movej": b"-1012"}, OutcomeUnknownError, "out of range"),
        ({"waitForEom": b"-1028 *Hard E-STOP*"}, OutcomeUnknownError, "emergency stop"),
    ],
)
def test_pf400_failures(replies, error, message):
    with pf400(**replies) as (arm, _), pytest.raises(error, match=message):
        arm.pick(Spot("nest"))


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        ([b"007\r", b"007\r"], "007"),
        ([b"001\r", b"007\r", b"NG\r", b"007\r"], "007"),
        ([b"NG\r", b"NG\r", b"ERR99\r", b"ERR99\r"], None),
        ([b"", b"1\r", b"2\r", b"3\r"], None),
    ],
)
def test_a_keyence_read(codes, expected):
    heard, left = [], iter(codes)

    def reply_to(line):
        return next(left) if line == b"LON" else {b"RMOTOR": b"MOTORON\r", b"LOFF": b""}[line]

    with serial_port(literal(reply_to, b"\r", heard)) as port:
        settings = {"driver": "keyence", "port": port, "timeout": 0.5}
        with closing(make_barcode_reader(settings)) as scanner:
            assert scanner.read() == expected
            assert scanner.status().ready
    assert [line for line in heard if line != b"RMOTOR"] == [b"LON", b"LOFF"] * len(codes)
