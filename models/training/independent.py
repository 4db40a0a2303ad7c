"""A test set that had no part in the training."""

from dataclasses import dataclass

import numpy as np

from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ..card import Validation
from ..examples import Examples
from ..model import Model
from .cautions import fingerprints
from .dataset import Dataset, groups_of, text_column
from .validation import HeldOut, summary


@dataclass(frozen=True)
class IndependentSet:
    spectra: Spectra
    examples: Examples

    def judge(self, model: Model) -> Validation:
        """Runs the frozen model, as a user would."""
        answers = model.predict(self.spectra)
        rows = np.arange(len(answers))
        probability = answers.probability.astype(np.float64)
        held = HeldOut(rows, np.zeros_like(rows), probability, answers.status_code)
        return summary("independent test set", held, self.examples)


def independent_set(spectra: Spectra, training: Dataset) -> IndependentSet:
    """Refuses a set that shares a group or a spectrum with the training data."""
    names = text_column(spectra.meta, training.label, "label")[1]
    spectra, names = spectra[names != ""], names[names != ""]
    if not len(spectra):
        raise SpectideError(f"column {training.label!r} is empty. Fill in the true classes.")
    if strangers := sorted(set(names.tolist()) - set(training.classes)):
        raise SpectideError(
            f"it has class {strangers[0]!r}, but the training data have only "
            f"{', '.join(training.classes)}. Correct the label, or empty its cells."
        )
    groups = None
    if training.group is not None:
        _, members, groups = groups_of(spectra.meta, training.group)
        if shared := sorted(set(members) & set(training.members)):
            raise SpectideError(
                f"{training.group} {shared[0]!r} is in the training data too ({len(shared)} are). "
                "Keep each on one side, or rename those that are not the same."
            )
    labels = np.searchsorted(training.classes, names)
    seed = training.examples.seed
    examples = Examples(lambda: spectra.values, spectra.axis, spectra.unit, labels, groups, seed)
    if copies := len(set(fingerprints(examples)) & set(fingerprints(training.examples))):
        raise SpectideError(f"{copies} of its spectra are in the training data too. Remove them.")
    return IndependentSet(spectra, examples)
