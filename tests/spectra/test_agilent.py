import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from agilent_format import agilentImage, agilentMosaic
from hypothesis import given
from hypothesis import strategies as st

from spectide import SpectideError, read
from spectide.spectra.formats import agilent
from spectide.spectra.formats.agilent_header import read_header
from tests.agilent_files import tile_content, tile_path, write_header, write_mosaic

MOSAIC = "files/agilent/mosaic_agg1024"
FIELD = "files/agilent/tile_agg256"


def picture_of(spectra):
    picture = np.full((*spectra.grid, len(spectra.axis)), np.nan, np.float32)
    picture[spectra.meta.row, spectra.meta.col] = spectra.values
    return picture


def noise(*shape):
    return np.random.default_rng(0).uniform(0.1, 1, shape).astype(np.float32)


def test_real_files_read_as_other_readers_read_them(samples):
    everything = json.loads((samples / "expected.json").read_text())
    expected = {name: facts for name, facts in everything.items() if name.startswith("agilent/")}
    assert len(expected) == 4
    for name, facts in expected.items():
        spectra = read(samples / "files" / name)
        assert spectra.values.shape == (facts["spectra"], facts["points"])
        assert list(spectra.grid) == facts["grid"]
        assert spectra.axis[[0, -1]] == pytest.approx([facts["axis_min"], facts["axis_max"]])
        assert spectra.values.sum(dtype=float) == pytest.approx(facts["sum"])


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        (f"{MOSAIC}/5_mosaic_agg1024.dmt", agilentMosaic),
        (f"{FIELD}/4_noimage_agg256.dat", agilentImage),
    ],
)
def test_pixels_lie_where_agilent_format_draws_them(samples, name, peer):
    drawn = peer(str(samples / name), MAT=True).data
    np.testing.assert_array_equal(picture_of(read(samples / name)), drawn)


def test_real_headers_state_grid_pitch_kind_and_id(samples):
    header = read_header(samples / MOSAIC / "5_mosaic_agg1024.dmt")
    assert (header.tiles_across, header.tiles_down, header.pixel_um) == (1, 2, 5.5 * 32)
    assert (header.kind, header.acquisition_id) == ("absorbance", "00072561-5A4BE6E3")
    assert read(samples / FIELD / "background_agg256.dat").kind == "intensity"


def test_any_file_of_a_set_or_its_folder_finds_the_set(samples):
    for folder, pattern, count in ((MOSAIC, "*", 32), (FIELD, "4_*", 64)):
        paths = [samples / folder, *(samples / folder).glob(pattern)]
        assert all(map(agilent.recognises, paths))
        assert {(len(read(path)), read(path).kind) for path in paths} == {(count, "absorbance")}


def test_an_unfinished_mosaic_keeps_its_planned_grid_and_invents_nothing(samples, tmp_path):
    folder = shutil.copytree(samples / MOSAIC, tmp_path / "m")
    folder.chmod(0o755)
    (folder / "5_Mosaic_agg1024_0000_0001.dmd").unlink()
    spectra = read(folder)
    assert (spectra.grid, len(spectra)) == ((8, 4), 16)
    assert spectra.notes == ("1 of 2 tiles are missing.",)


@given(st.integers(1, 5), st.sets(st.tuples(st.integers(0, 2), st.integers(0, 1)), max_size=4))
def test_any_tiles_of_a_mosaic_land_in_their_places(side, absent):
    absent -= {(2, 1)}
    picture = noise(2 * side, 3 * side, 7)
    with tempfile.TemporaryDirectory() as folder:
        write_mosaic(Path(folder), picture, side, "My Slide.v2", absent)
        found = picture_of(read(folder))
    for x, y in absent:
        picture[y * side : (y + 1) * side, x * side : (x + 1) * side] = np.nan
    np.testing.assert_array_equal(found, picture)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda whole: whole[:-4], "1464 bytes.*1468"),
        (lambda whole: tile_content(noise(2, 2, 7)), "1132 bytes.*1468"),
        (lambda whole: whole[:1200].ljust(len(whole), b"\0"), "never written to its end"),
    ],
)
def test_an_unfinished_tile_is_refused_by_name(tmp_path, spoil, message):
    write_mosaic(tmp_path, noise(4, 8, 7), 4)
    tile = tile_path(tmp_path, 1, 0)
    tile.write_bytes(spoil(tile.read_bytes()))
    with pytest.raises(SpectideError, match=f"0001_0000.*{message}"):
        read(tmp_path)


def test_half_a_set_and_two_sets_are_refused_with_the_remedy(tmp_path):
    write_mosaic(tmp_path, noise(4, 4, 7), 4, "a")
    lone_header = write_header(tmp_path, 7, "b")
    with pytest.raises(SpectideError, match=r"2 Agilent images \(a, b\)"):
        read(tmp_path)
    with pytest.raises(SpectideError, match="without its spectra"):
        read(lone_header)
    (tmp_path / "a.dmt").unlink()
    with pytest.raises(SpectideError, match=r"Put a\.dmt beside it"):
        read(tile_path(tmp_path, 0, 0, "a"))


def test_a_header_cut_anywhere_is_refused_or_read_in_full(samples, tmp_path):
    real = samples / MOSAIC / "5_mosaic_agg1024.dmt"
    content, cut = real.read_bytes(), tmp_path / "cut.dmt"
    outcomes = set()
    for length in range(0, len(content), 97):
        cut.write_bytes(content[:length])
        try:
            outcomes.add(read_header(cut))
        except SpectideError:
            outcomes.add("refused")
    assert {"refused"} <= outcomes <= {"refused", read_header(real)}
