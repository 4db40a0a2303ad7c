import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import spectide  # noqa: F401 (turns off telemetry before any test imports onnxruntime)

# Idle threads that spin would take the cores from the other tests.
os.environ |= {"OPENBLAS_THREAD_TIMEOUT": "4", "OMP_WAIT_POLICY": "passive"}

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _nothing_left_behind(tmp_path_factory):
    """Instruments' locks and Dask's scratch folder would stay in the system's temporary folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("PROGRAMDATA", "DASK_TEMPORARY_DIRECTORY"):
            patch.setenv(name, str(tmp_path_factory.mktemp("shared")))
        yield


@pytest.fixture(scope="session")
def samples():
    """The folder of real instrument files, which is not part of the project."""
    folder = Path(os.environ.get("SPECTIDE_SAMPLES", ROOT.parent / "shared" / "samples"))
    if not folder.is_dir():
        pytest.skip(f"no samples at {folder}; set SPECTIDE_SAMPLES")
    return folder.resolve()


@pytest.fixture(scope="session")
def cli():
    """Runs `spectide` in a process of its own, and checks its exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "spectide", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


def pytest_collection_finish():
    gc.freeze()  # or every full collection would search all that the libraries hold


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip fails, so that a missing sample or browser cannot pass unnoticed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report
