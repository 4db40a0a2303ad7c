"""Walks spectra through a forest, SPAN at a time and with no branch to mispredict.

Indices are unsigned, which spares Numba's test for negative ones. A walker is a spectrum on its way
down a tree: its place among the records, and its number.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array
from .lanes import LANES, prefetch
from .shortcuts import ROW, SPAN, Shortcuts, coarsened, take_shortcuts
from .whole import as_whole

RECORD = 4  # numbers: the two children, the feature and the split
FEATURE, SPLIT = np.uint64(2), np.uint64(3)
TREES_AT_ONCE = 4  # whose few long walks are finished together
STEPS = 3  # between looks at who has arrived
ONE, HALF = np.uint64(1), np.uint64(32)


class Trees(NamedTuple):
    """A record for each leaf, which leads to itself, and after those one for each node."""

    records: Array
    targets: Array
    weights: Array


@njit(cache=True, nogil=True)
def count_votes(
    trees: Trees,
    shortcuts: Shortcuts,
    values: Array,
    divisors: Array,
    whole: Array,
    coarse: Array,
    votes: Array,
) -> None:
    """On `values / divisors`. `whole` and `coarse` are room for ROW values of each feature."""
    for first in range(0, len(divisors), SPAN):
        part = divisors[first : first + SPAN]
        _take_features(values, part, first, shortcuts, whole, coarse)
        found = _walk(trees, shortcuts, whole.ravel(), coarse.ravel(), len(votes), len(part))
        for target in range(len(votes)):
            for at in range(len(part)):
                votes[target, first + at] = found[target, at]


@njit(cache=True, nogil=True, error_model="numpy")
def _take_features(
    values: Array, divisors: Array, first: int, shortcuts: Shortcuts, whole: Array, coarse: Array
) -> None:
    for feature in range(len(whole)):
        middle, gain = shortcuts.middles[feature], shortcuts.gains[feature]
        given, wholes, coarses = values[feature, first:], whole[feature], coarse[feature]
        for lane in range(0, len(divisors), LANES):
            prefetch(given, values.shape[1] + lane)  # the next feature
        for at in range(len(divisors)):
            value = given[at] / divisors[at]
            wholes[at], coarses[at] = as_whole(value), coarsened(value, middle, gain)


@njit(cache=True, inline="always")
def _walk(
    trees: Trees, shortcuts: Shortcuts, whole: Array, coarse: Array, targets: int, count: int
) -> Array:
    """The order in which a spectrum's votes are added does not depend on the other spectra."""
    votes, stops = np.zeros((targets, ROW), np.float32), np.empty(SPAN, np.int8)
    walking, arrived = np.empty((2, TREES_AT_ONCE * SPAN), np.uint64)
    roots, first_node = shortcuts.places[:, 0], np.uint32(RECORD * len(trees.targets))
    for first in range(0, len(roots), TREES_AT_ONCE):
        left = done = np.uint64(0)
        for tree in range(first, min(first + TREES_AT_ONCE, len(roots))):
            own = trees.records[roots[tree] : roots[tree + 1] if tree + 1 < len(roots) else -1]
            take_shortcuts(shortcuts, tree, coarse, count, stops, own)
            places = shortcuts.places[tree]
            for spectrum in range(np.uint64(count)):
                walker = spectrum << HALF | np.uint64(places[np.uint8(stops[spectrum])])
                walking[left] = arrived[done] = walker
                left, done = _counted(walker, first_node, left, done)
        while left:
            for _ in range(STEPS):
                _step(whole, trees.records, walking.view(np.uint32), left)
            stepped, left = left, np.uint64(0)
            for index in range(stepped):
                walking[left] = arrived[done] = walker = walking[index]
                left, done = _counted(walker, first_node, left, done)
        _add_votes(trees, arrived[:done], votes.ravel())
    return votes


@njit(cache=True, inline="always")
def _counted(walker: Any, first_node: Any, left: Any, done: Any) -> tuple[Any, Any]:
    """A walker is written to both lists, and only the one that it belongs in grows."""
    goes_on = np.uint64(np.uint32(walker) >= first_node)
    return left + goes_on, done + (ONE - goes_on)


@njit(cache=True, nogil=True)
def _step(values: Array, records: Array, halves: Array, count: Any) -> None:
    """NaN goes either way, unlike in onnxruntime; such a spectrum has failed anyway."""
    for walker in range(count):
        at = walker + walker
        place = halves[at]
        value = values[np.uint32(records[place + FEATURE] + halves[at + ONE])]
        halves[at] = records[np.uint32(place + np.uint32(records[place + SPLIT] < value))]


@njit(cache=True, nogil=True)
def _add_votes(trees: Trees, walkers: Array, votes: Array) -> None:
    targets, weights = trees.targets, trees.weights
    for index in range(np.uint64(len(walkers))):
        leaf = np.uint64(np.uint32(walkers[index])) // np.uint64(RECORD)
        votes[targets[leaf] * np.uint64(ROW) + (walkers[index] >> HALF)] += weights[leaf]
