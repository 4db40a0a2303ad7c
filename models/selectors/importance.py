"""Selection by how often random forests find a point important."""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from ...spectra.arrays import Array, Float64, Indices
from ..examples import Examples
from ..parallel import each
from ..settings import Count
from .base import PointSelector
from .subsets import monte_carlo_errors, monte_carlo_splits

LEFT_OUT = 0.1


@dataclass(eq=False, repr=False, kw_only=True)
class Importance(PointSelector):
    """Each of `repeats` forests, grown on 90% of the groups, names its `features` points of highest
    Gini importance. The threshold on how often a point was named is stepped down, and the one with
    which LDA errs least over `splits` splits is kept.
    """

    name = "importance"
    features: Count = 20
    repeats: Count = 10
    trees: Count = 50
    splits: Count = 100

    def _pick(self, rows: Float64, data: Examples) -> Indices:
        values = rows.T.astype(np.float32)

        def importances(piece: tuple[int, Array]) -> Float64:
            repeat, held = piece
            forest = RandomForestClassifier(self.trees, random_state=(data.seed + repeat) % 2**32)
            return np.asarray(forest.fit(values[~held], data.labels[~held]).feature_importances_)

        subsets = monte_carlo_splits(data, self.repeats, LEFT_OUT)
        gini = np.array(list(each(importances, list(enumerate(subsets)))))
        named = np.argsort(-gini, axis=1, kind="stable")[:, : self.features]
        counts = np.bincount(named.ravel(), minlength=len(rows))
        order = np.lexsort((-gini.mean(axis=0), -counts))[: self.features]
        sizes = np.flatnonzero(np.diff(counts[order], append=-1)) + 1
        errors = monte_carlo_errors(rows[order], data.labels, monte_carlo_splits(data, self.splits))
        return order[: sizes[errors[sizes - 1].round(12).argmin()]]
