"""Recording without a model, applying one, going back, and steering a live run."""

import os

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import spectide
from spectide import SpectideError
from spectide.app.runs.pipeline import Settings, classify_inputs
from spectide.spectra.block import Block, Question, Receipt, Standing
from spectide.stream import control
from spectide.stream.applying import apply_model
from spectide.stream.journal.reader import JournalReader
from spectide.stream.raw import read_source
from spectide.stream.workers.pool import WorkerPool
from tests.agilent_files import tile_path, write_mosaic
from tests.live_runs import AXIS, CLASSES, RECIPE, slide, small_model, spectra_of, watching
from tests.stream.live import found_in, labels_for, live

ONE = Settings(workers=1)


@pytest.fixture(scope="module")
def first():
    return small_model()


def renamed_model(axis=AXIS):
    """It names every class differently from the first."""
    classes = np.arange(300) % 3
    spectra = spectide.Spectra(spectra_of(classes), axis, {"label": CLASSES[classes - 1]})
    return spectide.train(spectra, RECIPE, label="label", group=None, validate=False)


@pytest.fixture(scope="module")
def second():
    return renamed_model()


def results(run):
    return spectide.open_run(run).results()


def test_a_run_without_a_model_takes_one_then_another_and_goes_back(tmp_path, first, second):
    picture, folder = slide(8, 16), tmp_path / "run"
    write_mosaic(tmp_path / "data", picture, 4)
    found = found_in(tmp_path / "data")
    late = [finding for finding in found if isinstance(finding, Block)][-2:]
    with live(folder, None, WorkerPool(1)) as run:
        run.feed(finding for finding in found if finding not in late)
        run.until(lambda: len(run.commits) == 6)
        with JournalReader(folder) as reader:
            for entry in reader.entries():
                assert (entry.outcome, entry.spectra) == ("recorded", 0)
                tile = picture[entry.place.row :, entry.place.col :][:4, :4].reshape(16, -1)
                assert_array_equal(read_source(reader, entry).values, tile)
                some = read_source(reader, entry, bands=[70, 3], pixels=[14, 1, 6])
                assert_array_equal(some.values, tile[[14, 1, 6]][:, [3, 70]])

        control.send(folder, control.Pause())
        assert apply_model(folder, first).live
        run.feed(late)
        run.until(lambda: run.notice.paused and run.notice.backlog == 2)
        assert (run.notice.reclassifying, len(run.commits)) == (6, 6)
        control.send(folder, control.Resume())
        run.until(lambda: len(run.commits) == 14)
        assert [block for block, _ in run.commits[6:8]] == late
        assert list(results(folder).label) == labels_for(first, picture)

        with pytest.raises(SpectideError, match="does not suit"):
            apply_model(folder, renamed_model(AXIS + 2000))
        with pytest.raises(SpectideError, match="not an ONNX file"):
            control.send(folder, control.ApplyModel(b"junk"))
        apply_model(folder, second)
        run.until(lambda: len(run.commits) == 22)
        assert list(results(folder).label) == labels_for(second, picture)
        assert set(results(folder).model) == {second.digest}

        apply_model(folder, first.digest)
        assert list(results(folder).label) == labels_for(first, picture)
    assert len(run.commits) == 22


def test_switching_to_and_fro_while_blocks_come_leaves_one_models_answers(tmp_path, first, second):
    picture, folder = slide(24, 32), tmp_path / "run"
    write_mosaic(tmp_path / "data", picture, 4)
    found = found_in(tmp_path / "data")
    with live(folder, first, WorkerPool(2)) as run:
        run.until(lambda: run.notice.workers == 2)
        for turn in range(5):
            run.feed(found[len(found) * turn // 5 : len(found) * (turn + 1) // 5])
            control.send(folder, control.ApplyModel((second, first)[turn % 2].content))
    assert list(results(folder).label) == labels_for(second, picture)
    assert not run.heard("worker")


def test_a_finished_run_keeps_the_results_of_sources_that_changed(tmp_path, first, second):
    picture, data, run = slide(4, 16), tmp_path / "data", tmp_path / "run"
    write_mosaic(data, picture, 4)
    classify_inputs([data], first, run, ONE)
    os.utime(tile_path(data, 0, 0), (5, 5))
    tile_path(data, 1, 0).unlink()
    kept = ["slide_0000_0000.dmd", "slide_0001_0000.dmd"]
    assert sorted(apply_model(run, second, workers=1).kept) == kept
    found = results(run)
    assert list(found.label[found.col < 8]) == labels_for(first, picture[:, :8])
    assert list(found.label[found.col >= 8]) == labels_for(second, picture[:, 8:])
    assert spectide.open_run(run).events().message.str.contains("keeps its earlier").sum() == 2
    with JournalReader(run) as reader, pytest.raises(SpectideError, match="has changed"):
        read_source(reader, min(reader.entries(), key=lambda entry: entry.source))
    assert control.state_of(run) == "ended"
    with pytest.raises(control.NotLiveError):
        control.send(run, control.Pause())


def test_a_killed_run_resumes_its_switch_by_the_command_that_began_it(tmp_path, first, second):
    picture, data, run = slide(4, 16), tmp_path / "data", tmp_path / "run"
    write_mosaic(data, picture, 4)
    first.save(tmp_path / "first.onnx")
    classify_inputs([data], first, run, ONE)
    with watching(data, tmp_path / "first.onnx", run) as process:
        assert control.state_of(run) == "live"
        assert os.name != "posix" or (run / control.CONTROL_FILE).stat().st_mode & 0o77 == 0
        control.send(run, control.Pause())
        apply_model(run, second)
        process.kill()
        process.wait()
    assert control.state_of(run) == "cut short"
    assert set(results(run).model) == {first.digest}
    data = data.rename(tmp_path / "moved")
    classify_inputs([data], tmp_path / "first.onnx", run, ONE)
    assert list(results(run).label) == labels_for(second, picture)
    assert classify_inputs([data], None, run, ONE).exit_status == 0


def test_commands_reach_the_sources_owner_and_only_a_fitting_answer_is_taken(tmp_path):
    heard, receipt = [], Receipt()
    question = Question("grip-7", "Is the plate in the reader?", ("yes", "no"))
    answer = control.OperatorAnswer("grip-7", "no")
    with live(tmp_path, None, WorkerPool(1), command=heard.append) as run:
        run.feed([Standing(True, question), receipt])
        assert receipt.done.wait(60)
        run.until(lambda: run.notice.question == question and run.notice.paused)
        for change, refusal in [({"answer": "maybe"}, "yes, no"), ({"question": "x"}, "not wait")]:
            with pytest.raises(SpectideError, match=refusal):
                control.send(tmp_path, msgspec.structs.replace(answer, **change))
        with pytest.raises(SpectideError, match="does not know"):
            control.send(tmp_path, {"type": "Explode"})
        control.send(tmp_path, answer)
        with pytest.raises(SpectideError, match="not waiting"):
            control.send(tmp_path, answer)
        control.send(tmp_path, control.Stop())
        run.until(lambda: run.notice.finished)
    assert heard == [answer, control.Stop()]
