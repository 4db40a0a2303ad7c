"""What the trainer's process does. It takes seconds to import, so only that process does."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...models.clustering.fitting import clustering
from ...models.model import Model
from ...models.recipe import Recipe, load_recipe
from ...models.recipes.names import named_recipe
from ...models.training.by_region import train_by_region
from ...models.training.pixels import useful_range, usual_steps
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ...stream.annotated import annotated_spectra
from ...stream.journal.reader import JournalReader
from ...stream.regions import load_regions
from ...stream.sampling import first_spectrum, readable
from ..clustering import cluster_run
from .shelf import Made, Shelf

MOST_PIXELS = 20_000
COMPONENTS = 15
PICKED = "Regions picked from clusters were outlined by their spectra, so their accuracy flatters."


def train(folder: Path, recipe_name: str) -> Made:
    regions = load_regions(folder)
    if len({region.label for region in regions}) < 2:
        raise SpectideError("Training needs regions of two classes. Draw another class.")
    limits = None
    if not recipe_name:
        with JournalReader(folder) as reader:
            first = first_spectrum(reader, (e for r in regions for e in reader.within(r.bounds)))
        limits = useful_range(first.axis, first.kind, first.unit)
    spectra = annotated_spectra(folder, most=MOST_PIXELS, limits=limits)
    recipe = load_recipe(named_recipe(recipe_name)) if recipe_name else _quick(spectra)
    recipe = replace(recipe, colours={region.label: region.colour for region in regions})
    cautions = [PICKED] * any(region.from_clusters for region in regions)
    used = set(spectra.meta["region"])
    if unused := [region.name for region in regions if region.id not in used]:
        cautions.append(f"No measured pixels of their own are in: {', '.join(unused)}.")
    model, scores = train_by_region(spectra, recipe, cautions)
    names = {region.id: region.name for region in regions}
    return _kept(folder, model, recipe_name or "PCA-LDA", scores=scores, names=names)


def find_clusters(folder: Path, picture: str, method: str, clusters: int) -> Made:
    with JournalReader(folder) as reader:
        places = [entry.place for entry in readable(reader.entries())]
    measured = sum(p.rows * p.cols for p in places if p and p.picture == picture)
    model = cluster_run(folder, clustering(method, clusters), picture=picture)
    return _kept(folder, model, method, picture=picture, measured=measured)


def warm() -> None:
    """Libraries load much on first use."""
    random, axis, group = np.random.default_rng(0), np.linspace(1000, 1800, 40), np.arange(80) % 4
    values = (
        np.sin(axis / 40) + np.outer(group % 2, np.sin(axis / 70)) + random.random((80, 40)) / 9
    )
    meta = {"label": (group % 2).astype(str), "region": group.astype(str), "row": 0, "col": 0}
    spectra = Spectra(values, axis, meta)
    train_by_region(spectra, _quick(spectra), [])


def _quick(spectra: Spectra) -> Recipe:
    """The size of a region says nothing of how common its class is."""
    steps = usual_steps(spectra, COMPONENTS)
    return load_recipe({"steps": steps, "classifier": {"name": "lda", "priors": "equal"}})


def _kept(folder: Path, model: Model, method: str, **details: Any) -> Made:
    training = model.card.training
    described = model.classes, model.colours, training.spectra, training.warnings
    made = Made(model.digest, time.time(), method, *described, **details)
    Shelf(folder).put(made, model.content)
    return made
