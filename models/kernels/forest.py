"""The TreeEnsemble operator, for many spectra at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32
from ..runtime.lanes import LANES, at_most, filled, load, select, store

LESS_OR_EQUAL = 0
SUM = 1
MOST_TARGETS = 4096
RECORD = 4
NEXT, FEATURE, SPLIT, LEAF = np.arange(RECORD, dtype=np.uint64)
SPAN = 9 * LANES  # spectra whose features stay in the cache while the trees go by
TOP, LEVELS_FOR_ALL, LEVELS_AT_ONCE = 5, 6, 3


def prepare(
    *,
    aggregate_function: int,
    leaf_targetids: Array,
    leaf_weights: Float32,
    n_targets: int,
    nodes_falseleafs: Array,
    nodes_falsenodeids: Array,
    nodes_featureids: Array,
    nodes_modes: Array,
    nodes_splits: Float32,
    nodes_trueleafs: Array,
    nodes_truenodeids: Array,
    tree_roots: Array,
) -> Callable[[Float32], Float32]:
    count = len(nodes_splits)
    is_leaf = np.array([nodes_trueleafs, nodes_falseleafs], bool).T
    children = np.array([nodes_truenodeids, nodes_falsenodeids], np.int64).T
    features, targets, roots = nodes_featureids, leaf_targetids, tree_roots

    # The kernel checks no index, and would never leave a loop among the nodes.
    lowest = np.where(is_leaf, 0, np.arange(count)[:, None] + 1)
    if not (
        aggregate_function == SUM
        and (nodes_modes == LESS_OR_EQUAL).all()
        and nodes_splits.shape == features.shape == (count,)
        and leaf_weights.shape == targets.shape
        and targets.ndim == roots.ndim == 1
        and children.shape == is_leaf.shape == (count, 2)
        and ((children >= lowest) & (children < np.where(is_leaf, len(targets), count))).all()
        and 0 <= roots.min() <= roots.max() < count
        and np.bincount(np.concatenate([roots, children[~is_leaf]])).max() == 1
        and 0 <= targets.min() <= targets.max() < n_targets <= MOST_TARGETS
        and features.min() >= 0
    ):
        raise ValueError("its trees are malformed")

    # A record for each place that a spectrum can be in. A node's two children lie side by side,
    # and a leaf leads to itself, so that a step is the same few instructions everywhere.
    held = np.r_[children.ravel(), roots]
    ends = np.r_[is_leaf.ravel(), np.zeros(len(roots), bool)]
    node = np.where(ends, 0, held)
    records = np.empty((len(held), RECORD), np.uint32)
    records[:, NEXT] = RECORD * np.where(ends, np.arange(len(held)), 2 * node)
    records[:, FEATURE] = SPAN * np.where(ends, 0, features[node])
    records[:, SPLIT] = np.where(ends, np.inf, nodes_splits[node]).astype("f4").view(np.uint32)
    records[:, LEAF] = np.where(ends, held + 1, 0)
    tables = (
        records.ravel(),
        records.view(np.float32).ravel(),
        (RECORD * np.arange(2 * count, len(held))).astype(np.uint32),
        targets.astype(np.uint32),
        leaf_weights.astype(np.float32),
    )
    width = int(features.max()) + 1
    if max(width * SPAN, records.size) >= 2**32:
        raise ValueError("its trees are too large")

    def vote(values: Float32) -> Float32:
        if values.ndim != 2 or len(values) < width:
            raise ValueError("its trees ask for features that it does not have")
        votes = []
        for start in range(0, values.shape[1], SPAN):
            part = values[:width, start : start + SPAN]
            votes.append(np.zeros((n_targets, part.shape[1]), np.float32))
            if part.shape[1] < SPAN:
                part = np.pad(part, ((0, 0), (0, SPAN - part.shape[1])))
            walk(np.ascontiguousarray(part, np.float32).ravel(), votes[-1], *tables)
        return np.hstack(votes)

    return vote


@njit(cache=True, nogil=True)
def walk(
    values: Array,
    votes: Array,
    records: Array,
    splits: Array,
    roots: Array,
    targets: Array,
    weights: Array,
) -> None:
    """Moves all spectra down one tree a level at a time, with no branch to mispredict.

    Trees are added in order and whole votes are exact, so ties never depend on threads.
    Indices are unsigned, which spares Numba's test for negative ones.
    """
    count: Any = np.uint64(votes.shape[1])
    at, who = np.empty(SPAN, np.uint32), np.empty(SPAN, np.uint32)
    top, forks = np.empty(2 << TOP, np.uint64), np.empty(LANES << TOP, np.float32)
    for root in roots:
        _top_levels(values, count, records, splits, root, top, forks, at)
        for _ in range(LEVELS_FOR_ALL):
            for spectrum in range(count):
                at[spectrum] = _step(values, records, splits, at[spectrum], spectrum)
        walking: Any = np.uint64(0)
        for spectrum in range(count):
            who[walking] = spectrum
            walking += np.uint64(records[np.uint64(at[spectrum]) + LEAF] == 0)
        while walking:
            for _ in range(LEVELS_AT_ONCE):
                for index in range(walking):
                    spectrum = who[index]
                    at[spectrum] = _step(values, records, splits, at[spectrum], spectrum)
            kept = np.uint64(0)
            for index in range(walking):
                who[kept] = spectrum = who[index]
                kept += np.uint64(records[np.uint64(at[spectrum]) + LEAF] == 0)
            walking = kept
        for spectrum in range(count):
            leaf = records[np.uint64(at[spectrum]) + LEAF] - np.uint64(1)
            votes[targets[leaf], spectrum] += weights[leaf]


@njit(cache=True, inline="always")
def _step(values: Array, records: Array, splits: Array, place: Any, spectrum: Any) -> Any:
    """NaN goes to the first child, unlike in onnxruntime; such a spectrum has failed anyway."""
    record = np.uint64(place)
    value = values[records[record + FEATURE] + np.uint64(spectrum)]
    return records[record] + np.uint64(value > splits[record + SPLIT]) * np.uint64(RECORD)


@njit(cache=True, inline="always")
def _top_levels(
    values: Array,
    count: Any,
    records: Array,
    splits: Array,
    root: int,
    top: Array,
    forks: Array,
    at: Array,
) -> None:
    """Near the root, trying every node on all lanes is quicker than following each spectrum."""
    top[1] = root
    for node in range(1, 1 << TOP):
        top[2 * node] = records[top[node]]
        top[2 * node + 1] = top[2 * node] + np.uint64(RECORD * (records[top[node] + LEAF] == 0))
    for lane in range(np.uint64(0), count, np.uint64(LANES)):
        for node in range((1 << TOP) - 1, 0, -1):
            feature = load(values, records[top[node] + FEATURE] + lane)
            first = at_most(feature, splits[top[node] + SPLIT])
            if 2 * node >= 1 << TOP:
                chosen = select(first, filled(forks, 2 * node), 2 * node + 1)
            else:
                below = 2 * node * LANES
                chosen = select(first, load(forks, below), load(forks, below + LANES))
            store(forks, node * LANES, chosen)
        for index in range(np.uint64(LANES)):
            at[lane + index] = top[np.uint32(forks[np.uint64(LANES) + index])]
