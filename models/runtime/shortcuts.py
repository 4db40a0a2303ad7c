"""Takes many spectra through a tree's busiest nodes together, on values coarsened to a byte.

A spectrum stops where it leaves those nodes, or where it is too near a split for a byte to tell.
"""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from .lanes import LANES, prefetch

BUSIEST = 127  # with their children, they can be numbered in a byte
SPAN = 7 * LANES  # spectra whose features stay in the cache while the trees go by


class Shortcuts(NamedTuple):
    """A tree's root is its stop 0, and its nth busy node leads to stops 2n + 1 and 2n + 2."""

    counts: Array  # of each tree's busy nodes
    nodes: Array  # (trees, BUSIEST, 3): the stop, the feature and the coarse split
    places: Array  # (trees, stops), among all nodes
    lows: Array  # for each feature
    gains: Array


def find_shortcuts(
    roots: Array, children: Array, features: Array, splits: Float32, hits: Array
) -> Shortcuts:
    """A leaf is a node with no hits."""
    counts = np.zeros(len(roots), np.int64)
    stops = np.zeros((len(roots), BUSIEST), np.uint32)
    places = np.zeros((len(roots), 2 * BUSIEST + 1), np.uint32)
    for tree, root in enumerate(roots.tolist()):
        reached, waiting, taken = [root], [(0.0, 0)], list[int]()
        while waiting and len(taken) < BUSIEST:
            taken.append(heappop(waiting)[1])
            for child in children[reached[taken[-1]]].tolist():
                if (rate := hits.item(child)) > 0:
                    heappush(waiting, (-rate, len(reached)))
                reached.append(child)
        counts[tree] = len(taken)
        stops[tree, : len(taken)], places[tree, : len(reached)] = taken, reached

    busy = np.take_along_axis(places, stops, axis=1)
    feature, split = features[busy], splits[busy]
    lows, highs = np.full((2, features.max() + 1), [[np.inf], [-np.inf]], np.float32)
    np.minimum.at(lows, feature, split)
    np.maximum.at(highs, feature, split)
    gains = (253 / np.maximum(highs.astype(float) - lows, 1e-30)).astype(np.float32)
    coarse = _coarse_splits(split, lows[feature], gains[feature])
    return Shortcuts(
        counts, np.dstack([stops, feature, coarse]).astype(np.uint32), places, lows, gains
    )


@njit(cache=True, inline="always")
def coarsened(value: Any, low: Any, gain: Any) -> Any:
    """Never falls as the value rises, so two that differ here differ the same way in full."""
    level = (value - low) * gain + np.float32(1)
    return np.uint8(np.int32(min(level if level > 0 else np.float32(0), np.float32(255))))


@njit(cache=True)
def _coarse_splits(splits: Array, lows: Array, gains: Array) -> Array:
    coarse = np.empty(splits.shape, np.uint32)
    for at in np.ndindex(splits.shape):
        coarse[at] = coarsened(splits[at], lows[at], gains[at])
    return coarse


@njit(cache=True, nogil=True)
def take_shortcuts(
    shortcuts: Shortcuts, tree: int, coarse: Array, count: int, stops: Array, next_read: Array
) -> None:
    """Every number is cast to a byte, so that the inner loop is done on 64 spectra at once.

    Meanwhile, `next_read` is brought into the cache.
    """
    stops[:] = 0
    nodes, lanes = shortcuts.nodes[tree], -(-count // LANES) * LANES
    for number in range(shortcuts.counts[tree]):
        here, split = np.uint8(nodes[number, 0]), np.uint8(nodes[number, 2])
        row, first_child = coarse[nodes[number, 1]], np.uint8(2 * number + 1)
        if number * LANES < len(next_read):
            prefetch(next_read, number * LANES)
        for spectrum in range(lanes):
            stop, value = stops[spectrum], row[spectrum]
            is_above = min(np.uint8(max(value, split) - split), np.uint8(1))
            child = np.uint8(first_child + is_above)
            stops[spectrum] = max(stop, child if (stop == here) & (value != split) else np.uint8(0))
