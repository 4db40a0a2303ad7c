"""Large ENVI and OPUS images, in strips."""

import struct
import tracemalloc

import numpy as np
import pytest
from brukeropus import read_opus
from numpy.testing import assert_array_equal

import spectide
from spectide.acquisition.watching import file_blocks
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.spectra.block import Block
from spectide.stream.raw import read_block
from tests.live_runs import AXIS, slide, small_model
from tests.spectra import writers
from tests.stream.live import found_in, labels_for


@pytest.fixture(autouse=True)
def small_strips(monkeypatch):
    monkeypatch.setattr(file_blocks, "LARGEST_WHOLE", 5000)
    monkeypatch.setattr(file_blocks, "STRIP", 4 * len(AXIS) * 20)


def write_image(path, picture, stored=None, announced=None, **grid):
    rows, cols, _ = picture.shape
    values = picture.reshape(rows * cols, -1)[:stored, ::-1]
    grid = {"npx": cols, "npy": rows} | grid
    (code, series), status = writers.opus_data(
        writers.ABSORBANCE | writers.SERIES, AXIS[::-1], values, **grid
    )
    series = series[:4] + struct.pack("<i", announced or rows * cols) + series[8:]
    path.write_bytes(writers.opus_blocks([(code, series), status]))
    return path


def blocks_in(folder):
    return [block for block in found_in(folder) if isinstance(block, Block)]


@pytest.mark.parametrize("layout", ["bsq", "bil", "bip", "opus"])
def test_strips_hold_the_picture(tmp_path, layout):
    picture = slide(7, 9)
    if layout == "opus":
        theirs = read_opus(write_image(tmp_path / "image.0", picture)).a.y
        assert_array_equal(theirs[:, ::-1], picture.reshape(63, -1))
    else:
        writers.envi(tmp_path / "cube.img", AXIS, picture, layout, ">f4")
    strips = [read_block(block).values for block in blocks_in(tmp_path)]
    assert len(strips) == 4
    assert_array_equal(np.concatenate(strips), picture.reshape(63, -1))


@pytest.mark.parametrize("layout", ["bsq", "opus"])
def test_a_strip_is_found_and_read_without_the_rest(tmp_path, layout):
    picture = slide(400, 60)
    if layout == "opus":
        write_image(tmp_path / "image.0", picture)
    else:
        writers.envi(tmp_path / "cube.img", AXIS, picture, layout)
    read_block(blocks_in(tmp_path)[0])  # imports what it needs
    tracemalloc.start()
    try:
        strip = read_block(blocks_in(tmp_path)[200])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(strip.values, picture[200])
    assert peak < picture.nbytes / 8


@pytest.mark.parametrize(
    ("fault", "message"), [({"announced": 20}, "for 20 spectra"), ({"npy": 2}, "grid of 9 × 2")]
)
def test_an_opus_image_whose_sizes_disagree_is_refused(tmp_path, fault, message):
    with pytest.raises(spectide.SpectideError, match=message):
        spectide.read(write_image(tmp_path / "image.0", slide(7, 9), **fault))


def test_an_image_that_is_partial_then_aborted_then_whole_counts_once(tmp_path):
    picture, model, data, run = slide(7, 9), small_model(), tmp_path / "data", tmp_path / "run"
    data.mkdir()
    (data / "other.0").write_bytes(writers.opus(AXIS, picture[0, :1]))

    def classified():
        classify_inputs([data], model, run, Settings(workers=1))
        return spectide.open_run(run).results().query("source != 'other.0'")

    path = write_image(data / "image.0", picture)
    path.write_bytes(path.read_bytes()[:9000])
    assert list(classified().status) == ["failed"]
    write_image(path, picture, stored=31)
    found = classified()
    assert list(found.label) == labels_for(model, picture)[:31] + [""] * 32
    assert set(found.status[31:]) == {"missing"}
    write_image(path, picture)
    assert list(classified().label) == labels_for(model, picture)
