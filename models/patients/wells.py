"""Fitting what happens to each well, and the limits within which replicates agree."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...spectra.arrays import Array, Float32, Indices
from ...spectra.status import Status
from ..checks import Presence
from ..classifiers.base import Classifier
from ..examples import Examples
from ..graph.signal import Signal
from ..graph.verdict import verdict
from ..recipe import Recipe
from ..running import output_of, program_for, through
from ..runtime.program import Program
from ..training.fitting import Fitted, Frozen, fit, rehearse
from .replicates import Joined, Joining, distance_limit
from .steps import Average


class NoClassifier(Classifier):
    name = "none"

    def learn(self, data: Examples) -> None:
        """A well is judged, not classified."""


@dataclass(frozen=True)
class FittedWells:
    fitted: Fitted

    def screen(self, values: Float32) -> tuple[Float32, Array]:
        """The preprocessed wells, and whether each is sound."""
        answers = Program(self.frozen.graph, ("features", "status"))(values)
        return answers["features"], answers["status"] == Status.OK

    @cached_property
    def frozen(self) -> Frozen:
        """It has the outputs of any model, but never a label: one well is no diagnosis."""
        raw, novelty = self.fitted.stages[0], self.fitted.novelty
        signal = Signal.raw(raw.axis, raw.unit)
        spectrum = through(self.fitted.steps, signal)
        Presence.learn(raw, program_for(spectrum).points).apply(signal)
        if novelty is not None:
            novelty.apply(spectrum)
        zero = spectrum.values.reduce("Sum") * 0
        answers, reasons = verdict(
            zero + np.full((raw.classes, 1), 1 / raw.classes), raw.classes, 0
        )
        for name in ("probability", "confidence"):
            answers[name] = replace(answers[name], tensor=answers[name].tensor * np.nan)
        no_label = (answers["status"].tensor.cast(np.float32) * 0 - 1).cast(np.int16)
        answers["label"] = replace(answers["label"], tensor=no_label)
        answers |= {"preprocessed": output_of(spectrum), "features": output_of(spectrum)}
        return Frozen(signal.graph.finish(answers), reasons)


def fit_wells(recipe: Recipe, wells: Examples) -> FittedWells:
    recipe = replace(recipe, classifier=NoClassifier())
    rehearse(recipe, wells)
    return FittedWells(fit(recipe, wells))


@dataclass(frozen=True)
class Screened:
    """Every training well, preprocessed. Patients and preparations go by their numbers."""

    values: Float32
    sound: Array
    patient: Indices
    preparation: Indices

    def joining(self, patients: Indices, names: list[str], average: Average) -> Joining:
        """With limits that are learnt from these patients alone."""
        limits: list[float | None] = []
        for number in range(len(names)):
            good = self.sound & (self.preparation == number)
            sets = (
                self.values[good & (self.patient == patient)] for patient in np.unique(patients)
            )
            limits.append(average.limit or distance_limit(sets))
        places = np.column_stack([self.patient, self.preparation])
        replicated = len(np.unique(places, axis=0)) < len(places)
        return Joining(names, limits, average.fewest or (2 if replicated else 1))

    def joined(self, patients: Indices, joining: Joining) -> list[Joined]:
        owned = (np.flatnonzero(self.patient == patient) for patient in patients)
        return [joining(self.values[w], self.sound[w], self.preparation[w]) for w in owned]
