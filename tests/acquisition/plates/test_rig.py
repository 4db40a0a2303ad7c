from contextlib import closing
from pathlib import Path

import pytest

from spectide import SpectideError
from spectide.acquisition.plates.devices import Devices
from spectide.acquisition.plates.plan import Plan
from spectide.acquisition.rig import load_rig

EXAMPLES = Path(__file__).parents[3] / "deploy" / "rigs"
TEXT = (EXAMPLES / "platecrane.toml").read_text("utf-8")
MAP = "plate,well,patient\nP1,A1,blank\nP1,A2,007\nP2,A1,blank\nP2,A2,008\n"


def plan(folder, text=TEXT, plate_map=MAP):
    (folder / "rig.toml").write_text(text, "utf-8")
    (folder / "plate-map.csv").write_text(plate_map)
    rig = load_rig(folder / "rig.toml")
    return Plan.of(rig, Devices.of(rig))


@pytest.mark.parametrize("name", ["platecrane", "pf400", "manual"])
def test_each_example_makes_its_drivers(name):
    rig = load_rig(EXAMPLES / f"{name}.toml")
    with closing(Devices.of(rig)) as devices:
        assert type(devices.loader).__name__.lower().startswith(name)
    assert rig.model == EXAMPLES.resolve() / "model.onnx"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_rig_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = TEXT.replace('"model.onnx"', r"'Modèles\a.onnx'").replace("\n", "\r\n")
    (tmp_path / "rig.toml").write_bytes(text.encode(encoding))
    assert load_rig(tmp_path / "rig.toml").model == tmp_path.resolve() / "Modèles" / "a.onnx"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("background_minutes", "background_minute", "Did you mean background_minutes"),
        ('"model.onnx"', r'"C:\Users\m.onnx"', "single quotes"),
        ('"model.onnx"', r'"C:\temp\new.onnx"', "single quotes"),
        ("levels = 25", "levels = 1", "room for 1 of the 2 plates"),
        ("scanner = {", "reader = {", "no station scanner"),
        ("[plates]", '[plates]\norder = ["P9"]', "order has 'P9'"),
        ('[barcode]\ndriver = "keyence"\nport = "COM4"', "", "could pass for another"),
    ],
)
def test_a_faulty_rig_is_refused_with_the_remedy(tmp_path, old, new, message):
    with pytest.raises(SpectideError, match=message):
        plan(tmp_path, TEXT.replace(old, new))


def test_a_plate_needs_a_blank(tmp_path):
    with pytest.raises(SpectideError, match="plate P2 has no blank"):
        plan(tmp_path, plate_map=MAP.replace("P2,A1,blank\n", ""))
