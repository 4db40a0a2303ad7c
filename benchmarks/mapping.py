"""Adaptive mapping against the full raster, on simulated sections.

python -m benchmarks.mapping
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spectide import Spectra
from spectide.acquisition.mapping.planner import Point
from spectide.acquisition.mapping.survey import Answer, Survey
from spectide.acquisition.simulator.specimen import Specimen
from spectide.app.simulations.slide import slide_model
from spectide.models.model import Model
from spectide.spectra.arrays import Array
from spectide.spectra.status import Status

SEEDS = range(500, 520)  # none that the planner was tuned on
SIDE, COARSE = 280, 4  # points across a section at the simulator's step, and the rig's default
STATUSES = 100  # added to a status where it stands for a label


class Raster(NamedTuple):
    """Each pixel's class, or its status where it has none; and the same as the planner hears it."""

    shown: Array
    answers: Array

    def part(self, top: int, left: int, rows: int, cols: int) -> "Raster":
        return Raster(*(each[top : top + rows, left : left + cols] for each in self))


class Score(NamedTuple):
    measured: float  # each is a share
    agreement: float
    tissue_agreement: float
    travel: float  # of the raster's
    at_a_third: float  # the agreement after the last pass that ends within a third of the points


def raster(specimen: Specimen, model: Model) -> Raster:
    values = np.vstack([specimen.row(row) for row in range(specimen.rows)])
    found = model.predict(Spectra(values, specimen.axis))
    shown = np.where(found.class_index < 0, STATUSES + found.status_code, found.class_index)
    stored = np.rint(np.nan_to_num(found.probability) * 65535).tolist()  # as a run keeps them
    points = zip(found.status_code.tolist(), found.class_index.tolist(), stored, strict=True)
    answers = (Answer.of(status, model.classes, index, each) for status, index, each in points)
    shape = specimen.rows, specimen.cols
    return Raster(shown.reshape(shape), np.fromiter(answers, object).reshape(shape))


def score(field: Raster) -> Score:
    shown = field.shown
    survey = Survey((shown.shape[0], shown.shape[1]), COARSE)
    known: dict[Point, Answer] = {}
    while True:
        wanted = survey.wanted(known)
        same = (survey.risk < 1) & ((survey.donors < 0) | (shown.ravel()[survey.donors] == shown))
        if len(known) <= shown.size / 3:
            at_a_third = same.mean()
        if not wanted:
            break
        known |= {point: field.answers[point] for point in wanted}
    travel = sum(math.dist(*pair) for pair in pairwise(known))
    tissue = same[shown != STATUSES + Status.EMPTY]
    measured = len(known) / shown.size
    return Score(measured, same.mean(), tissue.mean(), travel / shown.size, at_a_third)


def fields(seed: int) -> Iterator[tuple[str, Raster]]:
    model, random = slide_model(Specimen(seed).slide), np.random.default_rng(seed)
    section = raster(Specimen(seed, SIDE, SIDE), model)
    yield "A whole section, 280 × 280", section
    for rows, cols in ((140, 140), (48, 64), (24, 32)):
        while True:
            top, left = random.integers((SIDE - rows + 1, SIDE - cols + 1))
            part = section.part(top, left, rows, cols)
            if (part.shown == STATUSES + Status.EMPTY).mean() < 0.5:
                break
        yield f"{cols} × {rows}, at a random place", part
    yield "64 × 48, at the simulator's place", raster(Specimen(seed, 48, 64), model)
    yield "32 × 24, the simulator's default", raster(Specimen(seed), model)
    yield "64 × 48 there, at a step of 5 µm", raster(Specimen(seed, 48, 64, 5), model)


def main() -> None:
    found = defaultdict(list)
    for seed in SEEDS:
        for name, field in fields(seed):
            found[name].append(score(field))
    print("| Field | Measured | Agreement | In tissue | Travel | At a third | ≤ ⅓ | ≥ 97% | Both |")
    print("|---" * 9 + "|")
    for name, each in found.items():
        scores = 100 * np.array(each).T
        spans = [f"{np.median(s):.1f}% ({s.min():.1f}–{s.max():.1f})" for s in scores]
        is_cheap, is_good = scores[0] <= 100 / 3, scores[1] >= 97
        counts = [str(met.sum()) for met in (is_cheap, is_good, is_cheap & is_good)]
        print("|", " | ".join([name, *spans, *counts]), "|")


if __name__ == "__main__":
    main()
