import numpy as np

from spectide.acquisition.plates.naming import WellNamer
from spectide.acquisition.simulator.opus_file import opus_file
from spectide.spectra.block import Unusable, file_block
from spectide.spectra.plate_maps.plate_map import read_plate_map


def blocks(folder, *samples):
    axis = np.linspace(600, 4000, 20)
    for number, sample in enumerate(samples):
        path = folder / f"{number}.0"
        path.write_bytes(opus_file(axis, axis, sample, well="A02"))
        yield file_block(path, path.name)


def test_another_sample_in_a_well_is_another_plate(tmp_path):
    namer = WellNamer(None, None)
    plates = [namer.identify(block).meta["plate"] for block in blocks(tmp_path, "a", "b", "a")]
    assert plates == [tmp_path.name, f"{tmp_path.name} (2)", tmp_path.name]


def test_another_sample_never_passes_for_the_maps_patient(tmp_path):
    (tmp_path / "map.csv").write_text("well,patient\nA2,007\n")
    namer = WellNamer(read_plate_map(tmp_path / "map.csv"), None)
    first, second = map(namer.identify, blocks(tmp_path, "a", "b"))
    assert first.meta["patient"] == "007"
    assert isinstance(second, Unusable)
    assert "another sample than 0.0" in second.reason
