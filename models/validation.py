"""Cross-validation, in which everything that learns is fitted inside the fold."""

from collections.abc import Callable

import numpy as np

from ..spectra.status import Status
from .card import Validation
from .dataset import Dataset
from .fitting import fit
from .folds import held_out_folds
from .recipe import Recipe, blamed
from .runtime.program import Program

Progress = Callable[[int, int], None]  # parts done, parts in all


def cross_validate(recipe: Recipe, data: Dataset, progress: Progress) -> Validation:
    examples = data.examples
    folds = held_out_folds(examples)
    probability = np.empty((len(examples), examples.classes), np.float32)
    status = np.empty(len(examples), np.uint8)
    for done, (train, test) in enumerate(folds):
        progress(done, len(folds))
        with blamed(f"Validation fold {done + 1}"):
            graph = fit(recipe, examples[train]).graph
        answers = Program(graph, ("probability", "status"))(examples.values[test])
        probability[test], status[test] = answers["probability"], answers["status"]
    progress(len(folds), len(folds))

    truth, predicted = examples.labels, probability.argmax(axis=1)
    answered = status <= Status.NOVEL
    right = answered & (predicted == truth)
    confusion = np.zeros((examples.classes,) * 2, int)
    np.add.at(confusion, (truth[answered], predicted[answered]), 1)
    sure = status == Status.OK
    split = f"grouped by {data.group}" if data.group else "of independent spectra"
    return Validation(
        method=f"{len(folds)}-fold cross-validation, {split}",
        folds=len(folds),
        balanced_accuracy=float((confusion.diagonal() / np.bincount(truth)).mean()),
        accuracy=float(right.mean()),
        confusion=confusion.tolist(),
        statuses={s.text: int((status == s).sum()) for s in Status if s != Status.MISSING},
        accuracy_when_ok=float(right[sure].mean()) if sure.any() else None,
    )
