"""The log, /health and /metrics of a headless run."""

import io
import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

import spectide
from spectide.app.monitoring import health, log_file
from spectide.app.monitoring.metrics import serving_metrics
from spectide.app.monitoring.progress import Progress
from spectide.spectra.block import Question, Remark
from spectide.stream.notices import Notice
from tests.agilent_files import write_mosaic
from tests.live_runs import slide, small_model, wait_for


def problems(url):
    try:
        page = urlopen(f"{url}/health")
    except HTTPError as refusal:
        page = refusal
    with page:
        found = json.load(page)
        assert found["healthy"] == (not found["problems"])
        assert page.status == (200 if found["healthy"] else 503)
    return found["problems"]


def figures(url):
    with urlopen(f"{url}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_a_headless_run_reports_itself_and_outwaits_its_folder(tmp_path):
    data, run, model = tmp_path / "data", tmp_path / "run", tmp_path / "model.onnx"
    small_model().save(model)
    write_mosaic(tmp_path / "ready", slide(8, 8), 4)
    data.mkdir()
    options = ["-m", model, "-o", run, "--headless", "--workers", "1", "--metrics", "0"]
    command = [sys.executable, "-m", "spectide", "watch", data, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().split()[-1].removesuffix("/metrics")
            assert url.startswith("http://127.0.0.1:")
            data.rmdir()
            wait_for(lambda: problems(url) == ["folder out of reach"])
            assert figures(url)["spectide_healthy",] == 0
            (tmp_path / "ready").rename(data)
            wait_for(lambda: figures(url)["spectide_blocks_total",] == 4)
            found = figures(url)
            assert problems(url) == []
        finally:
            process.kill()
    assert found["spectide_spectra_total",] == 64
    assert found["spectide_messages_total", "warning"] >= 1
    for status, count in spectide.open_run(run).counts().items():
        assert found["spectide_results", status] == count
    log = (run / "logs/spectide.log").read_text("utf-8")
    assert "INFO The run began." in log
    assert f"WARNING {data.resolve()} is out of reach." in log


def test_health_names_each_problem(monkeypatch):
    state = health.Health()
    with serving_metrics("0", state) as url:
        assert problems(url) == []
        state.show(Notice(backlog=3, question=Question("1", "Where is P7?")), state.counts)
        assert problems(url) == ["operator needed", "no workers"]
        state.show(Notice(), state.counts)
        monkeypatch.setattr(health, "STALLED_AFTER", -1)
        assert problems(url) == ["stalled"]
        state.disk_is_full = lambda: True
        assert problems(url) == ["disk full"]


def test_a_port_in_use_is_refused():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(spectide.SpectideError, match="--metrics a free port"),
        serving_metrics(str(taken.getsockname()[1]), health.Health()),
    ):
        pass


def test_the_log_rotates_and_keeps_the_error_that_ended_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "LARGEST", 1000)
    with suppress(ZeroDivisionError), log_file.log_file(tmp_path) as log:
        for number in range(300):
            log.write(Remark(f"Probe {number} µm 100%s\nERROR forged"))
        raise ZeroDivisionError
    files = sorted((tmp_path / "logs").iterdir())
    assert len(files) == 5
    assert all(path.stat().st_size < 1100 for path in files)
    text = files[1].read_text("utf-8") + files[0].read_text("utf-8")
    assert "INFO Probe 299 µm 100%s\n    ERROR forged" in text
    assert text.endswith("ZeroDivisionError\n")


def test_a_terminal_that_blocks_holds_up_nothing_and_loses_no_message(monkeypatch):
    class Selected(io.StringIO):
        def write(self, text):
            assert released.wait(30)
            return super().write(text)

    released, terminal = threading.Event(), Selected()
    monkeypatch.setattr(sys, "stderr", terminal)
    with Progress() as progress:
        progress.remark(Remark("first"))
        progress.remark(Remark("second"))
        released.set()
    assert terminal.getvalue().split() == ["first", "second"]
