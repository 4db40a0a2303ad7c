"""The wheel, installed outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.long

ROOT = Path(__file__).parent.parent
LAYERS = ("spectra", "acquisition", "models", "stream", "app")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Built from a copy, so that no build folder is left in the checkout or reused from it."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in (*LAYERS, "spectide"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE":
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-compile", "--target", target, source], check=True)
    return target


def files(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in paths if "__pycache__" not in path.parts}


def test_every_file_is_installed_and_under_one_name(installed):
    for layer in LAYERS:
        assert files(installed / "spectide" / layer) == files(ROOT / layer)
    assert (installed / "spectide" / "py.typed").exists()
    assert not any((installed / layer).exists() for layer in LAYERS)


def test_the_installed_demo_runs(installed, cli, tmp_path):
    environment = {**os.environ, "PYTHONPATH": str(installed)}
    where = [sys.executable, "-c", "import spectide.app.cli as cli; print(cli.__file__)"]
    found = subprocess.check_output(where, cwd=tmp_path, env=environment, text=True)
    assert Path(found.strip()).is_relative_to(installed)
    done = cli("demo", "--headless", "--speed", 0, "-o", "run", cwd=tmp_path, env=environment)
    assert "simulated" in done.stdout.lower()
    assert (tmp_path / "run").is_dir()
