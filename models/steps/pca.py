"""Principal component analysis."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from scipy.linalg import eigh

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..graph.signal import Signal
from ..settings import Count
from .base import Step

# Of the spectra's mean square. A score that varies less is mostly float32 rounding, as in data
# that were denoised by PCA before they were saved.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Components:
    mean: Float64
    loadings: Float64  # a row per component
    variances: Float64

    def first(self, count: int) -> "Components":
        return Components(self.mean, self.loadings[:count], self.variances[:count])


def principal_components(values: Array, most: int) -> Components:
    """Up to `most` components; fewer where the spectra vary in fewer directions."""
    mean = values.mean(axis=0, dtype=np.float64)
    centred = values - mean
    wide = len(centred) < centred.shape[1]
    gram = centred @ centred.T if wide else centred.T @ centred
    squares, vectors = eigh(gram, subset_by_index=(max(len(gram) - most, 0), len(gram) - 1))
    variances = squares[::-1] / max(len(centred) - 1, 1)
    real = variances > ROUNDING * (mean @ mean + variances.sum()) / len(mean)
    loadings = (vectors.T @ centred if wide else vectors.T)[::-1][real]
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    largest = np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], axis=1)
    return Components(mean, loadings * np.sign(largest), variances[real])


@dataclass(eq=False, repr=False, kw_only=True)
class PCA(Step):
    """Scores on the first principal components.

    `components` is a number, a share of the variance to explain, "kaiser" (those with more than
    the mean variance of a point) or "scree" (those ahead of the elbow in the variances).
    """

    name = "pca"
    reduces = True
    components: Count | Annotated[float, Meta(gt=0, lt=1)] | Literal["kaiser", "scree"] = 10

    def learn(self, data: Examples) -> None:
        most = self.components if isinstance(self.components, int) else len(data.axis)
        if most > len(data.axis):
            raise SpectideError(
                f"components = {most} is more than the {len(data.axis)} points at this step."
            )
        found = principal_components(data.values, most)
        if not len(found.variances):
            raise SpectideError("the spectra are all the same at this step.")
        self.components_ = found.first(max(self._count(found.variances, len(data.axis)), 1))

    def _count(self, variances: Float64, points: int) -> int:
        if isinstance(self.components, int):
            return self.components
        if isinstance(self.components, float):
            return int(np.searchsorted(variances.cumsum(), self.components * variances.sum())) + 1
        if self.components == "kaiser":
            return int((variances >= variances.sum() / points).sum())
        chord = np.linspace(variances[0], variances[-1], len(variances))
        return int((chord - variances).argmax())

    def apply(self, signal: Signal) -> Signal:
        loadings = self.components_.loadings
        return signal.project(loadings, -loadings @ self.components_.mean)
