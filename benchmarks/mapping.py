"""Adaptive mapping against the full raster, on simulated sections.

python -m benchmarks.mapping
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spectide import Spectra
from spectide.acquisition.mapping.planner import DOUBTFUL, UNMEASURED, survey
from spectide.acquisition.simulator.specimen import Specimen
from spectide.app.slide_simulation import slide_model
from spectide.models.model import Model
from spectide.spectra.arrays import Array
from spectide.spectra.status import Status

SEEDS = range(300, 310)  # none that the planner was tuned on
STEP = 10  # µm
CASES = (((280, 280), (4,)), ((48, 64), (4,)))  # the field in points, and values of `coarse`


class Score(NamedTuple):
    measured: float  # each is a share
    agreement: float
    tissue_agreement: float
    travel: float  # of the raster's


def raster(specimen: Specimen, model: Model) -> tuple[Array, Array]:
    """Each pixel's class, or its status where it has none; and the same as the planner hears it."""
    values = np.vstack([specimen.row(row) for row in range(specimen.rows)])
    found = model.predict(Spectra(values, specimen.axis))
    shown = np.where(found.class_index < 0, 100 + found.status_code, found.class_index)
    answers = np.where(np.isin(found.status_code, (Status.OK, Status.EMPTY)), shown, DOUBTFUL)
    return shown.reshape(specimen.rows, -1), answers.reshape(specimen.rows, -1)


def score(shown: Array, answers: Array, coarse: int) -> Score:
    known, path = np.full(answers.shape, UNMEASURED), []
    while (found := survey(known, coarse)).wanted:
        path += found.wanted
        points = tuple(np.transpose(found.wanted))
        known[points] = answers[points]
    same = np.where(found.donors < 0, shown, shown.ravel()[found.donors]) == shown
    travel = sum(math.dist(*pair) for pair in pairwise(path))
    tissue = same[shown != 100 + Status.EMPTY]
    return Score(len(path) / shown.size, same.mean(), tissue.mean(), travel / shown.size)


def main() -> None:
    print("| Field | `coarse` | Measured | Agreement | Within tissue | Travel |")
    print("|---|---|---|---|---|---|")
    models = {seed: slide_model(Specimen(seed, step=STEP).slide) for seed in SEEDS}
    for (rows, cols), choices in CASES:
        rasters = [raster(Specimen(seed, rows, cols, STEP), models[seed]) for seed in SEEDS]
        for coarse in choices:
            scores = np.array([score(*each, coarse) for each in rasters]).T
            spans = " | ".join(f"{100 * s.min():.1f}–{s.max():.1%}" for s in scores)
            print(f"| {cols} × {rows} | {coarse} | {spans} |", flush=True)


if __name__ == "__main__":
    main()
