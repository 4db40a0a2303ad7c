"""Training on regions of a slide, each of which is tested on a model that has not seen it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...spectra.arrays import Array, Indices
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ...spectra.status import Status
from ..examples import Examples
from ..folds import held_out_folds
from ..model import Model
from ..recipe import Recipe
from .dataset import Dataset, dataset
from .final_fit import final_fit, ready_for, reproducibly
from .freezing import freeze
from .pixels import has_sample
from .region_scores import RegionScore
from .validation import HeldOut, hold_out, summary

LEAST_PIXELS = 10  # of a class
FOLD_PIXELS, FOLD_PIXELS_EACH = 2000, 200
ONE_SLIDE = (
    "Expect less on another patient's slide. A tissue that was not drawn may be taken for one "
    "that was."
)


def train_by_region(
    spectra: Spectra, recipe: Recipe, cautions: list[str]
) -> tuple[Model, list[RegionScore]]:
    """`spectra` has `label`, `region`, `row` and `col`.

    A class with one region cannot be tested. The region's halves then stand in for two, to set
    limits and calibration, and neither its score nor the model's card claims an accuracy.
    """
    drawn = sorted(set(spectra.meta["label"]))
    usable = has_sample(spectra)
    warnings = list(spectra.notes)
    if not usable.all():
        warnings.append(f"Left out {(~usable).sum():,} pixels of bare substrate or without signal.")
        spectra = spectra[usable]
    meta = spectra.meta
    _check_classes(drawn, meta)
    alone = meta.groupby("label")["region"].transform("nunique") == 1
    untested = sorted(set(meta["label"][alone]))
    meta = meta.assign(part=meta["region"] + np.where(alone & _second_half(meta), "/2", ""))
    parted = Spectra(
        spectra.values, spectra.axis, meta, spectra.kind, unit=spectra.unit, percent=spectra.percent
    )
    data = replace(dataset(parted, "label", "part", recipe.seed), group="region")
    recipe = ready_for(recipe, data)
    with reproducibly():
        fitted, data = final_fit(recipe, data)
        examples, threshold = data.examples, recipe.threshold
        folds = [(_thinned(rows, examples), test) for rows, test in held_out_folds(examples)]
        held = hold_out(recipe, examples, folds, lambda: None)
        temperature = held.temperature(examples, threshold)
        held = held.at(temperature, threshold)
        method = f"{len(folds)}-fold cross-validation, grouped by region"
        validation = None if untested else summary(method, held, examples)
        warnings = [*map(_one_region, untested), *cautions, *warnings, *data.warnings, ONE_SLIDE]
        model = freeze(
            recipe, data, replace(fitted, temperature=temperature), validation, [], warnings
        )
    return model, _scores(data, held, untested)


def _check_classes(drawn: list[str], meta: pd.DataFrame) -> None:
    if len(drawn) < 2:
        raise SpectideError("Training needs measured regions of two classes. Draw another class.")
    for name in drawn:
        if (count := int((meta["label"] == name).sum())) < LEAST_PIXELS:
            raise SpectideError(
                f"{name} has {count} pixels that show a sample, and needs {LEAST_PIXELS}. Draw "
                "more, or delete the class: bare substrate needs none, and is marked empty."
            )


def _thinned(rows: Indices, data: Examples) -> Indices:
    """Neighbouring pixels say much the same, so a fold learns from a sample of each class."""
    order, kept = np.random.default_rng(data.seed).permutation(rows), []
    for label in range(data.classes):
        own = order[data.labels[order] == label]
        kept.append(own[: max(len(own) * FOLD_PIXELS // len(rows), FOLD_PIXELS_EACH)])
    return np.sort(np.concatenate(kept))


def _second_half(meta: pd.DataFrame) -> Array:
    in_order = meta.sort_values(["row", "col"]).groupby("region")
    late = in_order.cumcount() >= in_order["row"].transform("size") / 2
    return np.asarray(late.sort_index())


def _one_region(name: str) -> str:
    return f"{name} has only one region, so it could not be tested. Draw a second, elsewhere."


def _scores(data: Dataset, held: HeldOut, untested: list[str]) -> list[RegionScore]:
    assert data.examples.groups is not None
    regions = np.array([part.removesuffix("/2") for part in data.members])
    region, truth = regions[data.examples.groups[held.rows]], data.examples.labels[held.rows]
    given = np.where(held.status <= Status.UNCERTAIN, held.probability.argmax(axis=1), -1)
    scores = []
    for name in np.unique(region).tolist():
        own, label = given[region == name], truth[region == name][0]
        score = RegionScore(name, data.classes[label], len(own))
        if score.label not in untested:
            score.accuracy = float((own == label).mean())
            if len(wrong := own[own != label]):
                score.taken_for = ["", *data.classes][np.bincount(wrong + 1).argmax()]
        scores.append(score)
    return scores
