import tempfile

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spectide.spectra.block import Place
from spectide.stream.journal.reader import JournalReader
from spectide.stream.journal.records import Failure
from spectide.stream.maps import Map
from tests.stream.journals import BLUE, file, prediction, started, tile, written


@given(
    side=st.integers(3, 13),
    step=st.sampled_from([1, 2, 3, 4, 8, 12, 32]),
    corner=st.tuples(st.integers(0, 15), st.integers(0, 15)),
    tiled=st.booleans(),
)
def test_every_window_and_level_samples_the_same_picture(side, step, corner, tiled):
    random = np.random.default_rng(side)
    truth = random.integers(-1, 3, (19, 23))
    if tiled:
        corners = [(row, col) for row in range(0, 19, side) for col in range(0, 23, side)]
        answers = [tile(truth[r : r + side, c : c + side], r, c) for r, c in corners]
    else:
        rows, cols = np.divmod(random.permutation(truth.size), 23)
        answers = [file("slide", truth[rows, cols], {"row": rows, "col": cols}, grid=(19, 23))]
    with tempfile.TemporaryDirectory() as folder, JournalReader(written(folder, *answers)) as run:
        window = Place("slide", *corner, 19 - corner[0], 23 - corner[1])
        part = Map(run, run.pictures()[0], window)
        planes = part.planes(["class_index", "probability"], step=step, of="tumour")
    kept = np.ix_(
        *([n for n in range(corner[i], truth.shape[i]) if n % step == 0] for i in range(2))
    )
    np.testing.assert_array_equal(planes["class_index"], truth[kept])
    expected = prediction(truth).probability[:, 1].reshape(truth.shape)[kept]
    np.testing.assert_allclose(planes["probability"], expected, atol=1e-5)


def test_every_status_looks_different_and_uncertain_is_muted(tmp_path):
    block, result = tile([[0, 0, -1]], confidence=[0.9, 0.5, 0])
    with started(tmp_path, 1, 6) as journal:
        journal.commit([(block, result), (tile([[0]], 0, 3)[0], Failure("cut short"))])
        journal.mark_missing([("gone", Place("slide", 0, 4, 1, 1))])
    with JournalReader(tmp_path) as reader:
        whole = Map(reader, reader.pictures()[0])
        for layer in ("status", "confidence", "probability", "class"):
            colours = whole.paint(layer, of="stroma")[0]
            assert len(np.unique(colours, axis=0)) == 6
            assert colours[:, 3].tolist() == [255] * 5 + [0]
    assert tuple(colours[0, :3]) == BLUE
    assert np.ptp(colours[1, :3]) < np.ptp(colours[0, :3]) / 2


def test_a_file_saved_again_leaves_nothing_of_its_old_picture(tmp_path):
    old = file("m", [1] * 9, grid=(3, 3))
    new = file("m", [0], {"row": [1], "col": [0]}, grid=(2, 2), revision="2")
    with JournalReader(written(tmp_path, old, new)) as reader:
        assert Map(reader, reader.pictures()[0]).paint()[..., 3].tolist() == [[0, 0], [255, 0]]
        written(tmp_path, (file("m", [0], revision="3")[0], Failure("junk")))
        assert reader.pictures() == []
