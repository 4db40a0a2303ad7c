"""Walks up to SPAN spectra through a forest, with no branch to mispredict.

Indices are unsigned, which spares Numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array
from .shortcuts import SPAN, Shortcuts, coarsened, take_shortcuts

RECORD = 4  # numbers: the two children, the feature and the split
FEATURE, SPLIT = np.uint64(2), np.uint64(3)
TREES_AT_ONCE = 4  # whose few long walks are finished together
SLOTS = 1 << SPAN.bit_length()  # for each of them; a power of two, to find the spectrum quickly


class Trees(NamedTuple):
    """A record for each leaf, which leads to itself, and after those one for each node."""

    records: Array
    targets: Array
    weights: Array


@njit(cache=True, inline="always")
def as_whole(value: Any) -> Any:
    """A whole number in the same order, which is quicker to compare. Adding 0 turns -0 into 0."""
    bits = np.float32(value + np.float32(0)).view(np.int32)
    return np.uint32(bits ^ ((bits >> 31) | 1 << 31))


@njit(cache=True)
def make_whole(values: Array, target: Array) -> None:
    for at, value in enumerate(values):
        target[at] = as_whole(value)


@njit(cache=True, nogil=True, error_model="numpy")
def take_features(
    values: Array,
    divisors: Array,
    spectra: Array,
    shortcuts: Shortcuts,
    whole: Array,
    coarse: Array,
) -> None:
    picked = np.empty(len(spectra), np.float32)
    are_adjacent = spectra[-1] - spectra[0] < len(spectra)
    for feature in range(len(whole)):
        row, low, gain = values[feature], shortcuts.lows[feature], shortcuts.gains[feature]
        if not are_adjacent:
            for at in range(len(spectra)):
                picked[at] = row[spectra[at]]
        given = row[spectra[0] :] if are_adjacent else picked
        wholes, coarses = whole[feature], coarse[feature]
        for at in range(len(spectra)):
            value = given[at] / divisors[at]
            wholes[at], coarses[at] = as_whole(value), coarsened(value, low, gain)


@njit(cache=True, nogil=True)
def walk(
    trees: Trees, shortcuts: Shortcuts, whole: Array, coarse: Array, targets: int, count: int
) -> Array:
    """Trees are added in order and whole votes are exact, so ties never depend on threads."""
    votes, values = np.zeros((targets, SLOTS), np.float32), whole.ravel()
    stops, slots = np.empty(SPAN, np.uint8), np.empty((TREES_AT_ONCE, SLOTS), np.uint32)
    walking = np.empty(slots.size, np.uint32)
    for first in range(0, len(shortcuts.places), TREES_AT_ONCE):
        group = slots[: len(shortcuts.places) - first]
        for tree in range(first, first + len(group)):
            root = shortcuts.places[tree, 0]
            end = shortcuts.places[tree + 1, 0] if tree + 1 < len(shortcuts.places) else -1
            take_shortcuts(shortcuts, tree, coarse, count, stops, trees.records[root:end])
            _begin(
                values, trees.records, shortcuts.places[tree], stops, group[tree - first, :count]
            )
        _finish(values, trees, group.ravel(), np.uint64(count), walking)
        for index in range(len(group)):
            _add_votes(trees, group[index, :count], votes.ravel())
    return votes[:, :count]


@njit(cache=True, nogil=True)
def _begin(values: Array, records: Array, of_stops: Array, stops: Array, places: Array) -> None:
    """Most spectra have two more steps to go, so all take those."""
    count = np.uint64(len(places))
    for spectrum in range(count):
        places[spectrum] = _step(values, records, of_stops[stops[spectrum]], spectrum)
    for spectrum in range(count):
        places[spectrum] = _step(values, records, places[spectrum], spectrum)


@njit(cache=True, nogil=True)
def _finish(values: Array, trees: Trees, places: Array, count: Any, walking: Array) -> None:
    """Moves those that are not at a leaf on, two steps at a time."""
    records, first_node = trees.records, np.uint32(RECORD * len(trees.targets))
    left: Any = np.uint64(0)
    for start in range(np.uint64(0), np.uint64(len(places)), np.uint64(SLOTS)):
        for slot in range(start, start + count):
            walking[left] = slot
            left += np.uint64(places[slot] >= first_node)
    while left:
        for _ in range(2):
            for index in range(left):
                slot = walking[index]
                places[slot] = _step(values, records, places[slot], slot % np.uint32(SLOTS))
        kept = np.uint64(0)
        for index in range(left):
            walking[kept] = slot = walking[index]
            kept += np.uint64(places[slot] >= first_node)
        left = kept


@njit(cache=True, inline="always")
def _step(values: Array, records: Array, place: Any, spectrum: Any) -> Any:
    """NaN goes either way, unlike in onnxruntime; such a spectrum has failed anyway."""
    record = np.uint64(place)
    value = values[records[record + FEATURE] + np.uint64(spectrum)]
    return records[record + np.uint64(value > records[record + SPLIT])]


@njit(cache=True, nogil=True)
def _add_votes(trees: Trees, places: Array, votes: Array) -> None:
    targets, weights = trees.targets, trees.weights
    for spectrum in range(np.uint64(len(places))):
        leaf = np.uint64(places[spectrum]) // np.uint64(RECORD)
        votes[targets[leaf] * np.uint64(SLOTS) + spectrum] += weights[leaf]
