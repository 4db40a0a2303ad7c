"""The multilayer perceptron."""

import warnings
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Count, Positive
from .base import Classifier, linear_probabilities, standardising


@dataclass(eq=False, repr=False, kw_only=True)
class MLP(Classifier):
    """Layers of `hidden` rectified units on standardised features, with weight decay `alpha`."""

    name = "mlp"
    hidden: Annotated[tuple[Count, ...], Meta(min_length=1)] | Count = (16,)
    alpha: Positive = 3.0
    iterations: Count = 300

    def learn(self, data: Examples) -> None:
        self.mean_, self.scale_ = standardising(data.values)
        self.estimator_ = MLPClassifier(
            self.hidden,
            solver="lbfgs",
            alpha=self.alpha,
            max_iter=self.iterations,
            random_state=data.seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a budget
            self.estimator_.fit((data.values - self.mean_) / self.scale_, data.labels)

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.estimator_.predict_proba((np.asarray(X) - self.mean_) / self.scale_))

    def apply(self, features: Signal) -> Tensor:
        first, *later = self.estimator_.coefs_
        weights, offsets = first.T / self.scale_, self.estimator_.intercepts_[0]
        offsets = offsets - weights @ self.mean_
        for matrix, next_offsets in zip(later, self.estimator_.intercepts_[1:], strict=True):
            layer = features.project(weights, offsets)
            features = layer.with_values(layer.values.op("Relu"))
            weights, offsets = matrix.T, next_offsets
        return linear_probabilities(features, weights, offsets)
