"""Verifying a run, and `spectide inspect RUN`."""

import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from spectide.acquisition.watching import file_blocks
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.stream.journal.format import JOURNAL
from spectide.stream.journal.verifying import verify
from tests.agilent_files import tile_path, write_mosaic
from tests.live_runs import AXIS, slide, small_model

CUBE = "ENVI\nsamples = 4\nlines = 6\nbands = 80\ndata type = 4\ninterleave = bip\nbyte order = 0\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Four tiles, a table, and a cube in three strips."""
    folder = tmp_path_factory.mktemp("made")
    write_mosaic(folder / "data", slide(64, 64), 32)
    np.savetxt(folder / "data" / "table.csv", [AXIS, *slide(1, 3)[0]], delimiter=",")
    slide(6, 4).tofile(folder / "data" / "cube.img")
    axis = f"wavelength units = Wavenumber\nwavelength = {{{', '.join(map(str, AXIS))}}}\n"
    (folder / "data" / "cube.hdr").write_text(CUBE + axis, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_blocks, "LARGEST_WHOLE", 0)
        patch.setattr(file_blocks, "STRIP", 2 * 4 * 80 * 4)
        classify_inputs(
            [folder / "data"], small_model(), folder / "run", Settings(workers=1, kind="absorbance")
        )
    shutil.copytree(folder / "data", folder / "kept")
    return folder


@pytest.fixture
def run(made, tmp_path):
    shutil.copytree(made / "kept", made / "data", dirs_exist_ok=True)
    return shutil.copytree(made / "run", tmp_path / "run")


def flip(path, at):
    """Size and date stay, so only the content tells."""
    content, stamp = bytearray(path.read_bytes()), path.stat()
    content[at] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))


def test_a_sound_run_passes_though_its_files_lost_their_dates(run, made, cli):
    os.utime(made / "data" / "table.csv", (0, 0))
    steps = []
    found = verify(run, progress=lambda *step: steps.append(step))
    assert (found.problems, found.same, found.results, steps[-1]) == ([], 8, 8, (8, 8))
    assert "8 of 8 sources are as they were" in cli("inspect", run).stdout


def test_changed_and_lost_sources_are_named(run, made, cli):
    flip(tile_path(made / "data", 1, 0), 50_000)
    flip(made / "data" / "table.csv", -8)
    flip(made / "data" / "cube.img", -100)
    tile_path(made / "data", 0, 1).unlink()
    lines = [
        line.split(":")[0].split()[:2] for line in cli("inspect", run, status=1).stdout.splitlines()
    ]
    assert sorted(line for line in lines if line[0] in ("Changed", "Gone")) == [
        ["Changed", "cube.img"],
        ["Changed", "slide_0001_0000.dmd"],
        ["Changed", "table.csv"],
        ["Gone", "slide_0000_0001.dmd"],
    ]
    assert not verify(run, sources=False).problems


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE arrays SET probability = substr(probability, 3)", "size"),
        ("UPDATE arrays SET class_index = zeroblob(length(class_index))", "counts"),
        ("UPDATE overviews SET confidence = zeroblob(length(confidence))", "overview"),
        ("UPDATE arrays SET status = NULL", "malformed"),
        ("DELETE FROM arrays", "lost"),
        ("DELETE FROM models", "its model"),
        ("UPDATE entries SET notes = '['", "cannot be read"),
    ],
)
def test_a_journal_that_contradicts_itself_is_damaged(run, statement, cause):
    with closing(sqlite3.connect(run / JOURNAL, isolation_level=None)) as database:
        database.execute(statement)
    assert cause in " ".join(verify(run).damage)


def test_a_changed_model_and_a_spoilt_page_are_found(run):
    flip(next((run / "models").iterdir()), 100)
    assert "has been changed" in verify(run).damage[0]
    with (run / JOURNAL).open("r+b") as file:
        file.seek(5 * 16384)
        file.write(b"\xff" * 16384)
    assert "SQLite finds" in verify(run).damage[0]
