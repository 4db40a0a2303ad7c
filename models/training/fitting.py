"""Fits a recipe to examples, and gives the graph of the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from onnx import GraphProto
from sklearn.base import clone

from ...spectra.arrays import Array, Float32, Indices
from ...spectra.errors import SpectideError
from ..checks import Novelty, Presence
from ..classifiers.base import Classifier
from ..examples import Examples
from ..graph.builder import Output
from ..graph.signal import Signal
from ..graph.verdict import verdict
from ..recipe import Recipe
from ..running import output_of, program_for, through
from ..runtime.program import Program
from ..settings import blamed
from ..steps.base import Step
from .calibration import tempered_in_graph

NOT_FINITE = "they are not finite before or after preprocessing"


class UnusableSpectraError(SpectideError):
    def __init__(self, rows: Indices) -> None:
        super().__init__(f"{len(rows)} spectra have values that are not finite at this point.")
        self.rows = rows


class Frozen(NamedTuple):
    graph: GraphProto
    reasons: list[str]  # by the number that the graph gives


@dataclass(frozen=True)
class Fitted:
    """`spectrum` and `features` are the training data before and after the reducing steps."""

    steps: list[Step]
    classifier: Classifier
    threshold: float
    stages: list[Examples]  # the spectra that were learnt from, before each step and after all
    left_out: Array  # for each spectrum given, why it was not learnt from, or ""
    novelty: Novelty | None
    temperature: float = 1.0

    @property
    def spectrum(self) -> Examples:
        return self.stages[_first_reducing(self.steps)]

    @property
    def features(self) -> Examples:
        return self.stages[-1]

    @cached_property
    def frozen(self) -> Frozen:
        raw, spectral = self.stages[0], _first_reducing(self.steps)
        signal = Signal.raw(raw.axis, raw.unit)
        spectrum = through(self.steps[:spectral], signal)
        if self.novelty is not None:
            Presence.learn(raw, program_for(spectrum).points).apply(signal)
            self.novelty.apply(spectrum)
        features = through(self.steps[spectral:], spectrum)
        probability = tempered_in_graph(self.classifier.apply(features), self.temperature)
        answers, reasons = verdict(probability, raw.classes, self.threshold)
        answers |= {"preprocessed": output_of(spectrum), "features": output_of(features)}
        return Frozen(signal.graph.finish(answers), reasons)


def fit(recipe: Recipe, raw: Examples, *, checks: bool = True) -> Fitted:
    left_out = np.full(len(raw), "", object)
    while True:  # only the steps can tell which values matter: a NaN outside the cut does no harm
        rows = np.flatnonzero(left_out == "")
        steps: list[Step] = [clone(step) for step in recipe.steps]
        classifier: Classifier = clone(recipe.classifier)
        flags = left_out[rows]
        try:
            stages = _fit_steps(steps, _without(raw, left_out), flags)
            with blamed(f"Classifier {classifier.name}"):
                if recipe.classes:
                    classifier.expect(recipe.classes)
                classifier.learn(stages[-1])
            at = _first_reducing(steps)
            novelty = Novelty.learn(stages[at], *steps[at : at + 1]) if checks else None
        except UnusableSpectraError as error:
            left_out[rows[flags == ""][error.rows]] = NOT_FINITE
        else:
            left_out[rows] = flags
            return Fitted(steps, classifier, recipe.threshold, stages, left_out, novelty)


class _NeedsSpectraError(Exception):
    pass


def rehearse(recipe: Recipe, raw: Examples) -> None:
    """Refuses at once what the axis alone shows to be wrong, however slow the steps before it."""

    def withheld() -> Float32:
        raise _NeedsSpectraError

    data = replace(raw, compute=withheld)
    for number, step in enumerate(map(clone, recipe.steps), 1):
        with blamed(f"Step {number} ({step.name})"):
            try:
                step.learn(data)
            except _NeedsSpectraError:
                if step.reduces:
                    return
                continue
            signal = step.apply(Signal.raw(data.axis, data.unit))
        data = replace(data, axis=signal.axis, unit=signal.unit)


def _fit_steps(steps: Sequence[Step], raw: Examples, flags: Array) -> list[Examples]:
    """The examples before the first step and after each, without the rows that a step flags.

    Writes the reason for each of those into `flags`.
    """
    stages = [raw]
    current = replace(raw, compute=lambda: _finite(raw.values))
    base = start = known = 0
    for index, step in enumerate(steps):
        with blamed(f"Step {index + 1} ({step.name})"):
            step.learn(current)
            # Run as they will be when frozen: folded, from the last step that ends a fold.
            source = stages[base]
            signal = through(steps[start : index + 1], Signal.raw(source.axis, source.unit))
            if len(signal.graph.findings) > known:
                if index >= (spectral := _first_reducing(steps)):
                    _finite(stages[spectral].values)  # now, while its rows have their numbers
                current, reasons = _screened(signal, source, known)
                stages = [_without(stage, reasons) for stage in stages]
                flags[flags == ""] = reasons
            else:
                current = _preprocessed(signal, source)
        stages.append(current)
        known = len(signal.graph.findings)
        if step.iterative:
            base = start = index + 1
            known = 0
    if not steps:
        stages[0] = current
    return stages


def _preprocessed(signal: Signal, data: Examples) -> Examples:
    return replace(
        data,
        compute=lambda: _finite(program_for(signal)(data.values)["values"]),
        axis=signal.axis,
        unit=signal.unit,
    )


def _screened(signal: Signal, data: Examples, known: int) -> tuple[Examples, Array]:
    """The spectra that pass the findings after the first `known`, and why each other did not."""
    findings = {f"finding {n}": found for n, found in enumerate(signal.graph.findings[known:])}
    outputs = {name: Output(f.condition.cast(np.uint8), np.uint8) for name, f in findings.items()}
    outputs["values"] = output_of(signal)
    results = Program(signal.graph.finish(outputs), list(outputs))(data.values)
    reasons = np.full(len(data), "", object)
    for name, found in reversed(findings.items()):
        reasons[results[name] > 0] = f"they are {found.status.text} ({found.reason})"
    passed = replace(
        _without(data, reasons),
        compute=lambda: _finite(results["values"][reasons == ""]),
        axis=signal.axis,
        unit=signal.unit,
    )
    return passed, reasons


def _without(data: Examples, reasons: Array) -> Examples:
    kept = reasons == ""
    if kept.all():
        return data
    if len(np.unique(data.labels[kept])) < data.classes:
        raise SpectideError(
            f"{(~kept).sum()} of {len(kept)} spectra cannot be used, which leaves a class with "
            f"none: {reasons[~kept][0]}. Check the spectra, and the recipe's ranges and limits."
        )
    return data[np.flatnonzero(kept)]


def _first_reducing(steps: Sequence[Step]) -> int:
    return next((index for index, step in enumerate(steps) if step.reduces), len(steps))


def _finite(values: Float32) -> Float32:
    if (broken := np.flatnonzero(~np.isfinite(values).all(axis=1))).size:
        raise UnusableSpectraError(broken)
    return values
