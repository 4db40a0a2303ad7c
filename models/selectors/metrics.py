"""Spectral metrics for a Bayesian classifier (Fernandez et al., 2005)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product
from typing import Annotated

import numpy as np
from msgspec import Meta
from scipy.signal import find_peaks, peak_widths
from scipy.special import log_softmax
from scipy.stats import rankdata

from ...spectra.arrays import Float64, Indices
from ...spectra.errors import SpectideError
from ..classifiers.base import standardising
from ..classifiers.bayes import Histograms
from ..examples import Examples
from ..folds import held_out_folds
from ..graph.signal import Signal
from ..settings import Count, Range
from ..steps.bands import points_in, stretches
from .base import Selector

MOST_JUDGED = 5000
LEAST_GAIN = 1e-4  # in the area under the ROC curve
CLEAR_OF_ZERO = 0.05  # of its median, for the first percentile of a divisor


@dataclass(frozen=True)
class Measure:
    """A weighted sum of the points in one band."""

    name: str
    weights: Float64


@dataclass(eq=False, repr=False, kw_only=True)
class Metrics(Selector):
    """Height ratios, area to height, area ratios and centres of gravity of `bands`.

    With no `bands`, they are the `peaks` most prominent peaks of the class means. Metrics are
    ordered by pairwise error, and kept if the held-out area under the ROC curve grows.
    """

    name = "metrics"
    bands: tuple[Range, ...] = ()
    peaks: Count = 12
    features: Count = 25
    bins: Annotated[int, Meta(ge=2, le=1000)] = 50

    def apply(self, signal: Signal) -> Signal:
        above = signal.project(self.numerators_)
        return above.with_values(above.values / signal.project(self.denominators_).values)

    def _choose(self, data: Examples) -> tuple[int, Iterable[tuple[int, int]]]:
        if len(data) > MOST_JUDGED:
            order = np.random.default_rng(data.seed).permutation(len(data))
            each = [order[data.labels[order] == k] for k in range(data.classes)]
            data = data[np.concatenate([rows[: MOST_JUDGED // len(each)] for rows in each])]
        pairs = self._candidates(data)
        above, below = (
            data.values @ np.array([p[side].weights for p in pairs]).T for side in (0, 1)
        )
        middle = np.median(below, axis=0)
        safe = np.quantile(below * np.sign(middle), 0.01, axis=0) > CLEAR_OF_ZERO * np.abs(middle)
        values = above / np.where(below == 0, np.inf, below)
        usable = np.flatnonzero(safe & np.isfinite(standardising(values)[1]))
        if not len(usable):
            raise SpectideError(
                "no band stays clear of zero, so no ratio can be formed. Put this step behind a "
                "baseline correction, not a derivative, or name other `bands`."
            )
        kept = [pairs[index] for index in usable[self._kept(values[:, usable], data)]]
        self.names_ = [f"{top.name} / {bottom.name}" for top, bottom in kept]
        self.numerators_ = np.array([top.weights for top, _ in kept])
        self.denominators_ = np.array([bottom.weights for _, bottom in kept])
        used = [np.flatnonzero(measure.weights) for pair in kept for measure in pair]
        return len(kept), [(points[0], points[-1]) for points in used]

    def _candidates(self, data: Examples) -> list[tuple[Measure, Measure]]:
        axis, signal = data.axis, Signal.raw(data.axis, data.unit)
        bands = [points_in(signal, limits) for limits in self.bands] or self._peaks(data)
        mean = data.values.mean(axis=0, dtype=np.float64)
        heights, areas, centres = [], [], []
        for points in sorted(bands, key=lambda points: mean[points].max()):  # strong bands divide
            peak, span = points[mean[points].argmax()], f"{axis[points[0]]:g}-{axis[points[-1]]:g}"
            heights.append(Measure(f"height {axis[peak]:g}", 1.0 * (axis == axis[peak])))
            if len(points) > 1:
                weights = np.zeros(len(axis))
                weights[points] = np.gradient(axis[points])
                weights[points[[0, -1]]] /= 2
                areas.append(Measure(f"area {span}", weights))
                # From the peak, since single precision would lose a small shift of a large number.
                centres.append(
                    (Measure(f"moment {span}", weights * (axis - axis[peak])), areas[-1])
                )
        pairs = [*combinations(heights, 2), *product(areas, heights), *combinations(areas, 2)]
        if not pairs:
            raise SpectideError("a metric needs two bands, or one of several points. Name `bands`.")
        return pairs + centres

    def _peaks(self, data: Examples) -> list[Indices]:
        found = []
        for label, part in product(range(data.classes), stretches(data.axis)):
            mean = data.values[data.labels == label, part].mean(axis=0, dtype=np.float64)
            peaks, about = find_peaks(mean, prominence=0)
            lefts, rights = peak_widths(mean, peaks)[2:]
            for size, peak, left, right in zip(
                about["prominences"], peaks, lefts, rights, strict=True
            ):
                points = np.arange(int(left), int(np.ceil(right)) + 1) + part.start
                found.append((size, peak + part.start, points))
        bands: list[Indices] = []
        for _, peak, points in sorted(found, key=lambda band: -band[0]):
            if len(bands) < self.peaks and not any(peak in band for band in bands):
                bands.append(points)
        return bands

    def _kept(self, values: Float64, data: Examples) -> list[int]:
        whole = Histograms.of(values, data.labels, self.bins)
        shares = np.exp(whole.logs)
        overlap = sum(np.minimum(a, b).sum(axis=1) for a, b in combinations(shares, 2))
        evidence = whole.evidence(values)  # stands for a spectrum that no fold can spare
        for train, test in held_out_folds(data):
            part = Histograms.of(values[train], data.labels[train], self.bins)
            evidence[:, test] = part.evidence(values[test])

        def area(metrics: list[int]) -> float:
            return _mean_auc(evidence[metrics].sum(axis=0), data.labels)

        first, *others = np.argsort(overlap, kind="stable").tolist()
        kept, best = [first], area([first])
        for metric in others:
            if len(kept) < self.features and (grown := area([*kept, metric])) > best + LEAST_GAIN:
                kept, best = [*kept, metric], grown
        for metric in kept[::-1]:
            rest = [other for other in kept if other != metric]
            if rest and (without := area(rest)) >= best:
                kept, best = rest, without
        return kept


def _mean_auc(scores: Float64, labels: Indices) -> float:
    """Of each class against the rest, by Mann and Whitney's ranks."""
    ranks = rankdata(log_softmax(scores, axis=1), axis=0)[np.arange(len(labels)), labels]
    sizes = np.bincount(labels)
    wins = np.bincount(labels, ranks) - sizes * (sizes + 1) / 2
    return float((wins / (sizes * (len(labels) - sizes))).mean())
