"""Temperature scaling (Guo et al. 2017): probabilities change, and labels do not."""

import numpy as np
from scipy.special import softmax

from ...spectra.arrays import Array, Float64, Indices
from ..graph.builder import Tensor

SMALLEST = 1e-30  # a float32 probability is not trusted below this
TEMPERATURES = 2 ** np.arange(-2, 9.01, 0.125)
PRIOR_UNITS = 3  # the weight of the overall accuracy in that of the sure answers
STRAY = 0.01  # the share of labels taken to be wrong, so that no one spectrum sets the temperature
MOST_USED = 20_000  # probabilities


def tempered(probability: Array, temperature: float) -> Float64:
    if temperature == 1:
        return np.asarray(probability, np.float64)
    logs = np.log(np.asarray(probability, np.float64) + SMALLEST)
    return np.asarray(softmax(logs / temperature, axis=1))


def tempered_in_graph(probability: Tensor, temperature: float) -> Tensor:
    if temperature == 1:
        return probability
    # Adding, unlike Max or Clip, passes a NaN on in every runtime.
    return ((probability + SMALLEST).op("Log") / temperature).softmax()


def likeliest_temperature(probability: Array, truth: Indices) -> float:
    rows = _sample(probability)
    if not len(rows):
        return 1.0
    classes = probability.shape[1]
    # Platt's targets: a few spectra, all right, are no proof of certainty.
    doubt = 1 / (len(rows) + 2)
    targets = np.eye(classes)[truth[rows]] * (1 - doubt) + doubt / classes
    scaled = (tempered(probability[rows], temperature) for temperature in TEMPERATURES)
    likelihoods = [(targets * np.log(p * (1 - STRAY) + STRAY / classes)).sum() for p in scaled]
    return float(TEMPERATURES[np.argmax(likelihoods)])


def temperature_for(probability: Array, truth: Indices, units: Indices, threshold: float) -> float:
    """The likeliest temperature for held-out answers, raised until those that reach `threshold`
    are right at least that often, with a standard error over the units to spare.
    """
    likeliest = likeliest_temperature(probability, truth)
    rows = _sample(probability)
    probability, units = probability[rows], units[rows]
    right = probability.argmax(axis=1) == truth[rows]

    def sure(temperature: float) -> Array:
        return np.asarray(tempered(probability, temperature).max(axis=1) >= threshold)

    for temperature in TEMPERATURES[np.searchsorted(TEMPERATURES, likeliest) :]:
        # Just silencing the wrong answers is too little: the next patient's may be bolder.
        judged = sure(temperature) if sure(temperature).any() else sure(temperature / 2)
        if not judged.any() or _least_accuracy(right, judged, units) >= threshold:
            return float(temperature)
    return likeliest  # the threshold is so low that no temperature keeps an answer under it


def _sample(probability: Array) -> Indices:
    answered = np.flatnonzero(np.isfinite(probability).all(axis=1))
    return answered[:: 1 + len(answered) // max(MOST_USED // probability.shape[1], 2000)]


def _least_accuracy(right: Array, sure: Array, units: Indices) -> float:
    """Of the sure answers: the fewer their units, the less they can claim over the rest."""
    sizes = np.bincount(units[sure])
    witnesses = sizes.sum() ** 2 / (sizes**2).sum()  # Kish's effective number of units
    accuracy = np.average([right[sure].mean(), right.mean()], weights=[witnesses, PRIOR_UNITS])
    return float(accuracy - np.sqrt(accuracy * (1 - accuracy) / (witnesses + PRIOR_UNITS)))
