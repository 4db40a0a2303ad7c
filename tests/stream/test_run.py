import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spectide import open_run
from tests.stream.journals import L_SHAPE, MODEL, file, prediction, serpentine_l, tile, written


def test_tiles_in_any_order_give_the_picture_row_by_row(tmp_path):
    random = np.random.default_rng(0)
    truth, confidence = random.integers(-1, 3, (6, 8)), random.uniform(0.4, 1, (6, 8))
    parts = [np.s_[row : row + 3, col : col + 4] for row in (3, 0) for col in (4, 0)]
    tiles = [tile(truth[p], p[0].start, p[1].start, confidence=confidence[p]) for p in parts]
    run = open_run(written(tmp_path, *tiles))
    results, expected = run.results(probabilities=True), prediction(truth, confidence)
    assert (results.row * 8 + results.col).tolist() == list(range(48))
    for name in ("label", "status", "reason", "confidence"):
        np.testing.assert_array_equal(results[name].to_numpy(), getattr(expected, name))
    probability = results[[f"p_{name}" for name in MODEL.classes]]
    np.testing.assert_allclose(probability, expected.probability, atol=1.01e-5)
    for size in (1, 7, 1000):
        chunks = list(run.chunks(size, probabilities=True))
        assert max(map(len, chunks)) <= size
        pd.testing.assert_frame_equal(pd.concat(chunks), results)


def test_a_serpentine_map_is_in_picture_order(tmp_path):
    results = open_run(written(tmp_path, serpentine_l())).results()
    assert results.label.tolist() == prediction(L_SHAPE).label.tolist()


def test_a_tables_own_columns_are_kept_beside_ours(tmp_path):
    meta = {"label": ["x", None], "file_label": [1, 2], "id": ["007", "8"], "x": [0.5, np.nan]}
    answers = file("t.10", [0, 1], meta), file("t.9", [2], {"well": ["A05"], "id": [3]})
    run = open_run(written(tmp_path, *answers))
    results = run.results()
    assert results.source.tolist() == ["t.9", "t.10", "t.10"]
    assert results.spectrum.tolist() == [0, 0, 1]
    assert results.label.tolist() == ["gland", "stroma", "tumour"]
    assert results.file_file_label.fillna("-").tolist() == ["-", "x", "-"]
    assert results.file_label.tolist() == [pd.NA, 1, 2]
    assert results.id.tolist() == ["3", "007", "8"]
    assert results.well[0] == "A05"
    assert results.x[1] == 0.5
    pd.testing.assert_frame_equal(pd.concat(run.chunks(1)), results)


def test_far_flung_positions_are_kept_but_make_no_picture(tmp_path):
    far = file("far", [0, 1], {"row": [0, 999_999], "col": [999_999, 0]}, grid=(10**6, 10**6))
    run = open_run(written(tmp_path, far))
    assert run.results().row.tolist() == [0, 999_999]
    assert run.pictures == []
    assert "too far apart" in run.sources().notes[0]


def test_a_run_without_results_has_its_columns(tmp_path):
    run = open_run(written(tmp_path))
    assert {"source", "label", "confidence", "status"} <= set(run.results(history=True))
    assert len(run.results(probabilities=True)) == len(run.sources()) == len(run.events()) == 0


def test_a_folders_name_is_not_taken_for_a_url(tmp_path):
    assert len(open_run(written(tmp_path / "50% é #1 %41", tile([[0]]))).results()) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_folder_is_read():
    script = """
import os, sys, spectide
spectide.open_run(sys.argv[2]).results()  # imports all that is needed while that is allowed
if os.geteuid() == 0:  # root may write anywhere
    os.setuid(65534)
assert not os.access(sys.argv[1], os.W_OK)
print(*spectide.open_run(sys.argv[1]).results().label)
"""
    with tempfile.TemporaryDirectory() as parent:
        sealed, other = (written(Path(parent, name), tile([[0, 1]])) for name in "ab")
        for path in (Path(parent), sealed, *sealed.iterdir()):
            path.chmod(0o755 if path == Path(parent) else 0o555)
        printed = subprocess.check_output([sys.executable, "-c", script, sealed, other], text=True)
    assert printed == "stroma tumour\n"
