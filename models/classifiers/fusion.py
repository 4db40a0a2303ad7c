"""Several classifiers, each behind steps of its own, fused by their probabilities."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from scipy.special import softmax

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..running import program_for, through
from ..settings import Positive, blamed
from .base import Classifier

LEAST_PROBABILITY = 1e-3  # under the product rule, no member has a veto


@dataclass(eq=False, repr=False, kw_only=True)
class Fusion(Classifier):
    """A member is a classifier as in a recipe, and may have `steps` beside its settings."""

    name = "fusion"
    members: Annotated[tuple[dict[str, Any] | str, ...], Meta(min_length=1)] = ("lda", "logistic")
    weights: tuple[Positive, ...] | None = None
    rule: Literal["mean", "product"] = "mean"

    def learn(self, data: Examples) -> None:
        from ..recipe import load_recipe
        from ..training.fitting import fit  # recipes import the classifiers

        weights = np.array(self.weights or [1.0] * len(self.members))
        if len(weights) != len(self.members):
            raise SpectideError(f"it has {len(weights)} weights for {len(self.members)} members.")
        recipes = []
        for number, member in enumerate(self.members, 1):
            entry = {"name": member} if isinstance(member, str) else member
            settings = {key.casefold(): value for key, value in entry.items()}
            steps = settings.pop("steps", ())
            with blamed(f"member {number}"):
                recipes.append(load_recipe({"steps": steps, "classifier": settings}))
                if recipes[-1].classifier.prefitted:
                    raise SpectideError("it is already fitted, so it cannot be validated or fused.")
        self.weights_, self.axis_, self.unit_ = weights / weights.sum(), data.axis, data.unit
        self.members_ = []
        for number, recipe in enumerate(recipes, 1):
            with blamed(f"member {number}"):
                fitted = fit(recipe, data, checks=False)
            self.members_.append((fitted.steps, fitted.classifier))

    def predict_proba(self, X: Array) -> Float64:
        values, answers = np.asarray(X, np.float32), []
        for steps, classifier in self.members_:
            program = program_for(through(steps, Signal.raw(self.axis_, self.unit_)))
            answers.append(classifier.predict_proba(program(values)["values"]))
        if self.rule == "mean":
            return np.tensordot(self.weights_, answers, 1)
        logs = np.log(np.array(answers) + LEAST_PROBABILITY)
        return np.asarray(softmax(np.tensordot(self.weights_, logs, 1), axis=1))

    def apply(self, features: Signal) -> Tensor:
        # Members learnt from the computed features, and a tree notices any other rounding.
        shared = features.computed()
        answers = [classifier.apply(through(steps, shared)) for steps, classifier in self.members_]
        if self.rule == "product":
            answers = [(answer + LEAST_PROBABILITY).op("Log") for answer in answers]
        terms = [answer * weight for answer, weight in zip(answers, self.weights_, strict=True)]
        total = features.graph.op("Sum", *terms)
        return total if self.rule == "mean" else total.softmax()
