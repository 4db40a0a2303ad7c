"""Judges every leading subset of ordered features by LDA on held-out groups."""

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..parallel import each

SHRINKAGE = 0.1
SPLITS_AT_ONCE = 25
ERROR, RISK, FUZZINESS = range(3)


def monte_carlo_splits(data: Examples, count: int, share: float = 1 / 3) -> Array:
    """(count, spectra), true where held out: `share` of each class's groups, never all of them."""
    random = np.random.default_rng(data.seed)
    for names in data.groups, None:  # single spectra only where no group can be spared
        groups = np.arange(len(data)) if names is None else np.unique(names, return_inverse=True)[1]
        table = np.zeros((groups.max() + 1, data.classes))
        np.add.at(table, (groups, data.labels), 1)
        held = np.zeros((count, len(table)), bool)
        for label in range(data.classes):
            members = np.flatnonzero(table.argmax(axis=1) == label)
            taken = min(max(round(share * len(members)), 1), len(members) - 1)
            held[:, members] = random.random((count, len(members))).argsort(axis=1) < taken
        for present in table.T > 0:  # groups of mixed labels may take a whole class with them
            held[held[:, present].all(axis=1), present.argmax()] = False
        if (usable := held.any(axis=1)).any():
            return np.ascontiguousarray(held[usable][:, groups])
    raise SpectideError("each class has one spectrum, so none can be held out. Use more spectra.")


def monte_carlo_errors(rows: Float64, labels: Indices, splits: Array) -> Float64:
    """The mean balanced error of the first 1, 2, ... of `rows`, on all cores."""
    parts = [splits[at : at + SPLITS_AT_ONCE] for at in range(0, len(splits), SPLITS_AT_ONCE)]
    sums = each(lambda part: leading_costs(rows, labels, part, ERROR) * len(part), parts)
    return np.asarray(sum(sums) / len(splits))


def leading_costs(rows: Float64, labels: Indices, splits: Array, cost: int) -> Float64:
    """For (features, spectra): the mean cost of each leading subset.

    ERROR is the balanced error. RISK is the squared Mahalanobis distance to the true class over
    that to the nearest wrong one. FUZZINESS is the balanced error plus the Brier score.
    """
    return np.asarray(_costs(np.ascontiguousarray(rows), labels.astype(np.int64), splits, cost))


@njit(cache=True, nogil=True)
def _costs(rows: Array, labels: Array, splits: Array, cost: int) -> Array:
    classes = labels.max() + 1
    result = np.zeros(len(rows))
    for held in splits:
        test, train = np.flatnonzero(held), np.flatnonzero(~held)
        sizes, tested = np.zeros(classes), np.zeros(classes)
        for at in range(len(labels)):
            (tested if held[at] else sizes)[labels[at]] += 1
        white = _whitened(rows, labels, train, test, sizes)
        distances = np.zeros((classes, len(test)))
        weights = np.empty(len(test))
        for at in range(len(test)):
            balanced = tested[labels[test[at]]] * np.count_nonzero(tested)
            weights[at] = 1 / len(test) if cost == RISK else 1 / balanced
            for label in range(classes):
                distances[label, at] = 0 if cost == RISK else -2 * np.log(sizes[label])
        for feature in range(len(rows)):
            for label in range(classes):
                mean = white[feature, len(test) + label]
                for at in range(len(test)):
                    distances[label, at] += (white[feature, at] - mean) ** 2
            for at in range(len(test)):
                result[feature] += weights[at] * _cost(distances, at, labels[test[at]], cost)
    return result / len(splits)


@njit(cache=True, nogil=True, inline="always")
def _cost(distances: Array, at: int, truth: int, cost: int) -> float:
    own, rival = distances[truth, at], np.inf
    for label in range(len(distances)):
        if label != truth:
            rival = min(rival, distances[label, at])
    if cost == RISK:
        return float((own + 1e-12) / (rival + 1e-12))
    wrong = 1.0 if rival <= own else 0.0
    if cost == ERROR:
        return wrong
    total = squares = right = 0.0
    for label in range(len(distances)):
        odds = np.exp((min(own, rival) - distances[label, at]) / 2)
        total, squares = total + odds, squares + odds * odds
        right = odds if label == truth else right
    return wrong + 1 - 2 * right / total + squares / total**2


@njit(cache=True, nogil=True)
def _whitened(rows: Array, labels: Array, train: Array, test: Array, sizes: Array) -> Array:
    """Test spectra, then class means. The Cholesky factor of a leading block is the leading block
    of the factor, so the first k rows are right for the first k features, whatever k.
    """
    count = len(rows)
    white, centred = np.zeros((count, len(test) + len(sizes))), np.empty((count, len(train)))
    for feature in range(count):
        row, means = rows[feature], white[feature, len(test) :]
        for at in train:
            means[labels[at]] += row[at]
        for label in range(len(sizes)):
            means[label] /= sizes[label]
        for at in range(len(train)):
            centred[feature, at] = row[train[at]] - means[labels[train[at]]]
        for at in range(len(test)):
            white[feature, at] = row[test[at]]
    covariance = np.dot(centred, centred.T) * ((1 - SHRINKAGE) / len(train))
    for feature in range(count):
        covariance[feature, feature] = covariance[feature, feature] / (1 - SHRINKAGE) + 1e-12
    return _substituted(np.linalg.cholesky(covariance), white)


@njit(cache=True, nogil=True)
def _substituted(factor: Array, white: Array) -> Array:
    """Solves a lower triangular system in place. Numba has no such solver of its own."""
    for feature in range(len(white)):
        row = white[feature]
        for earlier in range(feature):
            weight, done = factor[feature, earlier], white[earlier]
            for at in range(len(row)):
                row[at] -= weight * done[at]
        for at in range(len(row)):
            row[at] /= factor[feature, feature]
    return white
