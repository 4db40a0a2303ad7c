"""Multiplicative signal correction, plain and extended."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Order
from .bands import points_in, polynomials
from .base import Step
from .pca import principal_components
from .references import SpectrumFile, read_reference

Weighted = tuple[float, float, Annotated[float, Meta(ge=0, le=1e6)]]  # from, to, weight
LEAST_LIKENESS = 0.3  # the correlation of a reference with the mean training spectrum


@dataclass(eq=False, repr=False, kw_only=True)
class EMSC(Step):
    """Fits each spectrum as a multiple of `reference` plus a polynomial of `order` and the
    `interferents`, then removes those and divides by the multiple (Martens and Stark 1991).

    A file of several spectra of an interferent gives their mean and `interferent_components`
    principal components (three, if not set). `weights` multiply the residuals in the fit.
    """

    name = "emsc"
    order: Order = 2
    reference: SpectrumFile | None = None
    interferents: SpectrumFile | tuple[SpectrumFile, ...] | None = None
    interferent_components: Annotated[int, Meta(ge=0, le=50)] | None = None
    weights: SpectrumFile | tuple[Weighted, ...] | None = None

    def learn(self, data: Examples) -> None:
        files = [self.interferents] if isinstance(self.interferents, str) else self.interferents
        interferents = [self._interferent(file, data) for file in files or ()]
        self.unwanted_ = np.hstack([polynomials(data.axis, self.order), *interferents])
        self.weights_ = self._weights(data)
        self.reference_ = _reference(self.reference, data, self.unwanted_, self.weights_)

    def apply(self, signal: Signal) -> Signal:
        return _corrected(signal, self.reference_, self.unwanted_, self.weights_)

    def _interferent(self, file: str, data: Examples) -> Float64:
        spectra = read_reference(file, data)
        shapes = spectra.mean(axis=0, keepdims=True)
        most = 3 if self.interferent_components is None else self.interferent_components
        if len(spectra) > 1 and most:
            # Without the mean's own direction, which a varying thickness would give again.
            rest = spectra - spectra @ np.linalg.pinv(shapes) @ shapes + shapes
            found = principal_components(rest, most)
            shapes = np.vstack([shapes, found.loadings])
        return np.asarray(shapes.T / (np.linalg.norm(shapes, axis=1) + np.finfo(float).tiny))

    def _weights(self, data: Examples) -> Float64:
        if isinstance(self.weights, str):
            return np.asarray(read_reference(self.weights, data).mean(axis=0))
        weights = np.ones(len(data.axis))
        for low, high, weight in self.weights or ():
            weights[points_in(Signal.raw(data.axis, data.unit), (low, high))] = weight
        return weights


@dataclass(eq=False, repr=False, kw_only=True)
class MSC(Step):
    """Removes an offset and divides by the multiple of `reference` (Geladi et al. 1985)."""

    name = "msc"
    reference: SpectrumFile | None = None

    def learn(self, data: Examples) -> None:
        ones = np.ones(len(data.axis))
        self.reference_ = _reference(self.reference, data, ones[:, None], ones)

    def apply(self, signal: Signal) -> Signal:
        ones = np.ones(signal.width)
        return _corrected(signal, self.reference_, ones[:, None], ones)


def _reference(file: str | None, data: Examples, unwanted: Float64, weights: Float64) -> Float64:
    mean: Float64 = data.values.mean(axis=0, dtype=np.float64)
    if file is None:
        return mean
    reference: Float64 = read_reference(file, data).mean(axis=0)
    both, shapes = (np.array([reference, mean]) * weights).T, unwanted * weights[:, None]
    theirs, ours = (both - shapes @ np.linalg.lstsq(shapes, both)[0]).T
    if not theirs @ ours > LEAST_LIKENESS * np.linalg.norm(theirs) * np.linalg.norm(ours):
        raise SpectideError(
            f"the reference {file} does not resemble the spectra at this step. It is used as it "
            "is, so put this step ahead of any derivative, or choose another reference."
        )
    return reference


def _corrected(signal: Signal, reference: Float64, unwanted: Float64, weights: Float64) -> Signal:
    size = np.linalg.norm(reference) or 1.0
    model = np.column_stack([reference / size, unwanted]) * weights[:, None]
    if np.linalg.matrix_rank(model, rtol=1e-7) < model.shape[1]:
        raise SpectideError(
            f"on these {np.count_nonzero(weights)} points the reference spectrum cannot be told "
            "from a baseline or an interferent. Lower the order or keep more points."
        )
    amounts = np.linalg.pinv(model) * weights
    scale = signal.project(amounts[0] / size).values
    return signal.map(Linear.removing(unwanted, amounts[1:])).divided_by(scale)
