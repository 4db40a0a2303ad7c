"""`spectide cluster`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from .reading_options import KindOption, UnitOption
from .run_options import RunFolder


def cluster(
    inputs: Annotated[list[Path], typer.Argument(help="Files, or folders with their subfolders.")],
    output: RunFolder,
    clusters: Annotated[int, typer.Option("--clusters", "-k", help="How many to find.")] = 6,
    method: Annotated[
        Literal["k-means", "hca", "fuzzy"],
        typer.Option(help="k-means, Ward's hierarchical clustering, or fuzzy c-means."),
    ] = "k-means",
    recipe: Annotated[
        str | None, typer.Option(help="A recipe whose steps replace the usual preprocessing.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For the sample of pixels.")] = 0,
    kind: KindOption = None,
    unit: UnitOption = None,
) -> None:
    """Make a cluster map of spectra that have no labels."""
    from ...models.clustering.fitting import clustering
    from ..clustering import cluster_inputs

    chosen = clustering(method, clusters)
    raise typer.Exit(cluster_inputs(inputs, output, chosen, recipe, seed, kind, unit))
