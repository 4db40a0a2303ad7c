"""Logistic regression, with Wald statistics."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import Positive
from .base import Classifier, linear_probabilities, standardising

MOST_TESTED = 2000  # coefficients; their covariance is a square of this side


@dataclass(frozen=True)
class Wald:
    """A row for each class but the first, as log-odds against the first; a column per feature."""

    coefficients: Float64
    errors: Float64
    statistics: Float64
    p_values: Float64


@dataclass(eq=False, repr=False, kw_only=True)
class Logistic(Classifier):
    """Multinomial, on standardised features, with a ridge penalty of 1 / `c`."""

    name = "logistic"
    c: Positive = 1.0

    def learn(self, data: Examples) -> None:
        self.mean_, self.scale_ = standardising(data.values)
        values = (data.values - self.mean_) / self.scale_
        self.estimator_ = LogisticRegression(C=self.c, tol=1e-6, max_iter=10_000)
        self.estimator_.fit(values, data.labels)
        testable = self.estimator_.coef_.size <= MOST_TESTED
        self.wald_ = self._wald(values, data) if testable else None

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.estimator_.predict_proba((np.asarray(X) - self.mean_) / self.scale_))

    def apply(self, features: Signal) -> Tensor:
        weights = self.estimator_.coef_ / self.scale_
        offsets = self.estimator_.intercept_ - weights @ self.mean_
        return linear_probabilities(features, weights, offsets)

    def _wald(self, values: Float64, data: Examples) -> Wald:
        """With groups the errors are cluster-robust: one patient's spectra are not independent."""
        coefficients, others = self.estimator_.coef_, data.classes - 1
        penalty = np.eye(others)
        if others > 1:
            coefficients, penalty = coefficients[1:] - coefficients[0], penalty - 1 / data.classes
        design = np.column_stack([values, np.ones(len(values))])
        chance = self.estimator_.predict_proba(values)[:, 1:]
        each = range(others)
        information = np.block(
            [
                [design.T * chance[:, i] * ((i == j) - chance[:, j]) @ design for j in each]
                for i in each
            ]
        ) + np.kron(penalty / self.c, np.diag(np.r_[np.ones(values.shape[1]), 0]))
        covariance = np.linalg.pinv(information, hermitian=True)
        variances = covariance.diagonal()
        if data.groups is not None:
            residuals = np.eye(data.classes)[data.labels, 1:] - chance
            scores = np.zeros((data.groups.max() + 1, len(covariance)))
            np.add.at(scores, data.groups, np.hstack([design * r[:, None] for r in residuals.T]))
            variances = np.maximum(variances, ((scores @ covariance) ** 2).sum(axis=0))
        errors = np.sqrt(variances).reshape(others, -1)[:, :-1]
        statistics = (coefficients / errors) ** 2
        p_values = np.asarray(chi2.sf(statistics, 1))
        return Wald(coefficients / self.scale_, errors / self.scale_, statistics, p_values)
