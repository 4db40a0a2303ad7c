import numpy as np
import pytest
from brukeropus import read_opus

import spectide
from spectide.acquisition.drivers.arm import Station
from spectide.acquisition.drivers.htsxt import HtsXtSettings
from spectide.acquisition.simulator.deck import CollisionError, Deck
from spectide.acquisition.simulator.opus_file import opus_file

TRAY = HtsXtSettings(96, (94351, 19123), (31351, 118123), (0, 65880), (275000, 65880))
STATIONS = {"input": Station(((0, 9),), (0, 0), (0, 1), 3), "tray": Station(((5, 9),), (5, 0))}
PICK = [("move_arm", (0, 9)), ("move_arm", (0, 1)), ("close_gripper",), ("move_arm", (0, 9))]
TO_TRAY = [("move_tray", TRAY.ejected), ("move_arm", (5, 9)), ("move_arm", (5, 0))]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([*PICK, ("open_gripper",)], "Plate top was dropped"),
        ([*PICK, ("move_arm", (0, 2)), ("open_gripper",)], "dropped"),
        ([*PICK, ("move_arm", (0, 0))], "hit plate bottom"),
        ([*PICK[:3], ("move_arm", (5, 9))], "sideways"),
        ([*TO_TRAY, ("move_tray", TRAY.gate)], "while the arm was in it"),
        ([("move_tray", TRAY.first_well), ("move_tray", TRAY.ejected)], "housing"),
    ],
)
def test_the_last_step_is_a_collision(steps, message):
    deck = Deck(["top", "bottom"], STATIONS, TRAY)
    *harmless, (last, *arguments) = steps
    for name, *given in harmless:
        getattr(deck, name)(*given)
    with pytest.raises(CollisionError, match=message):
        getattr(deck, last)(*arguments)
    assert len(deck.collisions) == 1


def test_a_real_well_is_replayed_as_opus_lab_would_save_it(tmp_path, samples):
    real = samples / "files/opus/issue81_A1.1.0"
    spectra = spectide.read(real)
    (tmp_path / "copy.0").write_bytes(opus_file(spectra.axis, spectra.values[0], "s", well="D09"))
    original, copy = read_opus(real), read_opus(tmp_path / "copy.0")
    np.testing.assert_array_equal(copy.a.y, original.a.y)
    np.testing.assert_allclose(copy.a.x, original.a.x)
    assert copy.params.fe3 == original.params.fe3
    assert list(spectide.read(tmp_path / "copy.0").meta["well"]) == ["D09"]
