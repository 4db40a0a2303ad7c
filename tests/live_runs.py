"""A small model, slides for it, and `spectide watch` as a process to be disturbed."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import numpy as np
import psutil

import spectide
from tests.agilent_files import FIRST, SPACING

AXIS = SPACING * (FIRST + np.arange(80))
CLASSES = np.array(["gland", "stroma", "tumour"])
RECIPE = {"steps": [{"step": "pca", "components": 4}], "classifier": {"name": "lda"}}


def spectra_of(classes, seed=0):
    peaks = np.exp(-(((np.arange(80) - 20 * (1 + np.asarray(classes)[..., None])) / 6) ** 2))
    return (0.2 + peaks + np.random.default_rng(seed).normal(0, 0.01, peaks.shape)).astype("f4")


def small_model(seed=0):
    classes = np.arange(300) % 3
    spectra = spectide.Spectra(spectra_of(classes, seed), AXIS, {"label": CLASSES[classes]})
    return spectide.train(spectra, RECIPE, label="label", group=None, validate=False)


def slide(rows, cols, seed=1):
    return spectra_of(np.random.default_rng(seed).integers(0, 3, (rows, cols)), seed)


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def classified(run):
    return int((spectide.open_run(run).sources().outcome == "classified").sum())


@contextmanager
def watching(folder, model, run, *options):
    folder.mkdir(exist_ok=True)
    arguments = ["watch", folder, "-m", model, "-o", run, "--headless", "--workers", 2, *options]
    command = [sys.executable, "-m", "spectide", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("Watching")
            yield process
        finally:
            process.kill()
