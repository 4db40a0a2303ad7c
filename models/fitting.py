"""Fits a recipe to examples, and gives the graph of the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from onnx import GraphProto
from sklearn.base import clone

from ..spectra.arrays import Float32, Indices
from ..spectra.errors import SpectideError
from .checks import Novelty, Presence
from .classifiers.base import Classifier
from .examples import Examples
from .graph.builder import Output
from .graph.signal import Signal
from .graph.verdict import verdict
from .recipe import Recipe, blamed
from .runtime.program import Program
from .steps.base import Step


class UnusableSpectraError(SpectideError):
    def __init__(self, rows: Indices) -> None:
        super().__init__(f"{len(rows)} spectra have values that are not finite at this point.")
        self.rows = rows


@dataclass(frozen=True)
class Fitted:
    """`spectrum` and `features` are the training data before and after the reducing steps."""

    steps: list[Step]
    classifier: Classifier
    graph: GraphProto
    reasons: list[str]
    spectrum: Examples
    features: Examples


def fit(recipe: Recipe, raw: Examples) -> Fitted:
    steps: list[Step] = [clone(step) for step in recipe.steps]
    outputs = _fit_steps(steps, raw)
    spectral = next((index for index, step in enumerate(steps) if step.reduces), len(steps))
    classifier: Classifier = clone(recipe.classifier)
    with blamed(f"Classifier {classifier.name}"):
        classifier.learn(outputs[-1])

    signal = Signal.raw(raw.axis, raw.unit)
    novelty = Novelty.learn(outputs[spectral])
    spectrum = _through(steps[:spectral], signal)
    Presence.learn(raw, program_for(spectrum).points).apply(signal)
    novelty.apply(spectrum)
    features = _through(steps[spectral:], spectrum)
    answers, reasons = verdict(classifier.apply(features), raw.classes, recipe.threshold)
    answers |= {"preprocessed": _output(spectrum), "features": _output(features)}
    graph = signal.graph.finish(answers)
    return Fitted(steps, classifier, graph, reasons, outputs[spectral], outputs[-1])


def _fit_steps(steps: Sequence[Step], raw: Examples) -> list[Examples]:
    """The examples as they are before the first step and after each."""
    outputs = [replace(raw, compute=lambda: _finite(raw.values))]
    base, start = raw, 0
    for index, step in enumerate(steps):
        with blamed(f"Step {index + 1} ({step.name})"):
            step.learn(outputs[-1])
            # Run as they will be when frozen: folded, from the last step that ends a fold.
            outputs.append(_preprocessed(steps[start : index + 1], base))
        if step.iterative:
            base, start = outputs[-1], index + 1
    return outputs


def _preprocessed(steps: Sequence[Step], data: Examples) -> Examples:
    signal = _through(steps, Signal.raw(data.axis, data.unit))
    return replace(
        data,
        compute=lambda: _finite(program_for(signal)(data.values)["values"]),
        axis=signal.axis,
        unit=signal.unit,
    )


def program_for(signal: Signal) -> Program:
    return Program(signal.graph.finish({"values": _output(signal)}), ["values"])


def _finite(values: Float32) -> Float32:
    if (broken := np.flatnonzero(~np.isfinite(values).all(axis=1))).size:
        raise UnusableSpectraError(broken)
    return values


def _through(steps: Sequence[Step], signal: Signal) -> Signal:
    for step in steps:
        signal = step.apply(signal)
    return signal


def _output(signal: Signal) -> Output:
    return Output(signal.values, np.float32, signal.width)
