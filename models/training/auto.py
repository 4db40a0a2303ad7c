"""`auto`: a classifier that compares candidates on its own training data and fuses the best.

Since the comparison is part of learning, any validation of it is nested.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np
from sklearn.base import clone

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..card import Candidate
from ..classifiers.base import Classifier
from ..classifiers.discriminant import LDA
from ..examples import Examples
from ..folds import FOLDS, held_out_folds
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..parallel import each
from ..running import program_for, through
from ..settings import Positive
from ..steps.base import Step
from .calibration import likeliest_temperature, tempered, tempered_in_graph
from .candidates import MOST_COMPARED, Method, Modality, View, plan
from .merit import balanced_accuracy

MOST_FUSED = 4
MARGIN = 0.03  # of balanced accuracy: candidates this close to the best cannot be told from it


@dataclass(frozen=True)
class _Member:
    steps: list[Step]
    classifier: Classifier
    given: Examples  # for the axis
    temperature: float = 1.0

    @classmethod
    def learn(cls, method: Method, data: Examples) -> "_Member":
        steps, features = [clone(step) for step in method.steps], data
        for step in steps:
            step.learn(features)
            features = _viewed([step], features)
        classifier = clone(method.classifier)
        classifier.learn(features)
        return cls(steps, classifier, data)

    @property
    def weights(self) -> Float64:
        """They give the classes equal priors, as balanced accuracy does."""
        sizes = np.bincount(self.given.labels)
        return np.asarray(sizes.min() / sizes)

    @property
    def floor(self) -> float:
        """Of two classes, scikit-learn takes the first's probability as 1 - p, good to 1e-16."""
        return 1e-13 if self.given.classes == 2 else 0.0

    def predict(self, values: Array) -> Float64:
        features = _viewed(self.steps, replace(self.given, compute=lambda: values)).values
        odds = (self.classifier.predict_proba(features) + self.floor) * self.weights
        return tempered(odds / odds.sum(axis=1, keepdims=True), self.temperature)

    def apply(self, signal: Signal) -> Tensor:
        odds = (self.classifier.apply(through(self.steps, signal)) + self.floor) * self.weights[
            :, None
        ]
        return tempered_in_graph(odds / odds.reduce("Sum"), self.temperature)


@dataclass(eq=False, repr=False, kw_only=True)
class Auto(Classifier):
    """Plans for about `budget` seconds on two cores. `modality` is found from the data if unset."""

    name = "auto"
    budget: Positive = 60.0
    modality: Modality | None = None

    def learn(self, data: Examples) -> None:
        candidates = plan(data, self.modality or "infrared", self.budget, FOLDS + 1)
        views = {view.name: view for view, _ in candidates}
        viewed = {name: _viewed(view.steps, data) for name, view in views.items()}
        rows = _sample(data)
        folds = held_out_folds(data[rows])

        def held_out(candidate: tuple[View, Method]) -> Float64:
            sample = viewed[candidate[0].name][rows]
            answers = np.full((len(rows), data.classes), np.nan)
            try:
                for train, test in folds:
                    member = _Member.learn(candidate[1], sample[train])
                    answers[test] = member.predict(sample.values[test])
            except SpectideError:  # too few spectra for this one; it scores nothing
                answers[:] = np.nan
            return answers

        answers, truth = list(each(held_out, candidates)), data.labels[rows]
        scores = np.array([balanced_accuracy(found, truth) for found in answers])
        ranking = np.argsort(-scores, kind="stable")
        chosen = [n for n in ranking[:MOST_FUSED] if scores[n] >= scores.max() - MARGIN]
        self.members_: list[tuple[View, _Member]] = []
        for number in chosen:
            view, method = candidates[number]
            member = _Member.learn(method, viewed[view.name])
            if isinstance(method.classifier, LDA):  # or its certainty would outvote the others
                member = replace(member, temperature=likeliest_temperature(answers[number], truth))
            self.members_.append((view, member))
        names = [f"{method.name}, on the {view.name}" for view, method in candidates]
        self.candidates_ = [Candidate(names[n], float(scores[n]), n in chosen) for n in ranking]
        self.given_ = data

    def predict_proba(self, X: Array) -> Float64:
        given = replace(self.given_, compute=lambda: np.asarray(X, np.float32))
        answers = [
            member.predict(_viewed(view.steps, given).values) for view, member in self.members_
        ]
        return np.asarray(np.mean(answers, axis=0))

    def apply(self, features: Signal) -> Tensor:
        answers = [member.apply(through(view.steps, features)) for view, member in self.members_]
        total: Tensor = reduce(add, answers)
        return total / len(answers)


def _viewed(steps: list[Step] | tuple[Step, ...], data: Examples) -> Examples:
    if not steps:
        return data
    signal = through(steps, Signal.raw(data.axis, data.unit))
    values = program_for(signal)(data.values)["values"]
    return replace(data, compute=lambda: values, axis=signal.axis, unit=signal.unit)


def _sample(data: Examples) -> Indices:
    order = np.random.default_rng(data.seed).permutation(len(data))
    each_class = [order[data.labels[order] == label][:50] for label in range(data.classes)]
    return np.unique(np.concatenate([order[:MOST_COMPARED], *each_class]))
