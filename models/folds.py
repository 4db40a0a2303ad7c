"""Splitting examples so that each is held out once."""

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from ..spectra.arrays import Indices
from .examples import Examples

FOLDS = 5
Fold = tuple[Indices, Indices]


def held_out_folds(data: Examples, most: int = FOLDS) -> list[Fold]:
    """Training and test rows, split between groups, with every class in every training part.

    Inside a fold of the validation a class may be left with one group. Limits and calibration
    are then learnt from folds of single spectra, and a class's only spectrum is never tested.
    """
    labels, groups = data.labels, data.groups
    sizes = np.bincount(labels)
    if groups is not None and groups_per_class(labels, groups).min() >= 2:
        count = min(most, len(np.unique(groups)), sizes.max())
        # A class with fewer spectra than folds is weighted up, and does not cost the others folds.
        rows = np.arange(len(labels)).repeat(np.where(sizes < count, count, 1)[labels])
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=data.seed)
        splits = splitter.split(rows, labels[rows], groups[rows])
        folds = [
            (np.unique(rows[train]), np.unique(rows[test])) for train, test in splits if len(test)
        ]
        if all(len(np.unique(labels[train])) == len(sizes) for train, _ in folds):
            return folds
        return list(LeaveOneGroupOut().split(labels, labels, groups))

    spare, needed = np.flatnonzero(sizes[labels] > 1), np.flatnonzero(sizes[labels] == 1)
    if not len(spare):
        return []
    count = min(most, sizes.max())
    padding = np.arange(len(sizes)).repeat(np.where(sizes > 1, count - sizes, 0).clip(0))
    padded = np.r_[labels[spare], padding]
    splits = StratifiedKFold(count, shuffle=True, random_state=data.seed).split(padded, padded)
    return [
        (np.r_[spare[train[train < len(spare)]], needed], spare[test[test < len(spare)]])
        for train, test in splits
    ]


def groups_per_class(labels: Indices, groups: Indices) -> Indices:
    span = groups.max() + 1
    return np.bincount(np.unique(labels * span + groups) // span)
