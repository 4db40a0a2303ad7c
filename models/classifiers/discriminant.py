"""Linear and quadratic discriminant analysis."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Share
from .base import Classifier, linear_probabilities

SPECTRA_PER_FEATURE = 5
LEAST_EIGENVALUE = 1e-6  # of the correlations; below it, float32 rounding would decide the class
LEAST_SHRINKAGE = 1e-4


@dataclass(eq=False, repr=False, kw_only=True)
class _Discriminant(Classifier):
    """Works on features scaled by their spread within classes, so that shrinking is fair to all."""

    shrinkage: Share | Literal["auto"] = "auto"
    priors: Literal["observed", "equal"] = "observed"

    def learn(self, data: Examples) -> None:
        values = data.values.astype(np.float64)
        members = (values[data.labels == label] for label in range(data.classes))
        centred = [rows - rows.mean(axis=0) for rows in members]
        spread = np.maximum(np.vstack(centred).std(axis=0), 1e-3 * values.std(axis=0))
        # What peak normalisation made constant varies only by rounding, and must not count.
        constant = spread <= 1e-6 * np.abs(values).max(axis=0)
        self.mean_, self.scale_ = values.mean(axis=0), np.where(constant, np.inf, spread)
        self.estimator_ = self._estimator([rows / self.scale_ for rows in centred])
        try:
            self.estimator_.fit((values - self.mean_) / self.scale_, data.labels)
            if self.priors == "equal":
                self._level_priors()
        except (ValueError, np.linalg.LinAlgError) as error:
            raise SpectideError(
                f"there are too few different spectra for a covariance of {len(data.axis)} "
                "features. Use more spectra, fewer features or more shrinkage."
            ) from error

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.estimator_.predict_proba((np.asarray(X) - self.mean_) / self.scale_))

    def _estimator(self, centred: list[Float64]) -> Any:
        raise NotImplementedError

    def _level_priors(self) -> None:
        """After the fit, so that a small class's covariance does not count as a large one's."""
        estimator = self.estimator_
        if isinstance(estimator, LinearDiscriminantAnalysis):
            logs = np.log(estimator.priors_)
            estimator.intercept_ -= np.diff(logs) if len(logs) == 2 else logs
        estimator.priors_ = np.full(len(estimator.priors_), 1 / len(estimator.priors_))


@dataclass(eq=False, repr=False, kw_only=True)
class LDA(_Discriminant):
    """`shrinkage` pulls the covariance towards its diagonal. "auto" does so, by Ledoit and Wolf's
    rule, only with under five spectra per feature or with features that repeat each other.
    """

    name = "lda"

    def apply(self, features: Signal) -> Tensor:
        weights = self.estimator_.coef_ / self.scale_
        offsets = self.estimator_.intercept_ - weights @ self.mean_
        return linear_probabilities(features, weights, offsets)

    def _estimator(self, centred: list[Float64]) -> Any:
        shrinkage = _shrinkage(self.shrinkage, [np.vstack(centred)])
        return LinearDiscriminantAnalysis("lsqr" if shrinkage else "svd", shrinkage or None)


@dataclass(eq=False, repr=False, kw_only=True)
class QDA(_Discriminant):
    """A covariance for each class. `shrinkage` is as for LDA, and counts each class alone."""

    name = "qda"

    def apply(self, features: Signal) -> Tensor:
        qda = self.estimator_
        values = features.computed()
        scores = []
        for rotation, variances, mean, prior in zip(
            qda.rotations_, qda.scalings_, qda.means_, qda.priors_, strict=True
        ):
            whitening = (rotation / np.sqrt(variances)).T
            weights = whitening / self.scale_
            offsets = -weights @ self.mean_ - whitening @ mean
            distance = values.project(weights, offsets).values.sum_of_squares()
            scores.append(distance * -0.5 + (np.log(prior) - np.log(variances).sum() / 2))
        return features.graph.op("Concat", *scores, axis=0).softmax()

    def _estimator(self, centred: list[Float64]) -> Any:
        shrinkage = _shrinkage(self.shrinkage, centred)
        return QuadraticDiscriminantAnalysis(
            solver="eigen" if shrinkage else "svd", shrinkage=shrinkage or None, tol=1e-12
        )


def _shrinkage(setting: float | str, samples: list[Float64]) -> float:
    """For covariances that are estimated from each of these centred samples."""
    if not isinstance(setting, str):
        return setting
    if all(map(_well_determined, samples)):
        return 0.0
    amounts = [ledoit_wolf_shrinkage(rows, assume_centered=True) for rows in samples]
    return float(np.clip(max(amounts), LEAST_SHRINKAGE, 1))


def _well_determined(rows: Float64) -> bool:
    if len(rows) < SPECTRA_PER_FEATURE * rows.shape[1] or not rows.any(axis=0).all():
        return False
    unit = rows / np.linalg.norm(rows, axis=0)
    return bool(np.linalg.eigvalsh(unit.T @ unit)[0] > LEAST_EIGENVALUE)
