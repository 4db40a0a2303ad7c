import pandas as pd
import pytest

from spectide import SpectideError
from spectide.acquisition.simulator.microscope import Microscope
from spectide.acquisition.simulator.phantom import Slide

SLIDE = Slide(0, 3, 2, 8, 100)


def test_an_interrupted_scan_is_taken_up_without_measuring_a_whole_tile_again(tmp_path):
    microscope = Microscope(tmp_path, SLIDE)
    microscope.set_up()
    scan = microscope.scan(speed=0)
    first, second = next(scan), next(scan)
    whole = second.read_bytes()
    second.write_bytes(whole[:2000])
    header, written = microscope.mosaic.header_path.read_bytes(), first.stat().st_mtime_ns

    again = Microscope(tmp_path, SLIDE)
    again.set_up()
    assert len(list(again.scan(speed=0))) == 6
    assert second.read_bytes() == whole
    assert (again.mosaic.header_path.read_bytes(), first.stat().st_mtime_ns) == (header, written)
    counts = pd.read_csv(tmp_path / "measured.csv")["source"].value_counts()
    assert counts.pop(second.name) == 2
    assert list(counts) == [1] * 5


@pytest.mark.parametrize("name", ["model.onnx", "truth.csv", "measured.csv", "rig.toml", "tiles"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(SpectideError, match="did not write it"):
        Microscope(tmp_path, SLIDE)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_another_simulation_in_the_folder_is_refused(tmp_path):
    Microscope(tmp_path, SLIDE)
    with pytest.raises(SpectideError, match="another simulation"):
        Microscope(tmp_path, Slide(1, 3, 2, 8, 100))
