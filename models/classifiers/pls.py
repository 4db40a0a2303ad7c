"""Partial least squares discriminant analysis, plain and orthogonal."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..folds import held_out_folds
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Count, Order
from .base import Classifier, linear_probabilities, standardising

MOST_COMPONENTS = 20
EXHAUSTED = 1e-9  # of the first component's sum of squares; the rest is rounding


def pls_rotations(centred: Float64, targets: Float64, most: int) -> Float64:
    """Columns that give orthonormal scores: NIPALS PLS2 as by Dayal and MacGregor (1997)."""
    cross = centred.T @ targets
    rotations, loadings = np.empty((2, centred.shape[1], 0))
    least = 0.0
    for _ in range(min(most, len(centred) - 1, centred.shape[1])):
        weight = np.linalg.svd(cross, full_matrices=False)[0][:, 0]
        rotation = weight - rotations @ (loadings.T @ weight)
        scores = centred @ rotation
        if (squares := scores @ scores) <= least:
            break
        least = max(least, EXHAUSTED * squares)
        rotation, loading = rotation / np.sqrt(squares), centred.T @ scores / np.sqrt(squares)
        cross = cross - np.outer(loading, rotation @ cross)
        rotations = np.column_stack([rotations, rotation])
        loadings = np.column_stack([loadings, loading])
    if not rotations.size:
        raise SpectideError("the spectra are all the same at this step.")
    return np.asarray(rotations)


@dataclass(eq=False, repr=False, kw_only=True)
class _Latent(Classifier):
    """A logistic model, fitted to the responses of held-out groups, gives the probabilities."""

    scale: bool = False

    def learn(self, data: Examples) -> None:
        self.mean_, spread = standardising(data.values)
        scale = spread if self.scale else np.ones(len(spread))
        values, targets = (data.values - self.mean_) / scale, np.eye(data.classes)[data.labels]
        asked = self._components(data.classes)
        rotations = pls_rotations(values, targets, asked or MOST_COMPONENTS)
        most = rotations.shape[1]

        def responses(train: Array, test: Array) -> Float64:
            """(spectra, number of components, classes)"""
            mean = values[train].mean(axis=0)
            found = pls_rotations(values[train] - mean, targets[train], most)
            slopes = ((values[train] - mean) @ found).T @ targets[train]
            sums = np.cumsum(((values[test] - mean) @ found)[:, :, None] * slopes, axis=1)
            padded = sums[:, np.minimum(np.arange(most), len(slopes) - 1)]
            return np.asarray(padded + targets[train].mean(axis=0))

        everything = np.arange(len(data))
        held_out = responses(everything, everything)  # stands for a spectrum that no fold can spare
        for train, test in held_out_folds(data):
            held_out[test] = responses(train, test)
        errors = ((held_out - targets[:, None]) ** 2).sum(axis=(0, 2))
        self.components_ = most if asked else int(errors.argmin()) + 1
        rotations = rotations[:, : self.components_]
        self.scores_ = values @ rotations
        self.loadings_ = self.scores_.T @ values
        self.coefficients_ = (rotations @ (self.scores_.T @ targets)).T / scale
        self.shares_ = targets.mean(axis=0)
        self.link_ = LogisticRegression(C=10, max_iter=1000)
        self.link_.fit(held_out[:, self.components_ - 1], data.labels)

    def responses(self, X: Array) -> Float64:
        """The regression's estimate of each class's indicator."""
        return np.asarray((np.asarray(X) - self.mean_) @ self.coefficients_.T + self.shares_)

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.link_.predict_proba(self.responses(X)))

    def apply(self, features: Signal) -> Tensor:
        weights = self.link_.coef_ @ self.coefficients_
        offsets = self.link_.intercept_ + self.link_.coef_ @ self.shares_ - weights @ self.mean_
        return linear_probabilities(features, weights, offsets)

    def _components(self, classes: int) -> int | None:
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class PLSDA(_Latent):
    """With no `components`, the number with the least squared error on held-out groups."""

    name = "plsda"
    components: Count | None = None

    def _components(self, classes: int) -> int | None:
        return self.components


@dataclass(eq=False, repr=False, kw_only=True)
class OPLSDA(_Latent):
    """One predictive component fewer than there are classes, and `orthogonal` others.

    It is PLS with its scores rotated so that the later ones are uncorrelated with the classes
    (Ergon, 2005). For two classes that equals Trygg and Wold's (2002) O-PLS.
    """

    name = "oplsda"
    orthogonal: Order | None = None

    def learn(self, data: Examples) -> None:
        super().learn(data)
        turn = np.linalg.svd(self.scores_.T @ np.eye(data.classes)[data.labels])[0]
        self.scores_, self.loadings_ = self.scores_ @ turn, turn.T @ self.loadings_
        self.predictive_ = min(data.classes - 1, self.components_)

    def _components(self, classes: int) -> int | None:
        return None if self.orthogonal is None else classes - 1 + self.orthogonal
