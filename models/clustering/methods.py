"""Ward's method, k-means and fuzzy c-means, each as a classifier that ignores the labels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans as Lloyd

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..classifiers.base import Classifier, linear_probabilities
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal

MOST_ROUNDS = 1000
SETTLED = 1e-6  # the largest change of a membership in one round
NEAREST = 1e-6  # of the clusters' variance: keeps a spectrum at a centre from dividing by zero


@dataclass(eq=False, repr=False, kw_only=True)
class Clustering(Classifier):
    """A spectrum belongs to the nearest centre. The largest cluster comes first.

    Probabilities are those of round Gaussian clusters with one variance.
    """

    most_spectra: ClassVar[int] = 20_000
    clusters: int = 6

    def learn(self, data: Examples) -> None:
        values = data.values.astype(np.float64)
        if len(np.unique(values, axis=0)) <= self.clusters:
            raise SpectideError(f"too few spectra differ for {self.clusters} clusters.")
        centres = self.centres(values, data.seed)
        squares = cdist(values, centres, "sqeuclidean")
        sizes = np.bincount(squares.argmin(axis=1), minlength=len(centres))
        self.centres_ = centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
        self.variance_ = float(squares.min(axis=1).mean() / values.shape[1])

    def centres(self, values: Float64, seed: int) -> Float64:
        raise NotImplementedError

    def predict_proba(self, X: Array) -> Float64:
        squares = cdist(X, self.centres_, "sqeuclidean")
        return np.asarray(softmax(-squares / (2 * self.variance_), axis=1))

    def apply(self, features: Signal) -> Tensor:
        middle = self.centres_.mean(axis=0)
        weights = (self.centres_ - middle) / self.variance_
        offsets = -(weights * (self.centres_ + middle)).sum(axis=1) / 2
        return linear_probabilities(features, weights, offsets)


@dataclass(eq=False, repr=False, kw_only=True)
class KMeans(Clustering):
    name = "k-means"

    def centres(self, values: Float64, seed: int) -> Float64:
        found = Lloyd(self.clusters, n_init=4, random_state=seed).fit(values)
        return np.asarray(found.cluster_centers_)


@dataclass(eq=False, repr=False, kw_only=True)
class Ward(Clustering):
    name = "hca"
    most_spectra = 5000  # it holds the distance between every pair

    def centres(self, values: Float64, seed: int) -> Float64:
        branches = fcluster(ward(values), self.clusters, "maxclust")
        return np.array([values[branches == each].mean(axis=0) for each in np.unique(branches)])


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyCMeans(KMeans):
    """Bezdek's method with the usual exponent of 2, started from k-means. Gives memberships."""

    name = "fuzzy"

    def centres(self, values: Float64, seed: int) -> Float64:
        centres = super().centres(values, seed)
        floor, before = NEAREST * values.var(axis=0).mean(), np.zeros(1)
        for _ in range(MOST_ROUNDS):
            shares = _memberships(values, centres, floor)
            centres = (shares**2).T @ values / (shares**2).sum(axis=0)[:, None]
            if np.abs(shares - before).max() < SETTLED:
                break
            before = shares
        return centres

    def predict_proba(self, X: Array) -> Float64:
        return _memberships(X, self.centres_, NEAREST * self.variance_)

    def apply(self, features: Signal) -> Tensor:
        scale = np.sqrt(self.variance_)  # keeps the squares within float32, whatever the units
        values = features.values / scale
        squares = [(values - centre[:, None] / scale).sum_of_squares() for centre in self.centres_]
        nearness = (features.graph.op("Concat", *squares, axis=0) + NEAREST).op("Reciprocal")
        return nearness / nearness.reduce("Sum")


METHODS: dict[str, type[Clustering]] = {each.name: each for each in (KMeans, Ward, FuzzyCMeans)}


def _memberships(values: Array, centres: Float64, floor: float) -> Float64:
    nearness = 1 / (cdist(values, centres, "sqeuclidean") + floor)
    return np.asarray(nearness / nearness.sum(axis=1, keepdims=True))
