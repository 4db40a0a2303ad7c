"""Partial least squares scores."""

from dataclasses import dataclass

import numpy as np

from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Count
from .base import Step
from .pca import ROUNDING


@dataclass(eq=False, repr=False, kw_only=True)
class PLS(Step):
    """Scores on up to `components` directions that covary most with the classes.

    The kernel algorithm of Dayal and MacGregor (1997). It gives NIPALS's scores without iterating.
    """

    name = "pls"
    reduces = True
    components: Count = 10

    def learn(self, data: Examples) -> None:
        if data.classes < 2:
            raise SpectideError("PLS needs labels of at least two classes.")
        self.mean_ = data.values.mean(axis=0, dtype=np.float64)
        centred = data.values - self.mean_
        least = ROUNDING * len(data) * np.mean(np.square(data.values, dtype=np.float64))
        covariance = centred.T @ np.eye(data.classes)[data.labels]
        rotations = loadings = np.empty((0, len(data.axis)))
        for _ in range(min(self.components, len(data.axis), len(data) - 1)):
            weights = np.linalg.svd(covariance, full_matrices=False)[0][:, 0]
            weights = weights * np.sign(weights[np.abs(weights).argmax()])
            rotation = weights - (loadings @ weights) @ rotations
            scores = centred @ rotation
            if scores @ scores <= least:
                break
            loading = centred.T @ scores / (scores @ scores)
            covariance -= np.outer(loading, rotation @ covariance)
            rotations, loadings = np.vstack([rotations, rotation]), np.vstack([loadings, loading])
        if not len(rotations):
            raise SpectideError("the spectra are all the same at this step.")
        self.rotations_, self.loadings_ = rotations, loadings

    def apply(self, signal: Signal) -> Signal:
        return signal.project(self.rotations_, -self.rotations_ @ self.mean_)
