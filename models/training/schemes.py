"""The ways of holding spectra out that a recipe can ask for. None divides a group."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from ...spectra.arrays import Array, Float64, Indices
from ...spectra.errors import SpectideError
from ..examples import Examples
from ..folds import FOLDS, Fold, held_out_folds

MOST_LEFT_OUT = 500  # leaving out each of an image's pixels would take hours
MOST_RANKED = 2000  # Kennard and Stone's method needs the distance between every pair
DESIGNED = {"kennard-stone": "Kennard-Stone", "spxy": "SPXY"}


@dataclass(frozen=True)
class Scheme:
    """A recipe's `validation`. A designed split comes on top of k-fold cross-validation."""

    method: Literal[
        "k-fold", "leave-one-out", "monte-carlo", "bootstrap", "kennard-stone", "spxy"
    ] = "k-fold"
    folds: Annotated[int, Meta(ge=2)] = FOLDS
    repeats: Annotated[int, Meta(ge=1, le=100_000)] = 50
    share: Annotated[float, Meta(gt=0, lt=1)] | None = None  # of the groups, held out
    permutations: Annotated[int, Meta(ge=0, le=100_000)] = 0

    def splits(self, data: Examples) -> tuple[str, list[Fold]]:
        """What to call the method, and its training and test rows."""
        units = units_of(data)
        random = np.random.default_rng(data.seed)
        if self.method == "monte-carlo":
            strata = _strata(data)
            drawn = [_drawn(strata, self.share or 1 / 3, random) for _ in range(self.repeats)]
            name, folds = "Monte Carlo splits", [_fold(units, counts) for counts in drawn]
        elif self.method == "bootstrap":
            strata = _strata(data)
            drawn = [_resampled(strata, random) for _ in range(self.repeats)]
            name, folds = "bootstrap samples", [_fold(units, counts) for counts in drawn]
        elif self.method == "leave-one-out" and units.max() < MOST_LEFT_OUT:
            folds = [_fold(units, counts) for counts in 1 - np.eye(units.max() + 1, dtype=int)]
            return "leave-one-out cross-validation", folds
        else:
            folds = held_out_folds(data, self.folds)
            return f"{len(folds)}-fold cross-validation", folds
        folds = [fold for fold in folds if _usable(fold, data)]
        if len({label for _, test in folds for label in data.labels[test]}) < data.classes:
            raise SpectideError(
                f"These {name} do not test every class. Raise `repeats`, or use k-fold validation."
            )
        return f"{len(folds)} {name}", folds

    def designed_split(self, spectra: Examples) -> Fold | None:
        """Trains on the groups whose mean spectra span the data, and tests on the rest.

        Kennard and Stone (1969) is applied to each class. SPXY (Galvão et al. 2005) takes all
        together, and adds the distance between two groups' shares of each class.
        """
        if self.method not in DESIGNED:
            return None
        units = units_of(spectra)
        members = csr_array((1 / np.bincount(units)[units], (units, np.arange(len(units)))))
        means = np.asarray(members @ spectra.values)
        shares = np.asarray(members @ np.eye(spectra.classes)[spectra.labels])
        training = np.ones(len(means), int)
        random = np.random.default_rng(spectra.seed)
        for stratum in [np.arange(len(means))] if self.method == "spxy" else _strata(spectra):
            ranked = np.sort(random.permutation(stratum)[:MOST_RANKED])
            distances = _relative_distances(means[ranked])
            if self.method == "spxy":
                distances += _relative_distances(shares[ranked])
            kept = len(ranked) - _held_out(len(ranked), self.share or 0.2)
            training[ranked[kennard_stone(distances)[kept:]]] = 0
        fold = _fold(units, training)
        return fold if _usable(fold, spectra) else None


def units_of(data: Examples) -> Indices:
    """What is independent, numbered without gaps: the group, or else the spectrum."""
    if data.groups is None:
        return np.arange(len(data))
    return np.unique(data.groups, return_inverse=True)[1]


def training_part(data: Examples, rows: Indices) -> Examples:
    """Copies of a spectrum that was drawn twice stay together in any further split."""
    if data.groups is None and len(np.unique(rows)) < len(rows):
        return replace(data[rows], groups=rows)
    return data[rows]


def shuffled(data: Examples, random: np.random.Generator) -> Examples:
    """Groups of one class swap labels whole; a group of several classes shuffles its own."""
    units, labels = units_of(data), data.labels
    counts = _class_counts(data)
    pure = np.count_nonzero(counts, axis=1) == 1
    swapped = counts.argmax(axis=1)
    swapped[pure] = random.permutation(swapped[pure])
    within = np.empty_like(labels)
    within[np.argsort(units, kind="stable")] = labels[np.lexsort((random.random(len(data)), units))]
    return replace(
        data, compute=lambda: data.values, labels=np.where(pure[units], swapped[units], within)
    )


def kennard_stone(distances: Float64) -> Indices:
    """The two points furthest apart, then each time the one furthest from all those taken."""
    order = [int(distances.max(axis=1).argmax())]
    nearest = np.full(len(distances), np.inf)
    while len(order) < len(distances):
        nearest = np.minimum(nearest, distances[order[-1]])
        nearest[order[-1]] = -1
        order.append(int(nearest.argmax()))
    return np.array(order)


def _relative_distances(points: Array) -> Float64:
    distances = np.asarray(squareform(pdist(points)), np.float64)
    return distances / (distances.max() or 1.0)


def _class_counts(data: Examples) -> Indices:
    units = units_of(data)
    counts = np.zeros((units.max() + 1, data.classes), np.intp)
    np.add.at(counts, (units, data.labels), 1)
    return counts


def _strata(data: Examples) -> list[Indices]:
    """The units by their main class; all together where that would leave one alone."""
    main = _class_counts(data).argmax(axis=1)
    strata = [np.flatnonzero(main == label) for label in np.unique(main)]
    return strata if min(map(len, strata)) > 1 else [np.arange(len(main))]


def _held_out(count: int, share: float) -> int:
    return min(max(round(count * share), 1), count - 1)


def _drawn(strata: list[Indices], share: float, random: np.random.Generator) -> Indices:
    counts = np.ones(sum(map(len, strata)), np.intp)
    for stratum in strata:
        counts[random.choice(stratum, _held_out(len(stratum), share), replace=False)] = 0
    return counts


def _resampled(strata: list[Indices], random: np.random.Generator) -> Indices:
    drawn = np.concatenate([random.choice(stratum, len(stratum)) for stratum in strata])
    return np.bincount(drawn, minlength=len(drawn))


def _fold(units: Indices, times_in_training: Indices) -> Fold:
    times = times_in_training[units]
    return np.arange(len(units)).repeat(times), np.flatnonzero(times == 0)


def _usable(fold: Fold, data: Examples) -> bool:
    train, test = fold
    return len(test) > 0 and len(np.unique(data.labels[train])) == data.classes
