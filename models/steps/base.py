"""What every step has in common."""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from onnx import GraphProto
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ...spectra.arrays import Array, Indices
from ...spectra.axes import describe_axis, resampling
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ...spectra.status import Status
from ..examples import Examples
from ..graph.builder import Output
from ..graph.signal import Signal
from ..runtime.program import Program
from ..settings import checked
from .bands import NO_AXIS
from .frames import as_spectra, like, positions


@dataclass(eq=False, repr=False, kw_only=True)
class Step(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A step's fields are its settings in a recipe; what it learns ends in an underscore.

    `apply` is its only definition: training, `transform` and the model file all run that graph.
    """

    name: ClassVar[str]
    reduces: ClassVar[bool] = False  # its output is features; novelty is judged ahead of it
    iterative: ClassVar[bool] = False  # it runs in a kernel, and is too slow to run twice

    def learn(self, data: Examples) -> None:
        """Fits the step to the output of the steps before it."""

    def apply(self, signal: Signal) -> Signal:
        """Refuses settings that do not suit the signal's axis with a `SpectideError`."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """`X` is `Spectra`, a DataFrame whose columns are the axis, or an array."""
        # scikit-learn wants the settings left as they were given, so a checked twin learns.
        settings = {name: _plain(value) for name, value in self.get_params(deep=False).items()}
        twin = type(self)(**checked(type(self), settings))
        spectra = as_spectra(X)
        twin.learn(_examples(spectra, y, groups))
        result = twin.apply(Signal.raw(spectra.axis, spectra.unit))
        for learnt in vars(twin).keys() - settings.keys():
            setattr(self, learnt, getattr(twin, learnt))
        self.n_features_in_ = len(spectra.axis)
        self._given = (spectra.axis, spectra.kind, spectra.unit)
        self._result = (result.axis, result.unit)
        self._graph = _graph_of(result)
        return self

    def transform(self, X: Any) -> Any:
        """A DataFrame whose columns are the new axis, or an array for an array.

        Spectra on another axis are resampled. One that fails a quality test becomes NaN.
        """
        check_is_fitted(self)
        spectra = as_spectra(X)
        axis, kind, unit = self._given
        resized = unit == NO_AXIS and len(spectra.axis) != len(axis)
        if resized or (spectra.kind, spectra.unit) != (kind, unit):
            raise SpectideError(
                f"This step was fitted on {kind} ({describe_axis(axis, unit)}), but X is "
                f"{spectra.kind} ({describe_axis(spectra.axis, spectra.unit)}). Give X in the "
                "form that `fit` had."
            )
        program = _program(self._graph)
        front = program.front(resampling(spectra.axis, axis[program.points], unit))
        values = program.run(front, spectra.values[:, front.bands])["values"]
        return like(X, spectra, values, *self._result)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        axis, _ = self._result
        if self._given[2] == NO_AXIS:
            return np.array([f"{self.name}{index}" for index in range(len(axis))], object)
        return axis.astype(str).astype(object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_graph")


def _plain(setting: Any) -> Any:
    if isinstance(setting, list | tuple):
        return [_plain(part) for part in setting]
    return os.fspath(setting) if isinstance(setting, os.PathLike) else setting


def _examples(spectra: Spectra, y: Any, groups: Any) -> Examples:
    """Without the spectra that are not finite, such as those that a quality test rejected."""
    usable = np.asarray(np.isfinite(spectra.values).all(axis=1))
    if not usable.any():
        raise SpectideError("X has no spectrum whose values are all finite. Cut it to a range.")

    def numbered(column: Any, name: str) -> Indices:
        if np.shape(column) != usable.shape:
            raise SpectideError(f"{name} must have one value for each of {len(usable)} spectra.")
        return np.unique(np.asarray(column)[usable], return_inverse=True)[1]

    places = positions(spectra)
    return Examples(
        lambda: spectra.values[usable],
        spectra.axis,
        spectra.unit,
        labels=numbered(np.zeros(len(usable)) if y is None else y, "y"),
        groups=None if groups is None else numbered(groups, "groups"),
        positions=None if places is None else places[usable],
    )


def _graph_of(result: Signal) -> bytes:
    values = result.values
    for finding in result.graph.findings:
        if finding.status in (Status.EMPTY, Status.FAILED):
            passed = finding.condition.op("Not").cast(np.float32)
            values = values * (passed / passed)
    graph = result.graph.finish({"values": Output(values, np.float32, result.width)})
    return bytes(graph.SerializeToString())


@lru_cache(maxsize=16)
def _program(graph: bytes) -> Program:
    """Kept outside the step, which must pickle."""
    return Program(GraphProto.FromString(graph), ["values"])
