"""A user's own scikit-learn or ONNX classifier, behind our preprocessing."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import onnx
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.foreign import Foreign
from ..graph.signal import Signal
from ..runtime.protos import ML_DOMAIN, OLDER_ML_OPSET, OPSETS
from .base import Classifier, flag_not_finite, linear_probabilities

ROWS_TRIED = 200


@dataclass(eq=False, repr=False, kw_only=True)
class _Borrowed(Classifier):
    def expect(self, classes: list[str]) -> None:
        self.expected_ = list(classes)

    def _columns(self, theirs: list[str]) -> Indices:
        """For each class of the data, its column in their answer."""
        if sorted(theirs) != sorted(self.expected_):
            raise SpectideError(
                f"its classes are {', '.join(theirs) or 'not named'}, but the data's are "
                f"{', '.join(self.expected_)}. Give the data the classifier's labels, or name an "
                "ONNX file's columns with `classes`."
            )
        return np.array([theirs.index(name) for name in self.expected_])


@dataclass(eq=False, repr=False, kw_only=True)
class ONNX(_Borrowed):
    """`output` (by default the last) holds probabilities; `classes` names its columns."""

    name = "onnx"
    file: str = ""
    output: str | None = None
    classes: tuple[str, ...] | None = None

    @property
    def prefitted(self) -> bool:
        return True

    def learn(self, data: Examples) -> None:
        rows = data.values[:: -(-len(data) // ROWS_TRIED)]
        try:
            self.foreign_ = Foreign.of(onnx.load(self.file, load_external_data=False), self.output)
            answers = self.foreign_.run(rows)
        except Exception as error:  # onnxruntime's errors share no other base
            raise SpectideError(
                f"file = {self.file!r} cannot be run on the recipe's {len(data.axis)} features "
                f"({error}). Name an ONNX classifier that was fitted behind the same steps."
            ) from error
        self.columns_ = self._columns(list(self.classes or self.foreign_.classes))
        whole = answers.shape == (len(rows), data.classes) and answers.min() > -1e-4
        if not (whole and np.allclose(answers.sum(axis=1), 1, atol=1e-3)):
            raise SpectideError(
                f"{self.file} does not give a probability for each class. Name the `output` that "
                "does, or export it with a softmax."
            )

    def predict_proba(self, X: Array) -> Float64:
        return self.foreign_.run(X)[:, self.columns_]

    def apply(self, features: Signal) -> Tensor:
        flag_not_finite(features)
        return self.foreign_.splice(features.values).op("Gather", self.columns_, axis=0)


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(_Borrowed):
    """Made by `Estimator.of`. The model's recipe holds only its `description`, never a pickle."""

    name = "estimator"
    description: str = ""

    @classmethod
    def of(cls, estimator: Any) -> Self:
        if not hasattr(estimator, "predict_proba"):
            raise SpectideError(
                f"{estimator!r} gives no probabilities. Wrap it in CalibratedClassifierCV."
            )
        wrapper = cls(description=repr(estimator))
        wrapper.given = estimator
        return wrapper

    def __post_init__(self) -> None:
        self.given: Any = None

    def __sklearn_clone__(self) -> Self:
        return self.of(self.given)

    @property
    def prefitted(self) -> bool:
        return hasattr(self.given, "classes_")

    def learn(self, data: Examples) -> None:
        if self.prefitted:
            self.estimator_ = deepcopy(self.given)
            if (wanted := self.estimator_.n_features_in_) != len(data.axis):
                raise SpectideError(
                    f"it was fitted to {wanted} features, but the steps give {len(data.axis)}. "
                    "Use the steps that it was fitted behind."
                )
            self.columns_ = self._columns([str(name) for name in self.estimator_.classes_])
        else:
            self.estimator_ = clone(self.given)
            unset = [key for key, value in self.estimator_.get_params().items() if value is None]
            seeds = {key: data.seed for key in unset if key.endswith("random_state")}
            # With the names, where known, since a setting such as class_weight may use them.
            names = np.array(getattr(self, "expected_", range(data.classes)))
            self.estimator_.set_params(**seeds).fit(data.values.astype(float), names[data.labels])
            self.columns_ = np.searchsorted(self.estimator_.classes_, names)

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.estimator_.predict_proba(np.asarray(X, float)))[:, self.columns_]

    def apply(self, features: Signal) -> Tensor:
        estimator = self.estimator_
        if isinstance(estimator, Classifier):
            answer = estimator.apply(features)
        elif type(estimator) is LinearDiscriminantAnalysis:  # skl2onnx doubles two-class log-odds
            answer = linear_probabilities(features, estimator.coef_, estimator.intercept_)
        else:
            flag_not_finite(features)
            answer = self._converted(features.width).splice(features.values)
        return answer.op("Gather", self.columns_, axis=0)

    def _converted(self, width: int) -> Foreign:
        from skl2onnx import to_onnx  # slow to import

        opsets = {"": OPSETS[""], ML_DOMAIN: OLDER_ML_OPSET}
        try:
            example = np.zeros((1, width), np.float32)
            return Foreign.of(to_onnx(self.estimator_, example, target_opset=opsets))
        except (RuntimeError, ValueError, NotImplementedError) as error:
            raise SpectideError(
                f"{self.description} cannot be written as ONNX ({error}). Use another classifier."
            ) from error
