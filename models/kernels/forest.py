"""The TreeEnsemble operator: its attributes, checked and laid out for `runtime/trees.py`."""

from collections.abc import Callable

import numpy as np

from ...spectra.arrays import Array, Float32
from ..runtime.lanes import aligned_empty
from ..runtime.shortcuts import ROW, find_shortcuts
from ..runtime.trees import FEATURE, RECORD, SPLIT, Trees, count_votes
from ..runtime.whole import make_whole

LESS_OR_EQUAL = 0
SUM = 1
MOST_TARGETS = 1 << 14
ONE = np.ones(1, np.float32)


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
    nodes_hitrates: Float32 | None = None,
) -> Callable[..., Float32]:
    count, leaves = len(nodes_splits), len(leaf_targetids)
    is_leaf = np.array([nodes_trueleafs, nodes_falseleafs], bool).T
    children = np.array([nodes_truenodeids, nodes_falsenodeids], np.int64).T
    features, targets, roots = nodes_featureids, leaf_targetids, tree_roots
    hits = np.ones(count) if nodes_hitrates is None else nodes_hitrates

    # The kernel checks no index, and would never leave a loop among the nodes.
    lowest = np.where(is_leaf, 0, np.arange(count)[:, None] + 1)
    if not (
        aggregate_function == SUM
        and (nodes_modes == LESS_OR_EQUAL).all()
        and nodes_splits.shape == features.shape == hits.shape == (count,)
        and leaf_weights.shape == targets.shape
        and targets.ndim == roots.ndim == 1
        and children.shape == is_leaf.shape == (count, 2)
        and ((children >= lowest) & (children < np.where(is_leaf, leaves, count))).all()
        and 0 <= roots.min() <= roots.max() < count
        and np.bincount(np.concatenate([roots, children[~is_leaf]])).max() == 1
        and 0 <= targets.min() <= targets.max() < n_targets <= MOST_TARGETS
        and features.min() >= 0
        and np.isfinite(nodes_splits).all()
    ):
        raise ValueError("its trees are malformed")
    width = int(features.max()) + 1
    if max(width * ROW, RECORD * (leaves + count)) >= 2**32:
        raise ValueError("its trees are too large")

    nodes = np.zeros((leaves + count, RECORD), np.uint32)
    nodes[:leaves, :2] = np.arange(leaves)[:, None]
    nodes[leaves:, :2] = np.where(is_leaf, children, leaves + children)
    nodes[leaves:, FEATURE] = features
    splits, hits = (np.pad(each.astype(np.float32), (leaves, 0)) for each in (nodes_splits, hits))
    shortcuts = find_shortcuts(leaves + roots, nodes[:, :2], nodes[:, FEATURE], splits, hits)
    shortcuts.places[:] *= RECORD
    nodes[:, :SPLIT] *= np.array([RECORD, RECORD, ROW], np.uint32)
    make_whole(splits, nodes[:, SPLIT])
    trees = Trees(nodes.ravel(), targets.astype(np.uint32), leaf_weights.astype(np.float32))

    def vote(values: Float32, divisor: Float32 = ONE) -> Float32:
        """On `values / divisor`."""
        if values.ndim != 2 or len(values) < width:
            raise ValueError("its trees ask for features that it does not have")
        values = np.ascontiguousarray(values, np.float32)
        divisors = np.broadcast_to(divisor, (1, values.shape[1]))[0].astype(np.float32)
        votes = np.empty((n_targets, len(divisors)), np.float32)
        whole, coarse = (aligned_empty((width, ROW), kind) for kind in (np.uint32, np.int8))
        count_votes(trees, shortcuts, values, divisors, whole, coarse, votes)
        return votes

    return vote
