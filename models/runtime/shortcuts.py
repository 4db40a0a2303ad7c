"""Takes many spectra through a tree's busiest nodes together, on values coarsened to a byte.

A spectrum stops where it leaves those nodes, or where it is too near a split for a byte to tell.
"""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from .lanes import BYTES, LANES, filled, load, prefetch, store, where_above, where_equal

BUSIEST = 127  # with two more stops for each, they can be numbered in a byte
SPAN = 512  # spectra whose features stay in the cache while the trees go by
ROW = SPAN + LANES  # so that a spectrum's features do not fall on the same places in the cache


class Shortcuts(NamedTuple):
    """A tree's root is its stop 0. At its nth busy node, a spectrum below the split keeps its stop,
    one above goes to stop 2n + 2, and one too near to 2n + 1, which stands for the node itself.
    """

    counts: Array  # of each tree's busy nodes
    nodes: Array  # (trees, BUSIEST, 4): the stop, the coarse split less one, that split, the jump
    rows: Array  # where each one's feature starts
    places: Array  # (trees, stops), among all nodes
    lows: Array  # for each feature
    gains: Array


def find_shortcuts(
    roots: Array, children: Array, features: Array, splits: Float32, hits: Array
) -> Shortcuts:
    """A leaf is a node with no hits."""
    counts = np.zeros(len(roots), np.int64)
    stops, busy = np.zeros((2, len(roots), BUSIEST), np.uint32)
    places = np.zeros((len(roots), 2 * BUSIEST + 1), np.uint32)
    for tree, root in enumerate(roots.tolist()):
        reached, waiting, taken = [root], [(0.0, 0)], list[int]()
        while waiting and len(taken) < BUSIEST:
            taken.append(stop := heappop(waiting)[1])
            below, above = children[reached[stop]].tolist()
            reached += reached[stop], above
            reached[stop] = below
            for following in stop, len(reached) - 1:
                if (rate := hits.item(reached[following])) > 0:
                    heappush(waiting, (-rate, following))
        counts[tree], busy[tree] = len(taken), root
        stops[tree, : len(taken)], busy[tree, : len(taken)] = taken, reached[1::2]
        places[tree, : len(reached)] = reached

    feature, split = features[busy], splits[busy]
    lows, highs = np.full((2, features.max() + 1), [[np.inf], [-np.inf]], np.float32)
    np.minimum.at(lows, feature, split)
    np.maximum.at(highs, feature, split)
    gains = (253 / np.maximum(highs.astype(float) - lows, 1e-30)).astype(np.float32)
    coarse = _coarse_splits(split, lows[feature], gains[feature])
    jumps = 2 * np.arange(BUSIEST) + 1 - stops
    nodes = np.dstack([stops, coarse - 1, coarse, jumps]).astype(np.int8)
    return Shortcuts(counts, nodes, feature * np.uint32(ROW), places, lows, gains)


@njit(cache=True, inline="always")
def coarsened(value: Any, low: Any, gain: Any) -> Any:
    """Never falls as the value rises, so two that differ here differ the same way in full."""
    level = (value - low) * gain + np.float32(1)
    return np.int8(np.int32(min(level if level > 0 else np.float32(0), np.float32(255))) - 128)


@njit(cache=True)
def _coarse_splits(splits: Array, lows: Array, gains: Array) -> Array:
    coarse = np.empty(splits.shape, np.int32)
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
            value, node = load(coarse, rows[number] + lane), nodes[number]
            way = where_above(value, node[1], node[3]) + where_above(value, node[2], 1)
            stop = stop + where_equal(stop, node[0], way)
        store(stops, lane, stop)
