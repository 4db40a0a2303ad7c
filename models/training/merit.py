"""Figures of merit, with 95% intervals that treat the patient as the unit of chance."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import roc_curve

from ...spectra.arrays import Array, Float64, Indices
from ..card import Calibration, ClassFigures, Estimate, Figures

RESAMPLES = 1000
TAIL = 0.025
NORMAL_QUANTILE = 1.96
ROC_POINTS = 60
BINS = 10


def figures(probability: Array, truth: Indices, units: Indices, seed: int) -> Figures:
    """Each class against the rest. A row of NaN is an answer withheld, and counts as wrong.

    Intervals come from the Bayesian bootstrap (Rubin 1981) of the units, in which no class can
    go missing.
    """
    classes = probability.shape[1]
    units = np.unique(units, return_inverse=True)[1]
    answered = np.asarray(np.isfinite(probability).all(axis=1))
    scores = np.nan_to_num(probability)
    actual = np.eye(classes, dtype=bool)[truth]
    called = np.eye(classes, dtype=bool)[scores.argmax(axis=1)] & answered[:, None]
    cleared = ~called & answered[:, None]
    outcomes = np.hstack([actual & called, actual, called, ~actual & cleared, ~actual, cleared])
    members = csr_array((np.ones(len(units)), (units, np.arange(len(units)))))
    tallies = members @ outcomes
    sizes = np.split(np.count_nonzero(tallies, axis=0), 6)

    patterns, repeats = np.unique(tallies, axis=0, return_counts=True)
    weights = np.random.default_rng(seed).gamma(repeats, size=(RESAMPLES, len(repeats)))
    totals = np.vstack([repeats, weights]) @ patterns  # as seen, then each resample
    hits, positives, calls, rejections, negatives, clearances = np.split(totals, 6, axis=1)
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = hits / positives, rejections / negatives
        ppv, npv = hits / calls, rejections / clearances
    per_class = []
    for k in range(classes):
        area, curve = _roc(scores[:, k], actual[:, k], units)
        per_class.append(
            ClassFigures(
                count=int(positives[0, k]),
                sensitivity=_estimate(sensitivity[:, k], sizes[1][k]),
                specificity=_estimate(specificity[:, k], sizes[4][k]),
                ppv=_estimate(ppv[:, k], sizes[2][k]),
                npv=_estimate(npv[:, k], sizes[5][k]),
                **derived(float(sensitivity[0, k]), float(specificity[0, k])),
                auc=area,
                roc=curve,
            )
        )
    present = positives[0] > 0
    return Figures(
        count=len(truth),
        balanced_accuracy=_bounded(sensitivity[:, present].mean(axis=1), len(tallies)),
        accuracy=_bounded(hits.sum(axis=1) / positives.sum(axis=1), len(tallies)),
        confusion=(actual.T.astype(float) @ called).astype(int).tolist(),
        classes=per_class,
    )


def derived(sensitivity: float, specificity: float) -> dict[str, float | None]:
    """Youden's index and the likelihood ratios; None where one is infinite or undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        values = {
            "youden": sensitivity + specificity - 1,
            "lr_positive": np.divide(sensitivity, 1 - specificity),
            "lr_negative": np.divide(1 - sensitivity, specificity),
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in values.items()}


def balanced_accuracy(probability: Array, truth: Indices) -> float:
    right = (probability.argmax(axis=1) == truth) & np.isfinite(probability).all(axis=1)
    counts = np.bincount(truth)
    return float((np.bincount(truth, right)[counts > 0] / counts[counts > 0]).mean())


def reliability(probability: Array, truth: Indices) -> Calibration | None:
    answered = np.isfinite(probability).all(axis=1)
    if not answered.any():
        return None
    probability, truth = probability[answered], truth[answered]
    confidence, right = probability.max(axis=1), probability.argmax(axis=1) == truth
    bins = np.unique(np.minimum(confidence * BINS, BINS - 1).astype(int), return_inverse=True)[1]
    counts, stated, found = (np.bincount(bins, weights) for weights in (None, confidence, right))
    misses = probability - np.eye(probability.shape[1])[truth]
    return Calibration(
        error=float(np.abs(stated - found).sum() / len(truth)),
        brier=float((misses**2).sum(axis=1).mean()),
        counts=counts.tolist(),
        confidence=(stated / counts).tolist(),
        accuracy=(found / counts).tolist(),
    )


def _estimate(draws: Float64, units: int) -> Estimate | None:
    return _bounded(draws, units) if units else None


def _bounded(draws: Float64, units: int) -> Estimate:
    low, high = np.quantile(draws[1:], (TAIL, 1 - TAIL))
    return _widened(draws[0], low, high, units)


def _widened(value: float, low: float, high: float, units: int) -> Estimate:
    """Resampling cannot show a kind of patient that was never seen, so ten out of ten would look
    certain. This leaves room for such patients, as Clopper and Pearson's interval does.
    """
    seen = TAIL ** (1 / units)
    low, high = min(low, value * seen), max(high, 1 - (1 - value) * seen)
    return Estimate(float(value), float(max(low, 0)), float(min(high, 1)))


def _roc(
    scores: Array, actual: Array, units: Indices
) -> tuple[Estimate | None, list[tuple[float, float]]]:
    """The area's variance is DeLong's, summed within units as by Obuchowski (1997)."""
    if actual.all() or not actual.any():
        return None, []
    above = _share_below(scores[actual], scores[~actual])
    below = 1 - _share_below(scores[~actual], scores[actual])
    area = float(above.mean())
    influence = np.empty(len(scores))
    influence[actual], influence[~actual] = (above - area) / len(above), (below - area) / len(below)
    margin = NORMAL_QUANTILE * float(np.linalg.norm(np.bincount(units, influence)))
    false, true, _ = roc_curve(actual, scores)
    along = false + true
    shown = np.unique(np.searchsorted(along, np.linspace(0, 2, ROC_POINTS)))
    curve = [(round(float(false[at]), 4), round(float(true[at]), 4)) for at in shown]
    return _widened(area, area - margin, area + margin, int(units.max()) + 1), curve


def _share_below(scores: Array, others: Array) -> Float64:
    others = np.sort(others)
    ranks = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return np.asarray(ranks / (2 * len(others)))
