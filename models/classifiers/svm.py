"""Support vector machines, with probabilities calibrated on held-out groups."""

from dataclasses import dataclass
from functools import reduce
from itertools import chain, combinations, pairwise, product
from operator import add
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.svm import SVC

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..folds import Fold, held_out_folds
from ..graph.builder import Tensor
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..parallel import each
from ..settings import Positive
from .base import Classifier

DEGREES = {"quadratic": 2, "cubic": 3}
VECTORS_AT_ONCE = 128  # keeps the kernel matrix of a block of spectra in the cache
FEW_FEATURES = 64  # up to here, our kernel's features stay in the fastest cache
LARGEST_LOG_ODDS = 40.0
SEARCHED = (0.01, 0.1, 1.0, 3.0, 10.0, 50.0)  # for C and σ: the range of Siqueira (2017)


@dataclass(eq=False, repr=False, kw_only=True)
class SVM(Classifier):
    """One machine per pair of classes, with cost `c`.

    Features are centred and divided by one common spread, so `c` and `gamma` (by default one over
    the number of features) do not depend on the data's units. Each machine's margin becomes
    log-odds by Platt's method (1999), and the pairs are coupled as by Price et al. (1994).
    `search` takes the C and σ with the best balanced accuracy on held-out groups.
    """

    name = "svm"
    kernel: Literal["rbf", "linear", "quadratic", "cubic"] = "rbf"
    c: Positive = 1.0
    gamma: Positive | None = None
    search: bool = False

    def learn(self, data: Examples) -> None:
        self.mean_ = data.values.mean(axis=0, dtype=np.float64)
        self.spread_ = (data.values - self.mean_).std() or 1.0
        values = (data.values - self.mean_) / self.spread_
        self.pairs_ = np.array(list(combinations(range(data.classes), 2)))
        folds = held_out_folds(data)
        self.c_, self.gamma_ = self.c, self.gamma or 1 / values.shape[1]
        if self.search and folds:
            self.c_, self.gamma_ = self._searched(values, data.labels, folds)
        chosen = self.c_, self.gamma_
        self.estimator_ = self._machines(values, data.labels, *chosen)

        margins = _margins(self.estimator_, values)  # stands for a spectrum that no fold can spare
        for train, test in folds:
            margins[test] = _margins(
                self._machines(values[train], data.labels[train], *chosen), values[test]
            )
        self.slopes_, self.offsets_ = np.transpose(
            [
                _platt(margin[data.labels == first], margin[data.labels == second])
                for margin, (first, second) in zip(margins.T, self.pairs_, strict=True)
            ]
        )

    def predict_proba(self, X: Array) -> Float64:
        margins = _margins(self.estimator_, (np.asarray(X) - self.mean_) / self.spread_)
        log_odds = (margins * self.slopes_ + self.offsets_).clip(
            -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS
        )
        weights = 1 / (1 + np.exp(np.hstack([-log_odds, log_odds])) @ self._rivals().T)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def apply(self, features: Signal) -> Tensor:
        log_odds = self._log_odds(features).op("Clip", -LARGEST_LOG_ODDS, LARGEST_LOG_ODDS)
        against = log_odds.op("Neg").op("Concat", log_odds, axis=0).op("Exp")
        weights = (self._rivals() @ against + 1).op("Reciprocal")
        return weights / weights.reduce("Sum")

    def _searched(self, values: Float64, labels: Array, folds: list[Fold]) -> tuple[float, float]:
        # Of equally good settings the first wins: the lowest cost and the widest kernel.
        widths = [1 / (2 * sigma**2) for sigma in reversed(SEARCHED)]
        grid = list(product(SEARCHED, widths if self.kernel == "rbf" else [self.gamma_]))
        weights = 1 / np.bincount(labels)[labels]

        def accuracy(setting: tuple[float, float]) -> float:
            total = 0.0
            for train, test in folds:
                machines = self._machines(values[train], labels[train], *setting)
                total += weights[test] @ (machines.predict(values[test]) == labels[test])
            return round(total, 9)

        return grid[int(np.argmax(list(each(accuracy, grid))))]

    def _machines(self, values: Float64, labels: Array, c: float, gamma: float) -> SVC:
        return SVC(
            C=c,
            kernel="poly" if self.kernel in DEGREES else self.kernel,
            degree=DEGREES.get(self.kernel, 1),
            gamma=gamma,
            coef0=1.0,
            decision_function_shape="ovo",
        ).fit(values, labels)

    def _rivals(self) -> Float64:
        """Sums, for each class, the odds against it in each of its pairs."""
        return np.eye(self.pairs_.max() + 1)[:, self.pairs_.T.ravel()]

    def _log_odds(self, features: Signal) -> Tensor:
        svc = self.estimator_
        vectors, gamma = svc.support_vectors_, svc.gamma
        weights, offsets = _pair_weights(svc, self.pairs_)
        weights, offsets = weights * self.slopes_[:, None], offsets * self.slopes_ + self.offsets_
        scaling = Linear.diagonal(np.full(features.width, 1 / self.spread_))
        scaled = features.map(scaling, -self.mean_ / self.spread_).reusing_products()
        if self.kernel == "linear":
            return scaled.project(weights @ vectors, offsets).values

        # With the squared length and a one beside the features, the kernel's argument is a product.
        length = scaled.values.sum_of_squares()
        extended = scaled.values.op("Concat", length, length * 0 + 1, axis=0)
        ones = np.ones(len(vectors))
        if self.kernel == "rbf":
            rows = gamma * np.column_stack([2 * vectors, -ones, -(vectors**2).sum(axis=1)])
        else:
            rows = np.column_stack([gamma * vectors, 0 * ones, ones])
        # A class's vectors have weights only in the pairs that it is in.
        sums, pairs = [], []
        for label, (start, stop) in enumerate(pairwise([0, *svc.n_support_.cumsum()])):
            own = np.flatnonzero((self.pairs_ == label).any(axis=1))
            parts = np.array_split(np.arange(start, stop), (stop - start) // VECTORS_AT_ONCE + 1)
            factors = [(rows[part], weights[own][:, part]) for part in parts]
            sums.append(reduce(add, (w @ self._kernel(r @ extended) for r, w in factors)))
            if self.kernel == "rbf" and features.width <= FEW_FEATURES:
                features.graph.offer_kernel(sums[-1], "gaussians", extended, *chain(*factors))
            pairs += own.tolist()
        total: Tensor = np.eye(len(weights))[:, pairs] @ features.graph.op("Concat", *sums, axis=0)
        return total.op("Add", offsets[:, None])

    def _kernel(self, argument: Tensor) -> Tensor:
        return (
            argument.op("Exp") if self.kernel == "rbf" else argument.op("Pow", DEGREES[self.kernel])
        )


def _margins(svc: SVC, values: Float64) -> Float64:
    """A column per pair, positive for its first class."""
    margins = np.asarray(svc.decision_function(values))
    return -margins[:, None] if margins.ndim == 1 else margins


def _pair_weights(svc: SVC, pairs: Array) -> tuple[Float64, Float64]:
    """Unpacks libsvm's coefficients into a row per pair and a column per support vector."""
    owner = np.repeat(np.arange(len(svc.n_support_)), svc.n_support_)
    weights = np.array(
        [
            (owner == first) * svc.dual_coef_[second - 1]
            + (owner == second) * svc.dual_coef_[first]
            for first, second in pairs
        ]
    )
    sign = -1 if len(pairs) == 1 else 1
    return sign * weights, sign * svc.intercept_


def _platt(first: Float64, second: Float64) -> Float64:
    """Slope and offset of the log-odds. The slope is kept from turning the machine around."""
    margins = np.r_[first, second]
    scale = np.abs(margins).mean() or 1.0
    design = np.column_stack([margins / scale, np.ones(len(margins))])
    targets = np.repeat(
        [1 - 1 / (len(first) + 2), 1 / (len(second) + 2)], [len(first), len(second)]
    )

    def loss(line: Float64) -> tuple[float, Float64]:
        log_odds = design @ line
        value = (np.logaddexp(0, log_odds) - targets * log_odds).sum()
        return float(value), (expit(log_odds) - targets) @ design

    best = minimize(
        loss, np.array([1.0, 0.0]), jac=True, bounds=[(0, None), (None, None)], tol=1e-12
    )
    return np.asarray(best.x / (scale, 1))
