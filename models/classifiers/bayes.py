"""Bayes' rule with a histogram for each class and feature (Fernandez et al., 2005)."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from .base import Classifier, flag_not_finite

TAIL = 0.005  # of a class at each end, which the outer bins take in


@dataclass(frozen=True)
class Histograms:
    """Probabilities are linear between the bins' centres, so rounding cannot make them jump."""

    low: Float64
    gain: Float64  # bins per unit of a feature
    logs: Float64  # (classes, features, bins)

    @classmethod
    def of(cls, values: Array, labels: Array, bins: int) -> "Histograms":
        members = [values[labels == label] for label in range(labels.max() + 1)]
        ends = np.array([np.quantile(rows, (TAIL, 1 - TAIL), axis=0) for rows in members], float)
        low, high = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
        gain = (bins - 1) / np.where(high - low > 1e-5 * np.abs(high), high - low, np.inf)
        logs = []
        for rows in members:
            places = np.rint((rows - low) * gain).clip(0, bins - 1).astype(int)
            # Silverman's rule: few spectra leave gaps in a histogram that mean nothing.
            widths = np.maximum(0.9 * places.std(axis=0) * len(rows) ** -0.2, 0.3)
            shares = [
                gaussian_filter1d(np.bincount(column, minlength=bins) / len(rows), width)
                for column, width in zip(places.T, widths, strict=True)
            ]
            logs.append(np.log(np.array(shares) + 1 / (len(labels) * bins)))
        return cls(low, gain, np.array(logs))

    def evidence(self, values: Array) -> Float64:
        """Log-likelihoods as (features, spectra, classes)."""
        places, centres = (values - self.low) * self.gain, np.arange(self.logs.shape[2])
        each = [
            [np.interp(column, centres, row) for column, row in zip(places.T, logs, strict=True)]
            for logs in self.logs
        ]
        return np.moveaxis(np.array(each), 0, 2)


@dataclass(eq=False, repr=False, kw_only=True)
class Bayes(Classifier):
    """Features count as independent within a class."""

    name = "bayes"
    bins: Annotated[int, Meta(ge=2, le=1000)] = 50
    priors: Literal["observed", "equal"] = "observed"

    def learn(self, data: Examples) -> None:
        self.histograms_ = Histograms.of(data.values, data.labels, self.bins)
        sizes = np.bincount(data.labels) if self.priors == "observed" else np.ones(data.classes)
        self.log_priors_ = np.log(sizes / sizes.sum())

    def predict_proba(self, X: Array) -> Float64:
        scores = self.histograms_.evidence(np.asarray(X)).sum(axis=0) + self.log_priors_
        return np.asarray(softmax(scores, axis=1))

    def apply(self, features: Signal) -> Tensor:
        flag_not_finite(features)
        found, graph = self.histograms_, features.graph
        place = (features.values - found.low[:, None]) * found.gain[:, None]
        place = graph.op("Where", place.op("IsNaN"), 0.0, place).op("Clip", 0.0, self.bins - 1.0)
        below = place.op("Floor")
        index, beyond = below.cast(np.int32), place - below
        scores = []
        for logs, prior in zip(found.logs - found.logs.mean(axis=0), self.log_priors_, strict=True):
            slopes = np.diff(logs, append=logs[:, -1:])
            level, slope = (graph.op("GatherElements", t, index, axis=1) for t in (logs, slopes))
            scores.append((level + slope * beyond).reduce("Sum") + prior)
        return graph.op("Concat", *scores, axis=0).softmax()
