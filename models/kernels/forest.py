"""The TreeEnsemble operator, for many spectra at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from ...spectra.arrays import Array, Float32

LESS_OR_EQUAL = 0
SUM = 1
MOST_TARGETS = 4096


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

    nodes = np.empty((count, 4), np.uint32)  # one cache line holds all that a visit needs
    nodes[:, :2] = children + is_leaf * count
    nodes[:, 2] = features
    nodes[:, 3] = nodes_splits.astype(np.float32).view(np.uint32)
    tables = (
        nodes.ravel(),
        nodes.view(np.float32).ravel(),
        roots.astype(np.uint32),
        targets.astype(np.uint32),
        leaf_weights.astype(np.float32),
    )
    width = int(features.max()) + 1

    def vote(values: Float32) -> Float32:
        if values.ndim != 2 or len(values) < width:
            raise ValueError("its trees ask for features that it does not have")
        votes = np.zeros((n_targets, values.shape[1]), np.float32)
        walk(np.ascontiguousarray(values, np.float32), votes, *tables)
        return votes

    return vote


@njit(cache=True, nogil=True)
def walk(
    values: Array,
    votes: Array,
    nodes: Array,
    splits: Array,
    roots: Array,
    targets: Array,
    weights: Array,
) -> None:
    """Moves all spectra down one tree a level at a time, with no branch to mispredict.

    Trees are added in order and whole votes are exact, so ties never depend on threads.
    Indices are unsigned, which spares Numba's test for negative ones.
    """
    count: Any = np.uint64(values.shape[1])
    flat = values.ravel()
    first_leaf = np.uint64(len(nodes) // 4)
    at, next_at = np.empty(count, np.uint32), np.empty(count, np.uint32)
    who, next_who = np.empty(count, np.uint32), np.empty(count, np.uint32)
    reached = np.empty(count, np.uint32)
    for root in roots:
        at[:] = root
        for index in range(count):
            who[index] = index
        walking = count
        while walking:
            kept = np.uint64(0)
            for index in range(walking):
                node = np.uint64(at[index]) * np.uint64(4)
                spectrum = np.uint64(who[index])
                value = flat[nodes[node + np.uint64(2)] * count + spectrum]
                child = nodes[node + np.uint64(not value <= splits[node + np.uint64(3)])]
                next_at[kept] = reached[spectrum] = child
                next_who[kept] = spectrum
                kept += np.uint64(child < first_leaf)
            at, next_at, who, next_who, walking = next_at, at, next_who, who, kept
        for index in range(count):
            leaf = reached[index] - first_leaf
            votes[targets[leaf], index] += weights[leaf]
