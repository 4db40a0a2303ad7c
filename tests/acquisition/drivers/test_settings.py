import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectide import SpectideError
from spectide.acquisition.drivers.errors import OutcomeUnknownError
from spectide.acquisition.drivers.htsxt import HtsXtSettings
from spectide.acquisition.drivers.manual import ManualBarcodeReader, ManualLoader, ManualSettings
from spectide.acquisition.drivers.opus_commands import as_sample_name, function_call
from spectide.acquisition.drivers.protocols import Spot
from spectide.acquisition.drivers.registry import make_barcode_reader, make_loader, make_reader

OPUS = {"driver": "opus", "experiment": r"C:\a.xpm", "output": r"C:\out"}
CRANE = {"driver": "platecrane", "port": "unopened", "safe": [0, 0, 0, 0], "stations": {}}
NEST = {"path": [[0, 0, 0, 0]], "grip": [0, 0, 0, 0]}


@pytest.mark.parametrize(
    ("make", "table", "message"),
    [
        (make_reader, {}, "driver is not set. Choose from opus"),
        (make_loader, {"driver": "twister"}, "'twister' is not known"),
        (make_reader, OPUS | {"scan": 32}, "unknown field `scan`"),
        (make_reader, OPUS | {"timeout": 0}, "timeout"),
        (make_reader, OPUS | {"output": "out"}, "full path"),
        (make_reader, OPUS | {"output": r"C:\Ann's"}, "cannot hold quotes"),
        (make_reader, OPUS | {"output": r"C:\数据"}, "outside cp1252"),
        (make_loader, CRANE | {"safe": [0, 0]}, "four joints"),
        (make_loader, CRANE | {"sped": 1}, "unknown field `sped`"),
        (make_loader, CRANE | {"stations": {"a": NEST | {"grip": [1]}}}, "station a needs 4"),
        (make_loader, CRANE | {"stations": {"a": NEST | {"levels": 5}}}, "needs its rise"),
    ],
)
def test_bad_settings_are_named(make, table, message):
    with pytest.raises(SpectideError, match=message):
        make(table)


def test_corners_that_do_not_fit_the_plate_are_refused():
    with pytest.raises(ValueError, match="does not fit a plate of 384"):
        HtsXtSettings(384, (94351, 19123), (31351, 118123), (0, 0), (1, 1))


def test_a_third_corner_allows_for_a_plate_that_lies_askew():
    tray = HtsXtSettings(96, (0, 0), (-61900, 99700), (0, 0), (1, 1), (1100, 99000))
    assert [tray.position(w) for w in ("A02", "B01", "H12")] == [
        *((100, 9000), (-9000, 100), (-61900, 99700))
    ]


@given(st.text())
def test_any_sample_name_stays_inside_its_quotes(text):
    command = function_call("MeasureSample (0, ", SNM=as_sample_name(text))
    assert [command.count(character) for character in "'{};,%\n"] == [2, 1, 1, 1, 1, 0, 0]
    assert command.isascii()


def test_a_lab_adds_a_driver_through_an_entry_point(tmp_path, monkeypatch):
    (tmp_path / "lab_scanner.py").write_text(
        "from spectide.acquisition.drivers.protocols import Health, Settings\n"
        "class Fixed:\n"
        "    class settings_type(Settings, frozen=True):\n"
        "        code: str\n"
        "    def __init__(self, settings): self.settings = settings\n"
        "    def status(self): return Health(True, '')\n"
        "    def close(self): pass\n"
        "    def read(self): return self.settings.code\n"
    )
    package = tmp_path / "lab-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[spectide.barcode]\nfixed = lab_scanner:Fixed\ngone = lab_scanner:Gone\n"
        "[spectide.loader]\nfixed = lab_scanner:Fixed\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert make_barcode_reader({"driver": "fixed", "code": "007"}).read() == "007"
    with pytest.raises(SpectideError, match="cannot be loaded"):
        make_barcode_reader({"driver": "gone"})
    with pytest.raises(SpectideError, match="methods of Loader"):
        make_loader({"driver": "fixed"})


def test_an_operator_is_asked_for_each_step():
    asked = []
    loader = ManualLoader(ManualSettings(), lambda prompt: asked.append(prompt) or "")
    loader.pick(Spot("input", 1))
    loader.place(Spot("tray"))
    assert "from input" in asked[0]
    assert "on tray" in asked[1]
    assert ManualBarcodeReader(ManualSettings(), lambda _: " 007 ").read() == "007"


def test_an_absent_operator_is_not_taken_for_a_finished_step(monkeypatch, tmp_path):
    (tmp_path / "nothing").touch()
    with (tmp_path / "nothing").open() as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        with pytest.raises(OutcomeUnknownError, match="Nobody answered"):
            make_loader({"driver": "manual"}).place(Spot("tray"))
