"""The forms in which scikit-learn passes spectra from step to step."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from ...spectra.arrays import Array, Float32, Float64
from ...spectra.errors import SpectideError
from ...spectra.spectra import WAVENUMBER, Spectra
from .bands import NO_AXIS

PLACE = ["row", "col"]


def as_spectra(X: Any) -> Spectra:
    """An array's points are only numbered, so steps that name a band refuse it."""
    if isinstance(X, Spectra):
        return X
    if isinstance(X, list) and X and all(isinstance(part, Spectra) for part in X):
        return _joined(X)
    if isinstance(X, pd.DataFrame) and (axis := _axis_of(X.columns)) is not None:
        meta = X.index.to_frame(index=False) if X.index.names == PLACE else None
        kind, unit = X.attrs.get("kind", "absorbance"), X.attrs.get("unit", WAVENUMBER)
        return Spectra(X.to_numpy(), axis, meta, kind, unit=unit)
    values = np.asarray(X)
    if values.ndim != 2:
        raise SpectideError(f"X has shape {values.shape}. Give one row per spectrum.")
    return Spectra(values, np.arange(values.shape[1]), unit=NO_AXIS)


def like(X: Any, given: Spectra, values: Float32, axis: Float64, unit: str) -> Any:
    """A DataFrame, which carries the axis to the next step, unless `X` came without one."""
    if given.unit == NO_AXIS:
        return values
    index = X.index if isinstance(X, pd.DataFrame) else None
    if index is None and (places := positions(given)) is not None:
        index = pd.MultiIndex.from_arrays(list(places.T), names=PLACE)
    frame = pd.DataFrame(values, index, axis)
    frame.attrs = {"kind": given.kind, "unit": unit}
    return frame


def positions(spectra: Spectra) -> Array | None:
    if not set(PLACE) <= set(spectra.meta):
        return None
    places = spectra.meta[PLACE].apply(pd.to_numeric, errors="coerce")
    return None if places.isna().any(axis=None) else places.to_numpy(np.intp)


class WithAxis(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The first step of a Pipeline that is given plain arrays: it names their columns."""

    def __init__(self, axis: Sequence[float] | Array, unit: str = WAVENUMBER) -> None:
        self.axis = axis
        self.unit = unit

    def fit(self, X: Any, y: Any = None) -> "WithAxis":
        self.n_features_in_ = self.transform(X).shape[1]
        return self

    def transform(self, X: Any) -> Any:
        spectra = Spectra(X, self.axis, unit=self.unit)
        return like(X, spectra, spectra.values, spectra.axis, self.unit)


def _axis_of(columns: "pd.Index[Any]") -> Float64 | None:
    axis = np.asarray(pd.to_numeric(pd.Series(columns), errors="coerce"), np.float64)
    text = np.isnan(axis)
    if text.all() or np.array_equal(axis, np.arange(len(axis))):
        return None
    if text.any():
        raise SpectideError(f"Column {columns[text][0]!r} is not a wavenumber. Leave it out of X.")
    return axis


def _joined(parts: list[Spectra]) -> Spectra:
    """Cross-validation splits `Spectra` into a list of single spectra."""
    first = parts[0]
    if any(p.kind != first.kind or not np.array_equal(p.axis, first.axis) for p in parts):
        raise SpectideError("The spectra in X differ in axis or kind. Give one set of spectra.")
    meta = pd.concat([part.meta for part in parts]) if set(PLACE) <= set(first.meta) else None
    values = np.vstack([part.values for part in parts])
    return Spectra(values, first.axis, meta, first.kind, unit=first.unit)
