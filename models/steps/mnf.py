"""Denoising by the minimum noise fraction transform."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from ...spectra.arrays import Float64
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..checks import Novelty
from ..examples import Examples
from ..graph.linear import Linear
from ..graph.signal import Signal
from ..settings import Count
from .base import Step
from .pca import principal_components

QUIETEST = 1e-6  # of the largest noise variance: smoothed data have directions without any
FEWEST_PAIRS = 30
ENOUGH_PAIRS = 10  # for each point
FOREIGN = 3.0  # times the usual limit of the residual, as later steps judge the subtler cases


@dataclass(eq=False, repr=False, kw_only=True)
class MNF(Step):
    """Keeps the `components` with the best signal to noise (Green et al. 1988).

    The noise comes from differences between neighbouring pixels. Without those, it is taken as
    independent from point to point, and its size comes from second differences along the axis.
    """

    name = "mnf"
    components: Count = 25

    def learn(self, data: Examples) -> None:
        if len(data.axis) < 3:
            raise SpectideError("it needs at least three points. Put it ahead of any selection.")
        whiten, restore = _whitening(data)
        loadings = principal_components(data.values @ whiten, self.components).loadings
        if not len(loadings):
            raise SpectideError("the spectra are all the same at this step.")
        self.mean_ = data.values.mean(axis=0, dtype=np.float64)
        self.forward_, self.back_ = loadings @ whiten, restore @ loadings.T
        novelty = Novelty.learn(data)
        self.foreign_ = novelty.residual / FOREIGN

    def apply(self, signal: Signal) -> Signal:
        # Denoising would erase a foreign band before the model's own check could see it.
        foreign = signal.project(self.foreign_, -self.foreign_ @ self.mean_).values
        reason = "has features that the training data lack (before denoising)"
        signal.graph.flag(foreign.sum_of_squares() > 1, Status.NOVEL, reason)

        scores = signal.project(self.forward_, -self.forward_ @ self.mean_).computed()
        back = Linear(csr_array(self.back_.shape), self.back_, np.eye(scores.width))
        return replace(scores.map(back, self.mean_, signal.axis), unit=signal.unit)


def _whitening(data: Examples) -> tuple[Float64 | csr_array, Float64 | csr_array]:
    """The symmetric matrix that makes the noise white, and its inverse."""
    steps = _neighbour_differences(data)
    if len(steps) < FEWEST_PAIRS:
        bends = np.median(np.abs(np.diff(data.values, 2)), axis=0).astype(np.float64)
        sizes = _floored_roots(np.pad(bends, 1, mode="edge") ** 2)
        return diags_array(1 / sizes, format="csr"), diags_array(sizes, format="csr")
    noise = np.cov(steps, rowvar=False) / 2
    # With few pairs for each point, the covariances are mostly chance.
    doubt = np.interp(len(data.axis) / len(steps), (1 / ENOUGH_PAIRS, 1), (0, 1)) ** 2
    variances, vectors = np.linalg.eigh((1 - doubt) * noise + doubt * np.diag(noise.diagonal()))
    sizes = _floored_roots(variances)
    return vectors / sizes @ vectors.T, vectors * sizes @ vectors.T


def _floored_roots(variances: Float64) -> Float64:
    return np.asarray(np.sqrt(variances.clip(QUIETEST * variances.max() or 1.0)))


def _neighbour_differences(data: Examples) -> Float64:
    """Each pixel less the one to its left, where that is of the same group and class."""
    if data.positions is None:
        return np.empty((0, len(data.axis)))
    groups = np.zeros(len(data)) if data.groups is None else data.groups
    keys = np.column_stack([groups, data.labels, data.positions])
    order = np.lexsort(keys.T[::-1])
    beside = (np.diff(keys[order], axis=0) == (0, 0, 0, 1)).all(axis=1)
    right, left = order[1:][beside], order[:-1][beside]
    return np.asarray(data.values[right] - data.values[left], np.float64)
