"""`watch` and `classify`, as real processes."""

import shutil
import signal

import numpy as np
import pandas as pd
import psutil
import pytest

import spectide
from spectide.stream.notices import Subscriber
from tests.agilent_files import tile_content, tile_path, write_header, write_mosaic, write_tile
from tests.live_runs import AXIS, classified, has_ended, slide, small_model, wait_for, watching


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    small_model().save(path)
    return path


def results(run):
    return spectide.open_run(run).results()


def labels_for(model, picture):
    spectra = spectide.Spectra(picture.reshape(-1, len(AXIS)), AXIS)
    return list(spectide.load_model(model).predict(spectra).label)


def stop(process):
    process.send_signal(signal.SIGINT)
    return process.wait(60)


def test_real_collagen_spectra_arrive_as_a_mosaic_and_are_labelled_right_way_up(samples, tmp_path):
    collagen = spectide.read(samples / "labelled/ftir_collagen.csv")
    order = np.random.default_rng(0).permutation(len(collagen))
    steps = [
        {"step": "savgol", "window": 9, "order": 2, "derivative": 2},
        {"step": "normalise", "by": "vector"},
        {"step": "pca", "components": 20},
    ]
    recipe = {"steps": steps, "classifier": {"name": "lda"}}
    trained = spectide.train(
        collagen[order[:366]], recipe, label="label", group=None, validate=False
    )
    trained.save(tmp_path / "model.onnx")
    shown = np.resize(order[366:], (16, 24))
    picture, data, run = collagen.values[shown], tmp_path / "data", tmp_path / "run"
    spacing = collagen.axis[-1] / 467

    with watching(data, tmp_path / "model.onnx", run) as process:
        for index, (x, y) in enumerate([(2, 1), (0, 0), (1, 1), (2, 0), (0, 1), (1, 0)]):
            write_tile(data, picture, 8, x, y, "Collagen")
            if index == 2:
                write_header(data, 234, "Collagen", spacing=spacing, first=234)
        wait_for(lambda: classified(run) == 6)
        assert stop(process) == 0

    found = results(run)
    truth = collagen.meta.label.to_numpy()[shown[found.row, found.col]]
    assert len(found) == 16 * 24
    assert (found.label == truth)[:365].mean() >= 0.95


def test_killed_workers_lose_nothing_and_a_killed_watch_resumes_to_equal_classify(
    model, tmp_path, cli
):
    picture, data, run = slide(24, 32), tmp_path / "data", tmp_path / "run"
    tiles = [(x, y) for y in range(6) for x in range(8)]
    with watching(data, model, run) as process, Subscriber(run) as notices:
        write_header(data, len(AXIS))
        write_tile(data, picture, 4, 0, 0)
        wait_for(lambda: classified(run) == 1)
        workers = psutil.Process(process.pid).children()
        assert len(workers) == 2
        for worker in workers:
            worker.suspend()
        for x, y in tiles[1:20]:
            write_tile(data, picture, 4, x, y)
        wait_for(lambda: (notice := notices.receive(1)) and notice.backlog == 19)
        for worker in workers:
            worker.kill()
        wait_for(lambda: classified(run) == 20)

        second = cli("classify", data, "-m", model, "-o", run, "--workers", 1, status=2)
        assert "Another Spectide" in second.stderr

        workers = psutil.Process(process.pid).children()
        for x, y in tiles[20:40]:
            write_tile(data, picture, 4, x, y)
        process.kill()
        wait_for(lambda: all(map(has_ended, workers)))

    before = spectide.open_run(run).sources()
    for x, y in tiles[40:]:
        write_tile(data, picture, 4, x, y)
    cli("watch", data, "-m", model, "-o", run, "--headless", "--idle-exit", 0.2)
    cli("classify", data, "-m", model, "-o", tmp_path / "batch")

    pd.testing.assert_frame_equal(results(run), results(tmp_path / "batch"))
    assert list(results(run).label) == labels_for(model, picture)
    after = spectide.open_run(run).sources(history=True)
    assert len(after) == 48
    assert set(before.committed) <= set(after.committed)


def test_a_troubled_folder_ends_with_every_fault_on_record(model, tmp_path):
    first, second, data = slide(8, 8), slide(8, 8, seed=2), tmp_path / "data"
    run = data / "run"
    with watching(data, model, run) as process:
        (data / "broken.0").write_bytes(b"\n\n\xfe\xfe" + bytes(30))
        write_mosaic(data, first, 4, skip=[(0, 1), (1, 1)])
        whole = tile_content(first[4:, 4:])
        with tile_path(data, 1, 1).open("wb", buffering=0) as slow:
            slow.write(whole[: 1020 + 4 * len(AXIS) * 4])
            wait_for(lambda: classified(run) == 2)
            slow.write(whole[1020 + 4 * len(AXIS) * 4 :])
        wait_for(lambda: classified(run) == 3)
        write_tile(data, second, 4, 0, 0)
        wait_for(lambda: len(spectide.open_run(run).sources(history=True)) == 5)
        workers = psutil.Process(process.pid).children()
        assert stop(process) == 1
        assert all(map(has_ended, workers))

    by_source = dict(list(results(run).groupby("source")))
    assert list(by_source["broken.0"].status) == ["failed"]
    assert list(by_source["slide_0000_0001.dmd"].status) == ["missing"] * 16
    assert list(by_source["slide_0000_0000.dmd"].label) == labels_for(model, second[:4, :4])
    assert list(by_source["slide_0001_0001.dmd"].label) == labels_for(model, first[4:, 4:])


def test_a_second_acquisition_of_one_name_leaves_the_first_map_as_it_was(model, tmp_path, cli):
    first, second, data, run = slide(4, 8), slide(4, 8, seed=2), tmp_path / "data", tmp_path / "run"
    write_mosaic(data, first, 4)
    cli("classify", data, "-m", model, "-o", run)
    write_mosaic(data, second, 4, skip=[(1, 0)])
    cli("watch", data, "-m", model, "-o", run, "--headless", "--idle-exit", 0)
    assert [picture.name for picture in spectide.open_run(run).pictures] == ["slide", "slide (2)"]
    expected = labels_for(model, first) + labels_for(model, second[:, :4])
    assert list(results(run).label) == expected


def test_tables_of_a_stated_kind_and_backgrounds_in_one_folder(model, samples, tmp_path, cli):
    picture, data, run = slide(1, 6), tmp_path / "data", tmp_path / "run"
    data.mkdir()
    pd.DataFrame(10 ** -picture[0], columns=AXIS).to_csv(data / "cells.csv", index=False)
    (data / "plate map.csv").write_text("well,patient\nA1,x\nA2,y\n")
    shutil.copy(samples / "files/opus/background.0", data)
    done = cli("classify", data, "-m", model, "-o", run, "--kind", "transmittance", "--workers", 1)
    assert list(results(run).label) == labels_for(model, picture)
    assert "converted from transmittance" in done.stderr
    assert "background.0" in done.stderr


def test_data_that_the_model_refuses_get_one_message_and_leave_no_run(
    model, samples, tmp_path, cli
):
    mosaic = samples / "files/agilent/mosaic_agg1024"
    done = cli("classify", mosaic, "-m", model, "-o", tmp_path / "run", "--workers", 1, status=2)
    assert len(done.stderr.splitlines()) == 1
    assert "lack points" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("command", "source", "run", "message"),
    [
        ("watch", "nowhere", "run", "not a folder"),
        ("classify", "nowhere", "run", "no such file"),
        ("classify", "empty", "run", "No spectra were found"),
        ("watch", "empty", "empty", "inside the run folder"),
    ],
)
def test_bad_usage_is_refused(model, tmp_path, cli, command, source, run, message):
    (tmp_path / "empty").mkdir()
    done = cli(command, source, "-m", model, "-o", run, "--workers", 1, status=2, cwd=tmp_path)
    assert message in done.stderr


def test_a_run_without_a_model_says_what_waits_for_one(tmp_path, cli):
    write_mosaic(tmp_path / "data", slide(4, 8), 4)
    options = ("-o", tmp_path / "run", "--headless", "--idle-exit", 0, "--workers", 1)
    said = cli("watch", tmp_path / "data", *options).stdout
    assert "wait for a model: 2." in said
    assert "0 spectra." not in said
    refused = cli(
        "export", tmp_path / "run", "-o", tmp_path / "a.xlsx", "--format", "csv", status=2
    )
    assert "no workbooks" in refused.stderr
