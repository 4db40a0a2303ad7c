"""Temperature scaling (Guo et al. 2017): probabilities change, and labels do not."""

import numpy as np
from scipy.special import softmax

from ..spectra.arrays import Array, Float64, Indices
from .graph.builder import Tensor

SMALLEST = 1e-30  # a float32 probability is not trusted below this
TEMPERATURES = 2 ** np.arange(-2, 9.01, 0.125)
STRAY = 0.01  # the share of labels taken to be wrong, so that no one spectrum sets the temperature
MOST_USED = 20_000  # probabilities


def tempered(probability: Array, temperature: float) -> Float64:
    if temperature == 1:
        return np.asarray(probability, np.float64)
    logs = np.log(np.maximum(probability, SMALLEST, dtype=np.float64))
    return np.asarray(softmax(logs / temperature, axis=1))


def tempered_in_graph(probability: Tensor, temperature: float) -> Tensor:
    if temperature == 1:
        return probability
    # Adding, unlike Max or Clip, passes a NaN on in every runtime.
    return ((probability + SMALLEST).op("Log") / temperature).softmax()


def temperature_for(probability: Array, truth: Indices, units: Indices, threshold: float) -> float:
    """The likeliest temperature for held-out answers, raised until those that reach `threshold`
    are right at least that often, with a standard error over the units to spare.
    """
    answered = np.flatnonzero(np.isfinite(probability).all(axis=1))
    if not len(answered):
        return 1.0
    count, classes = len(answered), probability.shape[1]
    rows = answered[:: -(-count // max(MOST_USED // classes, 2000))]
    probability, truth, units = probability[rows], truth[rows], units[rows]
    # Platt's targets: a few spectra, all right, are no proof of certainty.
    doubt = 1 / (count + 2)
    targets = np.eye(classes)[truth] * (1 - doubt) + doubt / classes
    right = probability.argmax(axis=1) == truth
    losses, kept = [], []
    for temperature in TEMPERATURES:
        scaled = tempered(probability, temperature)
        losses.append(-(targets * np.log(scaled * (1 - STRAY) + STRAY / classes)).sum())
        sure = scaled.max(axis=1) >= threshold
        kept.append(not sure.any() or _least_accuracy(right[sure], units[sure]) >= threshold)
    best = int(np.argmin(losses))
    return float(TEMPERATURES[best + np.argmax(kept[best:])])


def _least_accuracy(right: Array, units: Indices) -> float:
    accuracy = right.mean()
    return float(accuracy - np.linalg.norm(np.bincount(units, right - accuracy)) / len(right))
