import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import msgspec
import pytest

from spectide import SpectideError, open_run
from spectide.spectra.block import BandMajor, Picture, Place
from spectide.spectra.status import Status
from spectide.stream.journal.reader import JournalReader
from spectide.stream.journal.records import Failure, PassedOver, Result
from spectide.stream.journal.writer import Journal
from tests.conftest import ROOT
from tests.stream.journals import MODEL, StoredModel, file, started, tile, written

OTHER = StoredModel("b2", ("tumour", "fat"), ("#111111", "#222222"), content=b"another")


def labels(folder):
    return open_run(folder).results().label.tolist()


def test_a_result_survives_the_wire_and_counts_once(tmp_path):
    block, result = tile([[0, 1], [-1, 2]])
    result = msgspec.msgpack.decode(msgspec.msgpack.encode(result), type=Result)
    with started(tmp_path, 2, 2) as journal:
        assert journal.admit(block)
        journal.commit([(block, result), (block, result)])
        journal.commit([(block, result), (block, Failure("a late report"))])
        assert journal.counts() == dict(zip(Status, [3, 0, 0, 1, 0, 0], strict=True))
    with started(tmp_path) as journal:
        assert journal.resumed
        assert not journal.admit(block)
        assert journal.counts()[Status.OK] == 3
    assert labels(tmp_path) == ["stroma", "tumour", "", "gland"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_revision_seen_last_wins_in_any_order_of_answers(tmp_path, order):
    old, new = tile([[0]], revision="old"), tile([[1]], revision="new")
    with started(tmp_path) as journal:
        assert journal.admit(old[0])
        assert journal.admit(new[0])
        for answer in [old, new][::order]:
            journal.commit([answer])
        assert labels(tmp_path) == ["tumour"]
        history = open_run(tmp_path).results(history=True)
        assert dict(zip(history.revision, history.current, strict=True)) == {"old": 0, "new": 1}
        assert not journal.admit(old[0])  # the old file is put back
        assert labels(tmp_path) == ["stroma"]
        assert journal.counts()[Status.OK] == 1


def test_failed_missing_and_passed_over_sources(tmp_path):
    late, broken = tile([[1, 1]], 1, 0), tile([[0, 0]])
    with started(tmp_path, 2, 2) as journal:
        journal.commit([(broken[0], Failure("cut short")), (file("a", [0])[0], Failure("junk"))])
        journal.commit([(file("background.0", [0])[0], PassedOver("a background"))])
        marks = [(late[0].source, late[0].place), ("a", None), ("w", {"well": "B07"})]
        journal.mark_missing(marks)
        assert not journal.admit(broken[0])
        assert journal.unfinished() == 4
    results = open_run(tmp_path).results()
    assert results.status.tolist() == [*["failed"] * 2, *["missing"] * 2, "failed", "missing"]
    assert results.reason[[0, 4]].tolist() == ["cut short", "junk"]
    assert results.well[5] == "B07"
    assert open_run(tmp_path).sources().set_index("source").outcome["background.0"] == "passed"
    with started(tmp_path) as journal:
        assert journal.admit(broken[0])
        journal.commit([broken, late])
        assert list(journal.counts().values()) == [4, 0, 0, 0, 1, 1]
    assert list(open_run(tmp_path).counts().values()) == [4, 0, 0, 0, 1, 1]


def test_a_batch_with_a_misfit_stores_nothing(tmp_path):
    with started(tmp_path) as journal:
        with pytest.raises(SpectideError, match="does not fit its 2 spectra"):
            journal.commit([tile([[0]]), (tile([[0, 0]], 1)[0], tile([[0]])[1])])
        assert not any(journal.counts().values())
        assert labels(tmp_path) == []


def test_another_model_is_refused_unless_switched_to(tmp_path):
    written(tmp_path, tile([[1]]), tile([[2]], 1))
    with Journal(tmp_path) as journal:
        with pytest.raises(SpectideError, match=r"another model.*leave out -m"):
            journal.use_model(OTHER)
        assert journal.model_path("a1").read_bytes() == MODEL.content
        journal.use_model(OTHER, switch=True)
        assert journal.admit(tile([[1]])[0])
        journal.commit([tile([[1]], model=OTHER)])
        results = open_run(tmp_path).results(probabilities=True)
        assert results[["label", "model"]].to_numpy().tolist() == [["fat", "b2"], ["gland", "a1"]]
        assert results.p_fat.isna().tolist() == [False, True]
        journal.use_model(MODEL, switch=True)
        assert not journal.admit(tile([[1]])[0])
        assert labels(tmp_path) == ["tumour", "gland"]


def test_provenance_and_events_are_kept(tmp_path):
    block, result = tile([[0]])
    data = BandMajor("t.dmd", 1020, 4, True, b"\0\xff" * 8, "absorbance", "cm-1")
    answer = msgspec.structs.replace(result, notes=("Resampled.",))
    with started(tmp_path) as journal:
        journal.commit([(msgspec.structs.replace(block, data=data), answer)])
        journal.event("A worker ended.", "warning")
    with JournalReader(tmp_path) as reader:
        assert reader.block(reader.entries()[0]).data == data
    source = open_run(tmp_path).sources().iloc[0]
    assert (source.path, source.digest, source.notes) == ("t.dmd", "xxh3_128:0f", "Resampled.")
    assert (source.digest_offset, source.digest_length) == (1020, 64)
    assert source.written.timestamp() == 1000
    assert open_run(tmp_path).events().message.tolist() == ["A worker ended."]


def test_pictures_grow_and_namesakes_are_told_apart(tmp_path):
    with started(tmp_path, 2, 2) as journal:
        journal.commit([tile([[0, 0]], 4, 2)])
        journal.add_picture(Picture("slide", "slide", 2, 6))
        journal.add_picture(Picture("again", "slide", 1, 1))
        journal.mark_missing([("gone", Place("again", 1, 0, 1, 1))])
    expected = [Picture("slide", "slide", 5, 6, 5.5), Picture("again", "slide (2)", 2, 1)]
    assert open_run(tmp_path).pictures == expected


def test_the_journal_file_alone_is_complete_when_a_viewed_run_ends(tmp_path):
    with started(tmp_path / "run") as journal:
        viewing = JournalReader(journal.folder)
        journal.commit([tile([[1]])])
    with viewing:
        shutil.copy(journal.folder / "journal.sqlite", tmp_path)
    assert labels(tmp_path) == ["tumour"]


def test_folders_that_are_not_ours_are_refused_and_left_alone(tmp_path):
    (tmp_path / "thesis.docx").write_text("years of work")
    with pytest.raises(SpectideError, match=r"not empty.*thesis\.docx"):
        Journal(tmp_path)
    with pytest.raises(SpectideError, match="is a file"):
        Journal(tmp_path / "thesis.docx")
    with pytest.raises(SpectideError, match="not a run folder"):
        open_run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.docx"]


@pytest.mark.parametrize("opener", [Journal, open_run])
def test_newer_foreign_and_damaged_journals_are_refused(tmp_path, opener):
    path = written(tmp_path) / "journal.sqlite"
    for pragma, message in ("user_version", "format 2.*Upgrade"), ("application_id", "another"):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"PRAGMA {pragma} = 2")
        with pytest.raises(SpectideError, match=message):
            opener(tmp_path)
    path.write_bytes(b"junk" * 1000)
    with pytest.raises(SpectideError, match="not a database"):
        opener(tmp_path)


def test_a_killed_writer_frees_the_folder_and_keeps_what_it_committed(tmp_path):
    script = """
import itertools, sys
from tests.stream.journals import started, tile
journal = started(sys.argv[1])
for row in itertools.count():
    journal.commit([tile([[1] * 9], row, 0), tile([[2] * 9], row, 9)])
    print(row + 1, flush=True)
"""
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as writer:
        try:
            while int(writer.stdout.readline()) < 20:
                pass
            with pytest.raises(SpectideError, match="Another Spectide"):
                Journal(tmp_path)
            assert len(labels(tmp_path)) >= 20 * 18
        finally:
            writer.kill()
        acknowledged = max([20, *map(int, writer.stdout.read().split())])
    with started(tmp_path) as journal:
        assert journal.counts()[Status.OK] in (18 * acknowledged, 18 * (acknowledged + 1))
