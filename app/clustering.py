"""`spectide.cluster`, and the work of the command."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..acquisition.watching.finder import Finder
from ..acquisition.watching.watcher import survey
from ..models.clustering.fitting import clustering, fit_clusters
from ..models.clustering.methods import Clustering
from ..models.model import Model
from ..models.recipe import RecipeSource, load_recipe
from ..models.training.pixels import useful_range
from ..spectra.block import Block, Past
from ..spectra.errors import SpectideError
from ..spectra.spectra import Kind, Spectra
from ..stream.journal.format import JOURNAL
from ..stream.journal.reader import JournalReader
from ..stream.sampling import Limits, readable, sample

SAMPLE = 24_000


def cluster(
    source: Spectra | str | os.PathLike[str],
    clusters: int = 6,
    *,
    method: str = "k-means",
    recipe: RecipeSource | None = None,
    seed: int = 0,
) -> Model:
    """A model whose classes are the clusters in a sample of the spectra, a run, a file or a folder.

    `method` is "k-means", "hca" or "fuzzy". Of a `recipe`, only the steps are used.
    """
    chosen = clustering(method, clusters)
    if isinstance(source, Spectra):
        rows = np.sort(np.random.default_rng(seed).permutation(len(source))[:SAMPLE])
        return fit_clusters(source[rows], chosen, recipe, seed)
    if (Path(source) / JOURNAL).is_file():
        return cluster_run(Path(source), chosen, recipe, seed)
    return _of_blocks(_found([Path(source)]), chosen, recipe, seed)


def cluster_inputs(
    inputs: Sequence[Path],
    run: Path,
    method: Clustering,
    recipe: RecipeSource | None,
    seed: int,
    kind: Kind | None,
    unit: str | None,
) -> int:
    """Clusters a sample, then puts every spectrum through that model. Gives the exit status."""
    from .runs.pipeline import Settings, classify_inputs

    model = _of_blocks(_found(inputs, kind, unit, run), method, recipe, seed)
    print(f"Found {len(model.classes)} clusters in {sum(model.card.training.spectra):,} spectra.")
    outcome = classify_inputs(inputs, model, run, Settings(kind=kind, unit=unit))
    print(f'See the map with: spectide view "{run}"')
    return outcome.exit_status


def cluster_run(
    run: Path,
    method: Clustering,
    recipe: RecipeSource | None = None,
    seed: int = 0,
    picture: str | None = None,
) -> Model:
    with JournalReader(run) as reader:
        entries = readable(reader.entries())
        chosen = (e for e in entries if picture in (None, e.place and e.place.picture))
        blocks = list(filter(None, map(reader.block, chosen)))
    return _of_blocks(blocks, method, recipe, seed)


def _found(
    inputs: Sequence[Path],
    kind: Kind | None = None,
    unit: str | None = None,
    exclude: Path | None = None,
) -> list[Block]:
    for path in inputs:
        if not path.exists():
            raise SpectideError(f"{path}: there is no such file or folder. Check the path.")
    paths = [path.absolute() for path in inputs]
    findings = survey(paths, Finder(paths[0].parent, Past(), kind, unit), exclude=exclude)
    return [finding for finding in findings if isinstance(finding, Block)]


def _of_blocks(
    blocks: list[Block], method: Clustering, recipe: RecipeSource | None, seed: int
) -> Model:
    def limits(first: Spectra) -> Limits:
        return (-np.inf, np.inf) if recipe else useful_range(first.axis, first.kind, first.unit)

    recipe = load_recipe(recipe) if recipe else None  # a mistake in it is refused before the work
    return fit_clusters(sample(blocks, SAMPLE, limits, seed), method, recipe, seed)
