"""What every classifier has in common."""

from dataclasses import dataclass
from typing import ClassVar

from sklearn.base import BaseEstimator

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(BaseEstimator):  # type: ignore[misc]
    """Its fields are its settings in a recipe. Freezing holds `apply` to `predict_proba`."""

    name: ClassVar[str]

    def learn(self, data: Examples) -> None:
        raise NotImplementedError

    def predict_proba(self, X: Array) -> Float64:
        """The fitted estimator's own answer."""
        raise NotImplementedError

    def apply(self, features: Signal) -> Tensor:
        """The probabilities, a row per class."""
        raise NotImplementedError
