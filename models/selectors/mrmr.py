"""Maximum relevance, minimum redundancy (Peng, Long and Ding, 2005)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..settings import Count, Positive
from .base import PointSelector
from .subsets import monte_carlo_errors, monte_carlo_splits


@dataclass(eq=False, repr=False, kw_only=True)
class MRMR(PointSelector):
    """Ranks `features` points. With `splits`, keeps the leading subset that is best for LDA."""

    name = "mrmr"
    features: Count = 20
    splits: Annotated[int, Meta(ge=0)] = 0
    threshold: Positive = 0.5

    def _pick(self, rows: Float64, data: Examples) -> Indices:
        if self.features > len(data.axis):
            raise SpectideError(
                f"features = {self.features} is more than the {len(data.axis)} points at this step."
            )
        order = ranking(rows, data.labels, min(self.features, len(rows)), self.threshold)
        if not self.splits:
            return order
        splits = monte_carlo_splits(data, self.splits)
        self.errors_ = monte_carlo_errors(rows[order], data.labels, splits)
        return order[: self.errors_.round(12).argmin() + 1]


def ranking(rows: Float64, labels: Indices, count: int, threshold: float) -> Indices:
    """By mutual information with the labels, less its mean with the rows already ranked."""
    states = np.array([rows < -threshold, np.abs(rows) <= threshold, rows > threshold], np.float32)
    spectra = len(labels)
    shares = np.arange(spectra + 1) / spectra
    entropies = -shares * np.log(np.maximum(shares, 1e-300))  # by count: no logarithm in the loop
    own = entropies[states.sum(axis=2).astype(np.intp)].sum(axis=0)

    def information(other: Array) -> Float64:
        joint = (other @ states.reshape(-1, spectra).T).astype(np.intp).reshape(-1, len(rows))
        both = entropies[joint].sum(axis=0)
        return np.asarray(own + entropies[other.sum(axis=1).astype(np.intp)].sum() - both)

    relevance = information(np.eye(labels.max() + 1, dtype=np.float32)[:, labels])
    redundancy, order = np.zeros(len(rows)), [int(relevance.argmax())]
    while len(order) < count:
        relevance[order[-1]] = -np.inf
        redundancy += information(states[:, order[-1]])
        order.append(int((relevance - redundancy / len(order)).argmax()))
    return np.array(order)
