import numpy as np
import olefile
import pytest
from agilent_format import agilentMosaic
from hypothesis import given
from hypothesis import strategies as st

import spectide
from spectide.acquisition.simulator.agilent import write_mosaic
from spectide.acquisition.simulator.chemistry import TISSUES
from spectide.acquisition.simulator.phantom import TRUTHS, Slide, slide_axis
from spectide.app.simulations.slide import slide_recipe
from spectide.spectra.formats.agilent_header import read_header


def truth_of(slide):
    return np.block(
        [[slide.truth(x, y) for x in range(slide.tiles_x)] for y in range(slide.tiles_y)]
    )


@pytest.mark.parametrize("points", [100, 1506])
def test_a_written_mosaic_opens_in_agilent_format_the_right_way_up(tmp_path, points):
    picture = np.random.default_rng(0).random((8, 12, points), np.float32)
    mosaic = write_mosaic(tmp_path, picture, slide_axis(points), side=4, name="Slide")
    theirs = agilentMosaic(mosaic.header_path, MAT=True)
    np.testing.assert_array_equal(theirs.data, picture)
    np.testing.assert_allclose(theirs.wavenumbers, slide_axis(points))
    assert theirs.info["FPA Pixel Size"] * theirs.info["PixelAggregationSize"] == 5.5
    ours = spectide.read(tmp_path)
    np.testing.assert_array_equal(ours.values.reshape(picture.shape), picture)


def test_the_header_is_a_sound_compound_file_with_a_grid_and_a_new_id(tmp_path):
    mosaic = write_mosaic(tmp_path, np.zeros((4, 6, 100)), slide_axis(100), side=2)
    first = read_header(mosaic.header_path)
    with olefile.OleFileIO(mosaic.header_path, raise_defects=olefile.DEFECT_UNSURE) as file:
        assert file.openstream("Spectra/IndexTable").read().endswith(first.acquisition_id.encode())
    assert (first.tiles_across, first.tiles_down) == (3, 2)
    assert read_header(mosaic.write_header()).acquisition_id != first.acquisition_id


def test_a_real_mosaic_is_written_back_byte_for_byte(tmp_path, samples):
    folder = samples / "files/agilent/mosaic_agg1024"
    real = agilentMosaic(folder / "5_mosaic_agg1024.dmt", MAT=True)
    mosaic = write_mosaic(tmp_path, real.data, np.array(real.wavenumbers), side=4)
    for y in (0, 1):
        theirs = (folder / f"5_Mosaic_agg1024_0000_000{y}.dmd").read_bytes()
        ours = mosaic.tile_path(0, y).read_bytes()
        assert (ours[:28], ours[1020:]) == (theirs[:28], theirs[1020:])


def test_an_axis_that_the_header_cannot_hold_is_refused(tmp_path):
    with pytest.raises(spectide.SpectideError, match="multiples of its spacing"):
        write_mosaic(tmp_path, np.zeros((2, 2, 3)), np.array([901.0, 903, 905]), side=2)
    assert not list(tmp_path.iterdir())


@given(st.integers(100, 1506))
def test_every_axis_covers_the_fingerprint_region(points):
    axis = slide_axis(points)
    assert len(axis) == points
    assert axis[0] <= 900 < 1800 < axis[-1]


def test_a_tile_depends_on_its_seed_and_place_alone():
    used = Slide(3, 3, 2, 16)
    used.tile(0, 0)
    np.testing.assert_array_equal(used.tile(1, 1), Slide(3, 3, 2, 16).tile(1, 1))
    assert not np.allclose(used.tile(1, 1), Slide(4, 3, 2, 16).tile(1, 1), atol=0.01)


def test_the_picture_does_not_depend_on_how_it_is_cut_into_tiles():
    np.testing.assert_array_equal(truth_of(Slide(1, 4, 6, 8)), truth_of(Slide(1, 2, 3, 16)))


@pytest.mark.parametrize("seed", range(2))
def test_a_model_of_other_patients_finds_the_slide_hard_but_fair(seed):
    slide = Slide(seed, 4, 3, 64)
    training = slide.training_spectra()
    assert set(training.meta["label"]) == set(TISSUES)
    model = spectide.train(
        training, slide_recipe(slide), label="label", group="patient", validate=False
    )
    places = list(np.ndindex(4, 3))
    values = np.hstack([slide.tile(x, y).reshape(slide.points, -1) for x, y in places])
    truth = np.concatenate([slide.truth(x, y).ravel() for x, y in places])
    answers = model.predict(spectide.Spectra(values.T, slide.axis))
    tissue = np.isin(truth, list(TISSUES))
    assert set(truth) == set(TRUTHS)
    assert 0.90 < np.mean(answers.label[tissue] == truth[tissue]) < 0.97
    assert np.mean(answers.label[tissue] == "") < 0.02
    assert set(answers.status[truth == "substrate"]) == {"empty"}
    assert set(answers.status[truth == "foreign"]) == {"novel"}
    assert set(answers.label[truth == "dead"]) == {""}
