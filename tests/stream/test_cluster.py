"""`--cluster`, on a Dask scheduler and worker processes of the test's own, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pandas as pd
import pytest

import spectide
from spectide.app.runs.pipeline import Hooks, Settings, classify_inputs
from spectide.app.training import fitting_on
from spectide.stream.remote.cluster import Cluster
from spectide.testing import BloodPlates
from tests.agilent_files import write_mosaic
from tests.live_runs import slide, small_model
from tests.models.data import tissue
from tests.stored.make import PATIENTS

pytestmark = pytest.mark.long

SCHEDULER = "Scheduler(host='127.0.0.1', port=0, dashboard=False, dashboard_address='127.0.0.1:0')"
WORKER = "Worker(sys.argv[1], host='127.0.0.1', nthreads=1, dashboard_address='127.0.0.1:0')"
SERVE = """
import asyncio, sys
from distributed import Scheduler, Worker
async def serve():
    async with {} as server:
        print(server.address, flush=True)
        await server.finished()
asyncio.run(serve())
"""


class Servers(ExitStack):
    def start(self, server, *arguments):
        command = [sys.executable, "-P", "-c", SERVE.format(server), *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        process = self.enter_context(subprocess.Popen(command, **pipes))
        self.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def dask():
    with Servers() as servers:
        servers.scheduler = servers.start(SCHEDULER)
        servers.address = servers.scheduler.stdout.readline().strip()
        servers.workers = [servers.start(WORKER, servers.address) for _ in range(2)]
        assert all(worker.stdout.readline() for worker in servers.workers)
        yield servers


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    write_mosaic(folder / "data", slide(192, 192), 32)
    small_model().save(folder / "model.onnx")
    classify_inputs([folder / "data"], folder / "model.onnx", folder / "here", Settings(workers=1))
    return folder


def results(run):
    return spectide.open_run(run).results(probabilities=True)


def test_training_gives_the_same_figures(dask, cli, tmp_path):
    spectra = tissue(120)
    pd.concat([spectra.meta, pd.DataFrame(spectra.values, columns=spectra.axis)], axis=1).to_csv(
        tmp_path / "data.csv", index=False
    )
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('steps = [{ step = "pca", components = 5 }]\nclassifier = "lda"', "utf-8")
    options = "--recipe", recipe, "--group", "patient", "-o", tmp_path / "m.onnx"
    cli("train", tmp_path / "data.csv", *options, "--cluster", dask.address)
    here = spectide.train(spectide.read(tmp_path / "data.csv"), recipe, group="patient")
    assert json.loads((tmp_path / "m.json").read_bytes())["digest"] == here.digest


def test_the_folds_of_a_patient_model_are_fitted_there(dask, monkeypatch):
    wells, submitted = BloodPlates().training_spectra(16), []
    here = spectide.train(wells, PATIENTS, group="patient")
    result = Cluster.result
    monkeypatch.setattr(Cluster, "result", lambda *given: submitted.append(1) or result(*given))
    with fitting_on(dask.address):
        there = spectide.train(wells, PATIENTS, group="patient")
    assert there.content == here.content
    assert len(submitted) >= here.card.validation.folds


def test_a_killed_worker_changes_no_answer(dask, archive, tmp_path):
    batches = []

    def committed(answers):
        batches.append(len(answers))
        if sum(batches) >= 4:
            dask.workers[0].kill()

    inputs, model = [archive / "data"], archive / "model.onnx"
    outcome = classify_inputs(
        inputs, model, tmp_path, Settings(cluster=dask.address), Hooks(committed=committed)
    )
    assert (outcome.exit_status, sum(batches)) == (0, 36)
    assert max(batches) <= 4  # two blocks in flight for each thread
    assert dask.workers[0].poll() is not None
    pd.testing.assert_frame_equal(results(tmp_path), results(archive / "here"))


def test_a_run_that_loses_its_scheduler_is_resumed_without_it(dask, archive, tmp_path):
    def committed(answers):
        dask.scheduler.kill()

    inputs, model, again = [archive / "data"], archive / "model.onnx", []
    with pytest.raises(spectide.SpectideError, match=r"scheduler .* was lost"):
        classify_inputs(
            inputs, model, tmp_path, Settings(cluster=dask.address), Hooks(committed=committed)
        )
    kept = len(spectide.open_run(tmp_path).sources())
    classify_inputs(inputs, model, tmp_path, Settings(workers=1), Hooks(committed=again.extend))
    assert 0 < kept == 36 - len(again)
    pd.testing.assert_frame_equal(results(tmp_path), results(archive / "here"))


def test_a_missing_extra_and_a_bad_address_are_named(monkeypatch):
    with pytest.raises(spectide.SpectideError, match="no Dask scheduler"):
        Cluster("nonsense://")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(spectide.SpectideError, match=r'pip install "spectide\[cluster\]"'):
        Cluster("nonsense://")
