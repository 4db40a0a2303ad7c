"""Takes many spectra through a tree's busiest nodes together, on values coarsened to a byte.

A spectrum stops where it leaves those nodes, or where it is too near a split for a byte to tell.
"""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from .lanes import BYTES, LANES, filled, load, prefetch, signed_by_order, store, where_equal

STOPS = 256  # of a tree, so that each has a byte for its number
BUSIEST = STOPS // 2 - 1  # each takes two more stops
SPAN = 512  # spectra whose features stay in the cache while the trees go by
ROW = SPAN + LANES  # so that a spectrum's features do not fall on the same places in the cache
FAR = np.float32(1000)  # beyond any byte


class Shortcuts(NamedTuple):
    """A stop stands for a node, and stop 0 for the root. A busy node's children are at its stop
    less and plus its jump, modulo STOPS, so a spectrum that is too near the split stays.
    """

    counts: Array  # of each tree's busy nodes
    nodes: Array  # (trees, BUSIEST, 3): the stop, the coarse split and the jump
    rows: Array  # where each one's feature starts
    places: Array  # (trees, STOPS), among all nodes
    middles: Array  # for each feature
    gains: Array


def find_shortcuts(
    roots: Array, children: Array, features: Array, splits: Float32, hits: Array
) -> Shortcuts:
    """A leaf is a node with no hits."""
    counts = np.zeros(len(roots), np.int64)
    stops, jumps = np.zeros((2, len(roots), BUSIEST), np.int64)
    places = np.zeros((len(roots), STOPS), np.uint32)
    for tree, root in enumerate(roots.tolist()):
        taken, places[tree] = _number_stops(root, children, hits)
        counts[tree] = len(taken)
        stops[tree, : len(taken)], jumps[tree, : len(taken)] = zip(*taken, strict=True)

    busy = np.take_along_axis(places, stops, axis=1)
    feature, split = features[busy], splits[busy]
    lows, highs = np.full((2, features.max() + 1), [[np.inf], [-np.inf]], np.float32)
    np.minimum.at(lows, feature, split)
    np.maximum.at(highs, feature, split)
    gains = (253 / np.maximum(highs.astype(float) - lows, 1e-30)).astype(np.float32)
    middles = np.nan_to_num(lows) / 2 + np.nan_to_num(highs) / 2
    coarse = _coarse_splits(split, middles[feature], gains[feature])
    nodes = np.dstack([stops, coarse, jumps]).astype(np.int8)
    return Shortcuts(counts, nodes, feature * np.uint32(ROW), places, middles, gains)


def _number_stops(
    root: int, children: Array, hits: Array
) -> tuple[list[tuple[int, int]], list[int]]:
    """The stops and jumps of a tree's busy nodes, parents first, and the node at each stop."""
    places, waiting, taken = [root] * STOPS, [(0.0, 0)], list[tuple[int, int]]()
    # A bit for each free stop. In `mirrored` they run backwards, twice round, so that a shift
    # lines each stop up with the one as far beyond the parent's.
    twice, free = (1 << STOPS) | 1, (1 << STOPS) - 2
    mirrored = free * twice
    while waiting:
        stop = heappop(waiting)[1]
        with_free_partner = mirrored >> (-2 * stop % STOPS)
        own_partner = 1 << ((stop + STOPS // 2) % STOPS)
        if possible := free & with_free_partner & ~own_partner:
            # Scattered, or the last free stops would lie together and suit few parents.
            scattered = possible % (1 << (97 * len(taken) % STOPS))
            below = (scattered or possible).bit_length() - 1
            taken.append((stop, stop - below))
            pair = below, (2 * stop - below) % STOPS
            for following, node in zip(pair, children[places[stop]].tolist(), strict=True):
                places[following] = node
                free ^= 1 << following
                mirrored ^= twice << (-following % STOPS)
                if (rate := hits.item(node)) > 0:
                    heappush(waiting, (-rate, following))
    return taken, places


@njit(cache=True, inline="always")
def coarsened(value: Any, middle: Any, gain: Any) -> Any:
    """Never falls as the value rises, so two that differ here differ the same way in full."""
    level = (value - middle) * gain
    # Limited once to convert it and once to narrow it, which is then one instruction.
    whole = np.int32(min(level if level > -FAR else -FAR, FAR))
    return np.int8(min(max(whole, np.int32(-128)), np.int32(127)))


@njit(cache=True)
def _coarse_splits(splits: Array, middles: Array, gains: Array) -> Array:
    coarse = np.empty(splits.shape, np.int32)
    for at in np.ndindex(splits.shape):
        coarse[at] = coarsened(splits[at], middles[at], gains[at])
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
            way = signed_by_order(value, node[1], node[2])
            stop = stop + where_equal(stop, node[0], way)
        store(stops, lane, stop)
