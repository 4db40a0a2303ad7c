"""What `auto` compares. The plan depends on the data's modality and size, never on a clock."""

from dataclasses import dataclass
from math import ceil, log2, sqrt
from typing import Literal

import numpy as np

from ...spectra.spectra import WAVENUMBER, Kind
from ..classifiers.base import Classifier
from ..classifiers.discriminant import LDA
from ..classifiers.forest import Forest
from ..classifiers.logistic import Logistic
from ..classifiers.svm import SVM
from ..examples import Examples
from ..folds import FOLDS
from ..steps.base import Step
from ..steps.cut import Cut
from ..steps.intensities import Power
from ..steps.normalise import Normalise
from ..steps.pls import PLS
from ..steps.regrid import Bin
from ..steps.savgol import SavitzkyGolay

Modality = Literal["infrared", "raman", "derivative", "peaks"]

FINGERPRINT, STRETCHES = (900.0, 1800.0), (2800.0, 3050.0)
MOST_POINTS = 600
MOST_COMPARED = 2500  # spectra: more would not change the ranking
WINDOW = 35.0  # cm⁻¹, about a band's width in condensed matter
TREES = 100
CORES = 2  # that a budget is reckoned for


@dataclass(frozen=True)
class View:
    """Preprocessing that learns nothing, and so can be shared by all folds and classifiers."""

    name: str
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Method:
    name: str
    classifier: Classifier
    steps: tuple[Step, ...] = ()

    def seconds(self, spectra: int, points: int, classes: int) -> float:
        """A rough cost of one fit on one core of today."""
        if isinstance(self.classifier, Forest):
            return TREES * (1.5e-3 + 2e-8 * spectra * log2(spectra) * sqrt(points * classes))
        if isinstance(self.classifier, SVM):
            return 0.03 + 2e-3 * classes**2 + 1.5e-9 * spectra**2 * (points + 50)
        if isinstance(self.classifier, Logistic):
            wald = 2e-9 * min(classes * (classes + 6), 2000) ** 3
            return 0.06 + 2e-10 * spectra * points**2 + 2e-5 * spectra * classes + wald
        if self.steps:
            return 0.03 + 2e-10 * spectra * points**2
        return 0.01 + 1e-10 * points**2 * (4 * spectra + 10 * points + 100 * classes)


def modality_of(data: Examples, kind: Kind) -> Modality:
    if data.unit != WAVENUMBER:
        return "peaks" if kind == "intensity" else "infrared"
    mean = np.nan_to_num(data.values[:: ceil(len(data) / 200)], posinf=0, neginf=0).mean(axis=0)
    signs = np.sign(mean[np.abs(mean) > 0.1 * np.abs(mean).max()])
    if np.count_nonzero(np.diff(signs)) >= 8 and abs(mean.sum()) < 0.3 * np.abs(mean).sum():
        return "derivative"
    return "raman" if kind == "intensity" else "infrared"


def shared_steps(data: Examples, modality: Modality) -> tuple[Step, ...]:
    """What comes ahead of every candidate, and so is what novelty is judged on."""
    steps: list[Step] = []
    axis = data.axis
    if modality == "infrared" and data.unit == WAVENUMBER and axis[0] < 1300 and axis[-1] > 1850:
        inside = {r: int(((axis >= r[0]) & (axis <= r[1])).sum()) for r in (FINGERPRINT, STRETCHES)}
        if inside[FINGERPRINT] >= 20:
            steps.append(Cut(ranges=tuple(r for r, count in inside.items() if count >= 10)))
            axis = axis[: sum(inside.values())]
    if len(axis) > MOST_POINTS:
        steps.append(Bin(points=ceil(len(axis) / MOST_POINTS)))
    if len(axis) >= 10:  # a few features are not a spectrum with a scale of its own
        steps.append(Normalise(by="snv" if modality in ("infrared", "raman") else "vector"))
    return tuple(steps)


def plan(data: Examples, modality: Modality, budget: float, fits: int) -> list[tuple[View, Method]]:
    """The candidates, in order of promise, that `fits` comparisons can afford in `budget` s."""
    views = _views(data, modality)
    slight, some, much = (
        Method(f"LDA, shrinkage {share:g}", LDA(shrinkage=share)) for share in (0.003, 0.05, 0.4)
    )
    components = min(max(12, data.classes + 5), len(data.axis), max(len(data) // 4, 1))
    pls = Method(f"PLS-DA, {components} components", LDA(), (PLS(components=components),))
    forest, svm = Method("random forest", Forest(trees=TREES)), Method("RBF SVM", SVM(c=10))
    logistic = Method("logistic regression on PLS scores", Logistic(), pls.steps)
    wishes = [
        *((view, method) for method in (some, slight) for view in views),
        (views[0], forest),
        *((view, method) for method in (pls, logistic, much, svm) for view in views),
        *((view, forest) for view in views[1:]),
    ]
    fold = max(min(len(data), MOST_COMPARED) * (FOLDS - 1) // FOLDS, 2)
    planned: list[tuple[View, Method]] = []
    left = budget * CORES / fits
    for view, method in wishes:
        size = len(data.axis), data.classes
        cost = FOLDS * method.seconds(fold, *size) + method.seconds(len(data), *size)
        if cost <= left or not planned:
            planned.append((view, method))
            left -= cost
    return planned


def _views(data: Examples, modality: Modality) -> list[View]:
    plain = View("spectrum")
    if modality == "peaks":
        return [View("square root", (Power(exponent=0.5), Normalise())), plain]
    if len(data.axis) < 20 or not data.unit:
        return [plain]
    points = WINDOW / np.median(np.diff(data.axis)) if data.unit == WAVENUMBER else 9
    window = int(np.clip(points, 5, 15)) | 1
    first, second = (
        View(f"{name} derivative", (SavitzkyGolay(window=window, derivative=order), Normalise()))
        for order, name in enumerate(("first", "second"), 1)
    )
    return [plain, first] if modality == "derivative" else [second, first, plain]
