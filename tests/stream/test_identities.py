"""Wells' metadata, and files that change their names."""

import os
import shutil
import subprocess
import sys

import pytest

import spectide
from spectide.app.runs.pipeline import Hooks, Settings, classify_inputs
from spectide.spectra.block import Missing, file_block
from spectide.spectra.wells import well_in_name
from spectide.stream.workers.pool import WorkerPool
from tests.agilent_files import write_mosaic
from tests.live_runs import AXIS, CLASSES, slide, small_model, spectra_of
from tests.spectra import writers
from tests.stream.live import live

ONE = Settings(workers=1, wells=True)


@pytest.fixture(scope="module")
def model():
    return small_model()


def write_well(path, label, written=1000):
    data = writers.opus_data(writers.ABSORBANCE, AXIS, spectra_of([label]))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(writers.opus_blocks([*data, (0xA0, writers.opus_parameters(fe3="H12"))]))
    os.utime(path, (written, written))


def test_a_sources_metadata_overrides_the_files_and_a_well_counts_once(tmp_path, model):
    data, run = tmp_path / "data", tmp_path / "run"
    write_well(data / "s_A1.0", 0, written=2000)
    write_well(data / "s_A1.1", 1)
    (data / "s_A2.0").write_bytes(b"\n\n\xfe\xfe" + bytes(30))

    def classified(plate):
        def identify(block):
            well = well_in_name(block.source)
            return block.labelled(f"{plate}/{well}", {"plate": plate, "well": well})

        absent = Missing((("P1/A03", {"plate": "P1", "well": "A03"}),))
        hooks = Hooks(identify=identify, at_end=lambda: [absent], committed=answers.extend)
        classify_inputs([data], model, run, ONE, hooks)
        return spectide.open_run(run).results()

    answers = []
    found = classified("P1")
    assert found[["plate", "well", "label", "status"]].to_numpy().tolist() == [
        ["P1", "A01", CLASSES[0], "ok"],
        ["P1", "A02", "", "failed"],
        ["P1", "A03", "", "missing"],
    ]
    assert found.reason[1].startswith("P1/A02: The file is incomplete")
    assert sorted(block.source for block, _ in answers) == ["P1/A01", "P1/A02"]
    assert list(classified("P2").query("status == 'ok'").source) == ["P2/A01"]


def test_a_renamed_file_or_mosaic_counts_once_and_a_copy_twice(tmp_path, model):
    data, run = tmp_path / "data", tmp_path / "run"
    write_mosaic(data / "old", slide(4, 8), 4)
    for label, name in enumerate(["moved.0", "copied.0", "archived.0"]):
        write_well(data / name, label)
    classify_inputs([data], model, run, ONE)
    (data / "old").rename(data / "new")
    (data / "moved.0").rename(data / "new" / "renamed.0")
    (data / "archived.0").unlink()
    shutil.copy2(data / "copied.0", data / "copy.0")
    classify_inputs([data], model, run, ONE)
    done = spectide.open_run(run)
    tiles = ["new/slide_0000_0000.dmd", "new/slide_0001_0000.dmd"]
    assert list(done.sources().source) == [
        "archived.0",
        "copied.0",
        "copy.0",
        "new/renamed.0",
        *tiles,
    ]
    assert [picture.name for picture in done.pictures] == ["new/slide"]


def test_a_file_that_is_renamed_before_it_is_read_is_no_failure(tmp_path, model):
    write_well(tmp_path / "before.0", 0, written=1000.5)
    before = file_block(tmp_path / "before.0", "before.0")
    after = file_block((tmp_path / "before.0").rename(tmp_path / "after.0"), "after.0")
    with live(tmp_path / "run", model, WorkerPool(1)) as run:
        run.feed([before, after])
    assert list(spectide.open_run(tmp_path / "run").results().source) == ["after.0"]
    assert run.heard("renamed")


def test_a_worker_that_expects_wells_imports_nothing_for_the_first(tmp_path, model):
    write_well(tmp_path / "well.0", 0)
    model.save(tmp_path / "model.onnx")
    code = """
import sys, pathlib, hashlib
from spectide.spectra.block import file_block
from spectide.stream.workers import worker
from spectide.stream import messages as m
content = pathlib.Path("model.onnx").read_bytes()
orders = [m.Work(0, file_block(pathlib.Path("well.0"), "well"))]
orders.append(m.UseModel(content, hashlib.sha256(content).hexdigest(), True))
seen = []
def send(reply):
    seen.append(set(sys.modules))
    if not orders:
        print(reply.result.meta["well"], "pandas" in sys.modules, *seen[1] - seen[0])
        sys.exit()
worker.serve(orders.pop, send, worker.Files())
"""
    said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert said.split() == ["['H12']", "False"]


def test_an_incomplete_mosaic_takes_its_gaps_along_when_it_is_renamed(tmp_path, model):
    data, run = tmp_path / "data", tmp_path / "run"
    write_mosaic(data / "a", slide(8, 8), 4, skip=[(1, 1)])
    for name, following in ("ab", "ba", "ac"):
        outcome = classify_inputs([data], model, run, ONE)
        found = spectide.open_run(run)
        assert [picture.name for picture in found.pictures] == [f"{name}/slide"]
        assert (outcome.unfinished, found.counts()["missing"], len(found.results())) == (1, 16, 64)
        (data / name).rename(data / following)
