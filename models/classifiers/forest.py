"""Random forests."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import numpy_helper
from sklearn.ensemble import RandomForestClassifier

from ...spectra.arrays import Array, Float64
from ..examples import Examples
from ..graph.builder import Tensor
from ..graph.signal import Signal
from ..runtime.protos import ML_DOMAIN
from ..settings import Count
from .base import Classifier, flag_not_finite

TIE = 1e-4  # classes this close share a forest's vote, so that rounding does not cast it


@dataclass(eq=False, repr=False, kw_only=True)
class Forest(Classifier):
    """`trees` trees, grown to `depth` levels or until their leaves are pure."""

    name = "forest"
    trees: Count = 100
    depth: Count | None = None

    def learn(self, data: Examples) -> None:
        self.gain_ = splitting_gain(data.values)
        self.estimator_ = RandomForestClassifier(
            self.trees, max_depth=self.depth, random_state=data.seed, n_jobs=-1
        ).fit(data.values * np.float32(self.gain_), data.labels)

    def predict_proba(self, X: Array) -> Float64:
        return np.asarray(self.estimator_.predict_proba(np.asarray(X) * np.float32(self.gain_)))

    def apply(self, features: Signal) -> Tensor:
        return _votes(features, [self.estimator_.estimators_], self.gain_) / self.trees


@dataclass(eq=False, repr=False, kw_only=True)
class Forests(Classifier):
    """The majority vote of `forests` forests. A probability is the share of forests for a class."""

    name = "forests"
    forests: Count = 11
    trees: Count = 9  # in all as many as one default forest, which keeps up with an instrument
    depth: Count | None = None

    def learn(self, data: Examples) -> None:
        # Trees are independent, so the parts of one large forest are forests of their own.
        self.all_ = Forest(trees=self.forests * self.trees, depth=self.depth)
        self.all_.learn(data)
        trees = self.all_.estimator_.estimators_
        self.forests_ = [trees[at : at + self.trees] for at in range(0, len(trees), self.trees)]

    def predict_proba(self, X: Array) -> Float64:
        values = np.asarray(X, np.float32) * np.float32(self.all_.gain_)
        shares = []
        for forest in self.forests_:
            votes = np.sum([tree.predict_proba(values) for tree in forest], axis=0)
            winners = votes - votes.max(axis=1, keepdims=True) > -TIE
            shares.append(winners / winners.sum(axis=1, keepdims=True))
        return np.asarray(np.mean(shares, axis=0))

    def apply(self, features: Signal) -> Tensor:
        classes = self.all_.estimator_.n_classes_
        votes = _votes(features, self.forests_, self.all_.gain_)
        votes = votes.op("Reshape", np.array([classes, self.forests, -1]))
        winners = (votes - votes.reduce("Max") > -TIE).cast(np.float32)
        shares = winners / winners.reduce("Sum")
        return shares.op("ReduceMean", np.array([1]), keepdims=0)


def splitting_gain(values: Array) -> float:
    """scikit-learn does not split on differences below 1e-7, and derivatives are that small.

    A power of two scales them up without rounding.
    """
    return float(2.0 ** -np.floor(np.log2(values.std(axis=0).max() or 1.0, dtype=float)))


def _votes(features: Signal, forests: Sequence[Sequence[Any]], gain: float) -> Tensor:
    """For each class, a row for each forest."""
    flag_not_finite(features)
    attributes = _tree_ensemble([[each.tree_ for each in forest] for forest in forests], gain)
    rows = features.values.op("Transpose", perm=[1, 0])
    return rows.op("TreeEnsemble", domain=ML_DOMAIN, **attributes).op("Transpose", perm=[1, 0])


def _tree_ensemble(forests: Sequence[Sequence[Any]], gain: float) -> dict[str, Any]:
    """The operator's attributes. Its leaves vote for one class each, so a tree with mixed leaves
    is written once for each leaf's largest share, once for the next, and so on.
    """
    roots, features, splits, hits, children, is_leaf, votes = [], [], [], [], [], [], []
    nodes_so_far = leaves_so_far = 0
    for forest, tree in ((at, tree) for at, trees in enumerate(forests) for tree in trees):
        leaf = tree.children_left < 0
        inner = np.flatnonzero(~leaf)
        pairs = np.column_stack([tree.children_left, tree.children_right])[inner]
        feature, split = tree.feature[inner], tree.threshold[inner] / gain
        if not len(inner):  # the operator wants a node even where the tree is one leaf
            inner, pairs = np.zeros(1, int), np.zeros((1, 2), int)
            feature, split = np.zeros(1, int), np.zeros(1)
        number = np.where(leaf, leaf.cumsum(), (~leaf).cumsum()) - 1
        shares = tree.value[leaf, 0]
        ranked = np.argsort(-shares, axis=1)
        for target in ranked.T[: np.count_nonzero(shares, axis=1).max()]:
            roots.append(nodes_so_far)
            features.append(feature)
            splits.append(split)
            hits.append(tree.weighted_n_node_samples[inner] / tree.weighted_n_node_samples[0])
            is_leaf.append(leaf[pairs])
            children.append(number[pairs] + np.where(leaf[pairs], leaves_so_far, nodes_so_far))
            share = shares[np.arange(len(shares)), target]
            votes.append(np.column_stack([target * len(forests) + forest, share]))
            nodes_so_far += len(pairs)
            leaves_so_far += len(shares)

    child, ends = np.vstack(children), np.vstack(is_leaf)
    distinct, vote_of_leaf = np.unique(np.vstack(votes), axis=0, return_inverse=True)
    child[ends] = vote_of_leaf.ravel()[child[ends]]
    return {
        "aggregate_function": 1,
        "n_targets": int(forests[0][0].n_classes[0]) * len(forests),
        "tree_roots": roots,
        "nodes_featureids": np.concatenate(features).tolist(),
        "nodes_hitrates": numpy_helper.from_array(np.concatenate(hits).astype(np.float32)),
        "nodes_modes": numpy_helper.from_array(np.zeros(len(child), np.uint8)),
        "nodes_splits": numpy_helper.from_array(_rounded_down(np.concatenate(splits))),
        "nodes_truenodeids": child[:, 0].tolist(),
        "nodes_trueleafs": ends[:, 0].astype(int).tolist(),
        "nodes_falsenodeids": child[:, 1].tolist(),
        "nodes_falseleafs": ends[:, 1].astype(int).tolist(),
        "leaf_targetids": distinct[:, 0].astype(int).tolist(),
        "leaf_weights": numpy_helper.from_array(distinct[:, 1].astype(np.float32)),
    }


def _rounded_down(splits: Float64) -> Array:
    """To float32, so that `value <= split` has the same answer for every float32 value."""
    nearest = splits.astype(np.float32)
    return np.where(nearest > splits, np.nextafter(nearest, np.float32(-np.inf)), nearest)
