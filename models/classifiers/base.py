"""What every classifier has in common."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..settings import checked


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Its fields are its settings in a recipe. Freezing holds `apply` to `predict_proba`."""

    name: ClassVar[str]

    @property
    def prefitted(self) -> bool:
        """It may have seen any spectrum, so no split of the data can validate it."""
        return False

    def expect(self, classes: list[str]) -> None:
        """Told the names behind the labels' numbers. Only a prefitted classifier needs them."""

    def learn(self, data: Examples) -> None:
        raise NotImplementedError

    def predict_proba(self, X: Array) -> Float64:
        """The fitted estimator's own answer."""
        raise NotImplementedError

    def apply(self, features: Signal) -> Tensor:
        """The probabilities, a row per class."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """scikit-learn's way in. Inner splits keep each of `groups` on one side."""
        values, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise SpectideError("The labels hold one class. A classifier needs at least two.")
        if groups is not None:
            if len(groups) != len(labels):
                raise SpectideError(f"There are {len(groups)} groups for {len(labels)} rows.")
            groups = np.unique(groups, return_inverse=True)[1]
        # scikit-learn wants the settings left as they were given, so a checked twin learns.
        settings = self.get_params(deep=False)
        twin = type(self)(**self.checked_settings(settings))
        twin.expect([str(name) for name in classes])
        twin.learn(
            Examples(lambda: values, np.arange(1.0, values.shape[1] + 1), "", labels, groups)
        )
        self.__dict__.update({k: v for k, v in vars(twin).items() if k not in settings})
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self, "classes_")
        values = validate_data(self, X, dtype=np.float32, reset=False)
        return np.asarray(self.classes_[self.predict_proba(values).argmax(axis=1)])

    @classmethod
    def checked_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return checked(cls, settings)


def standardising(values: Array) -> tuple[Float64, Float64]:
    """Each feature's mean and spread. One that varies only by rounding gets an infinite spread."""
    spread = values.std(axis=0, dtype=np.float64)
    constant = spread <= 1e-6 * np.abs(values).max(axis=0)
    return values.mean(axis=0, dtype=np.float64), np.where(constant, np.inf, spread)


def linear_probabilities(features: Signal, weights: Float64, offsets: Float64) -> Tensor:
    """The softmax of linear scores. One row is the log-odds of the second of two classes."""
    if len(weights) == 1:
        weights, offsets = np.vstack([-weights, weights]) / 2, np.r_[-offsets, offsets] / 2
    return features.project(weights, offsets).reusing_products().values.softmax()


def flag_not_finite(features: Signal) -> None:
    """For a classifier that would send NaN down some branch or into some bin."""
    unusable = features.project(np.ones(features.width)).values.not_finite()
    features.graph.flag(unusable, Status.FAILED, "a feature is not finite")
