"""Validation, in which everything that learns is fitted inside the fold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.status import Status
from ..card import Permutation, Validation
from ..examples import Examples
from ..folds import Fold, held_out_folds
from ..parallel import each
from ..recipe import Recipe
from ..runtime.program import Program
from ..settings import blamed
from .calibration import temperature_for, tempered
from .fitting import fit
from .merit import balanced_accuracy, figures, reliability
from .schemes import shuffled, training_part, units_of

Progress = Callable[[int, int], None]  # fits done, fits in all
Tick = Callable[[], None]


@dataclass(frozen=True)
class HeldOut:
    """Answers for spectra that the model had not seen. One spectrum may be in several splits."""

    rows: Indices
    split: Indices
    probability: Float64
    status: Array

    def temperature(self, data: Examples, threshold: float, without: ArrayLike = ()) -> float:
        """Learnt from the labelled answers, except those for the rows in `without`."""
        used = ~np.isin(self.rows, without) & (self.status <= Status.UNCERTAIN)
        rows = self.rows[used]
        units = units_of(data)[rows]
        return temperature_for(self.probability[used], data.labels[rows], units, threshold)

    def at(self, temperature: float, threshold: float) -> HeldOut:
        return self._with(tempered(self.probability, temperature), threshold)

    def cross_calibrated(self, data: Examples, threshold: float) -> HeldOut:
        """Each group's answers at a temperature that only other groups' answers have set."""
        probability = self.probability.copy()
        for _, test in held_out_folds(data):
            own = np.isin(self.rows, test)
            probability[own] = tempered(probability[own], self.temperature(data, threshold, test))
        return self._with(probability, threshold)

    def _with(self, probability: Float64, threshold: float) -> HeldOut:
        labelled = np.where(probability.max(axis=1) >= threshold, Status.OK, Status.UNCERTAIN)
        status = np.where(self.status <= Status.UNCERTAIN, labelled, self.status)
        return replace(self, probability=probability, status=status)


HoldOut = Callable[[Recipe, Examples, Sequence[Fold], Tick], HeldOut]


def hold_out(
    recipe: Recipe, data: Examples, folds: Sequence[Fold], tick: Tick, checks: bool = True
) -> HeldOut:
    def answer(train: Indices, test: Indices) -> dict[str, Array]:
        fitted = fit(recipe, training_part(data, train), checks=checks)
        return Program(fitted.frozen.graph, ("probability", "status"), threads=1)(data.values[test])

    return held_out(answer, folds, tick)


def held_out(
    answer: Callable[[Indices, Indices], dict[str, Array]], folds: Sequence[Fold], tick: Tick
) -> HeldOut:
    """`answer` learns from a fold's training rows, and gives the test rows' answers."""

    def in_fold(number: int) -> dict[str, Array]:
        with blamed(f"Validation fold {number + 1}"):
            return answer(*folds[number])

    answers = []
    for result in each(in_fold, range(len(folds))):
        answers.append(result)
        tick()
    return HeldOut(
        rows=np.concatenate([test for _, test in folds]),
        split=np.arange(len(folds)).repeat([len(test) for _, test in folds]),
        probability=np.vstack([result["probability"] for result in answers], dtype=np.float64),
        status=np.concatenate([result["status"] for result in answers]),
    )


def summary(
    method: str, held: HeldOut, data: Examples, crossed: HeldOut | None = None
) -> Validation:
    """Statuses and calibration come from `crossed`, if given. ROC curves cannot: they rank all the
    answers together, and so need them at one temperature.
    """
    truth, units = data.labels[held.rows], units_of(data)[held.rows]
    per_spectrum = figures(held.probability, truth, units, data.seed)
    per_group = None
    if data.groups is not None:
        per_group = figures(*_pooled(held, truth, units), data.seed)
    held = crossed or held
    sure = held.status == Status.OK
    right = held.probability.argmax(axis=1) == truth
    labelled = held.status <= Status.UNCERTAIN
    return Validation(
        method=method,
        folds=int(held.split.max()) + 1,
        balanced_accuracy=per_spectrum.balanced_accuracy.value,
        accuracy=per_spectrum.accuracy.value,
        confusion=per_spectrum.confusion,
        statuses={s.text: int((held.status == s).sum()) for s in Status if s != Status.MISSING},
        accuracy_when_ok=float(right[sure].mean()) if sure.any() else None,
        crispness=float(sure.mean()),
        unlabelled=float((~labelled).mean()),
        per_spectrum=per_spectrum,
        per_group=per_group,
        calibration=reliability(held.probability[labelled], truth[labelled]),
    )


def plain_accuracy(recipe: Recipe, data: Examples, folds: Sequence[Fold]) -> float:
    """Without the novelty limits, which take time and change no probability."""
    held = hold_out(recipe, data, folds, lambda: None, checks=False)
    return balanced_accuracy(held.probability, data.labels[held.rows])


def permutation_test(recipe: Recipe, data: Examples, tick: Tick) -> Permutation:
    """Repeats k-fold validation with shuffled labels (Ojala and Garriga 2010)."""

    def accuracy(number: int) -> float:
        labelled = shuffled(data, np.random.default_rng((data.seed, number))) if number else data
        return plain_accuracy(recipe, labelled, held_out_folds(labelled, recipe.validation.folds))

    found = []
    for result in each(accuracy, range(recipe.validation.permutations + 1)):
        found.append(result)
        tick()
    return Permutation(
        count=len(found) - 1,
        mean=float(np.mean(found[1:])),
        p_value=float(np.mean(np.array(found) >= found[0] - 1e-12)),
    )


def _pooled(held: HeldOut, truth: Indices, units: Indices) -> tuple[Float64, Indices, Indices]:
    """The mean answer for each group's spectra of one class in one split."""
    keys = np.column_stack([held.split, units, truth])
    distinct, pool = np.unique(keys, axis=0, return_inverse=True)
    sums = np.zeros((len(distinct), held.probability.shape[1]))
    np.add.at(sums, pool.ravel(), np.nan_to_num(held.probability))
    with np.errstate(invalid="ignore"):
        return sums / sums.sum(axis=1, keepdims=True), distinct[:, 2], distinct[:, 1]
