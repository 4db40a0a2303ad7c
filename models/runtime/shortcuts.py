"""Takes many spectra through a tree's busiest nodes together, on values coarsened to a byte.

A spectrum stops where it leaves those nodes, or where it is too near a split for a byte to tell.
"""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from .lanes import BYTES, LANES, excess, filled, load, prefetch, store, where_equal

BUSIEST = 85  # with the three stops after each, they can be numbered in a byte
SPAN = 512  # spectra whose features stay in the cache while the trees go by
ROW = SPAN + LANES  # so that a spectrum's features do not fall on the same places in the cache


class Shortcuts(NamedTuple):
    """A tree's root is its stop 0. From its nth busy node, a spectrum goes to stop 3n + 1 if it is
    below the split, to 3n + 3 if above, and else to 3n + 2, which is the same node again.
    """

    counts: Array  # of each tree's busy nodes
    nodes: Array  # (trees, BUSIEST, 3): the stop, the highest byte below the split, and the jump
    rows: Array  # where each one's feature starts
    places: Array  # (trees, stops), among all nodes
    lows: Array  # for each feature
    gains: Array


def find_shortcuts(
    roots: Array, children: Array, features: Array, splits: Float32, hits: Array
) -> Shortcuts:
    """A leaf is a node with no hits."""
    counts = np.zeros(len(roots), np.int64)
    stops = np.zeros((len(roots), BUSIEST), np.uint32)
    places = np.zeros((len(roots), 3 * BUSIEST + 1), np.uint32)
    for tree, root in enumerate(roots.tolist()):
        reached, waiting, taken = [root], [(0.0, 0)], list[int]()
        while waiting and len(taken) < BUSIEST:
            taken.append(heappop(waiting)[1])
            node = reached[taken[-1]]
            below, above = children[node].tolist()
            for stop, child in (len(reached), below), (len(reached) + 2, above):
                if (rate := hits.item(child)) > 0:
                    heappush(waiting, (-rate, stop))
            reached += below, node, above
        counts[tree] = len(taken)
        stops[tree, : len(taken)], places[tree, : len(reached)] = taken, reached

    busy = np.take_along_axis(places, stops, axis=1)
    feature, split = features[busy], splits[busy]
    lows, highs = np.full((2, features.max() + 1), [[np.inf], [-np.inf]], np.float32)
    np.minimum.at(lows, feature, split)
    np.maximum.at(highs, feature, split)
    gains = (253 / np.maximum(highs.astype(float) - lows, 1e-30)).astype(np.float32)
    coarse = _coarse_splits(split, lows[feature], gains[feature])
    nodes = np.dstack([stops, coarse - 1, 3 * np.arange(BUSIEST) + 1 - stops]).astype(np.uint8)
    return Shortcuts(counts, nodes, feature * np.uint32(ROW), places, lows, gains)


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
    """Meanwhile, `next_read` is brought into the cache."""
    nodes, rows, asked = shortcuts.nodes[tree], shortcuts.rows[tree], 0
    for lane in range(0, count, BYTES):
        stop = filled(stops, 0)
        for number in range(shortcuts.counts[tree]):
            if asked < len(next_read):
                prefetch(next_read, asked)
                asked += LANES
            way = excess(load(coarse, rows[number] + lane), nodes[number, 1], 2)
            stop = stop + where_equal(stop, nodes[number, 0], way + nodes[number, 2])
        store(stops, lane, stop)
