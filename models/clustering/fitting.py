"""Clusters in a sample of pixels, frozen as a model whose classes they are."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ...spectra.errors import SpectideError
from ...spectra.kinds import absorbance_from
from ...spectra.spectra import Spectra
from ..examples import Examples
from ..model import Model
from ..recipe import RecipeSource, load_recipe
from ..selectors.base import Selector
from ..settings import one_of
from ..steps.pls import PLS
from ..training.dataset import Dataset
from ..training.fitting import fit
from ..training.freezing import freeze
from ..training.pixels import has_sample, usual_steps
from .methods import METHODS, Clustering

MOST_CLUSTERS = 30
LEAST_EACH = 5  # spectra for each cluster
COMPONENTS = 10
CAUTION = "The classes are clusters of similar spectra. Nothing says that they are tissues."


def clustering(method: str, clusters: int) -> Clustering:
    if not 2 <= clusters <= MOST_CLUSTERS:
        raise SpectideError(f"Cannot make {clusters} clusters. Ask for 2 to {MOST_CLUSTERS}.")
    return METHODS[one_of(method, METHODS, "method")](clusters=clusters)


def fit_clusters(
    sample: Spectra, method: Clustering, steps_of: RecipeSource | None = None, seed: int = 0
) -> Model:
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(has_sample(sample)))
    if len(rows) < LEAST_EACH * method.clusters:
        raise SpectideError(
            f"Only {len(rows)} of {len(sample)} spectra show a sample, which is too few for "
            f"{method.clusters} clusters. Measure more of it, or ask for fewer clusters."
        )
    values, kind = sample.values[np.sort(rows[: method.most_spectra])], sample.kind
    if kind == "transmittance":
        values, kind = absorbance_from(values, sample.percent), "absorbance"
    unlabelled = np.zeros(len(values), np.intp)
    raw = Examples(lambda: values, sample.axis, sample.unit, unlabelled, seed=seed)
    usual = {"steps": usual_steps(sample, COMPONENTS), "classifier": "lda"}
    recipe = load_recipe(steps_of or usual).suited_to(raw, kind)
    recipe = replace(recipe, classifier=method, threshold=0.0, colours={}, seed=seed)
    if needy := [step.name for step in recipe.steps if isinstance(step, Selector | PLS)]:
        raise SpectideError(f"The step {needy[0]} needs labels, which clusters lack. Use pca.")

    with threadpool_limits(1):
        fitted = fit(recipe, raw)
        labels = fitted.classifier.predict_proba(fitted.features.values).argmax(axis=1)
        count = int(labels.max()) + 1
        names = [f"cluster {number + 1:0{len(str(count))}}" for number in range(count)]

        def labelled(stage: Examples) -> Examples:
            return replace(stage, compute=lambda: stage.values, labels=labels)

        fitted = replace(fitted, stages=list(map(labelled, fitted.stages)))
        data = Dataset(fitted.stages[0], names, kind, "cluster", None, [])
        return freeze(recipe, data, fitted, None, [], [CAUTION])
