"""`spectide export`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def export(
    run: Annotated[Path, typer.Argument(help="A run folder, finished or still being written.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")],
    format: Annotated[
        Literal["csv", "parquet", "png", "ome-tiff", "envi", "geojson", "html"] | None,
        typer.Option(help="Without it, the file's ending decides."),
    ] = None,
    picture: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this picture, of a run with several.")
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Tables: add a column for each class.")
    ] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Tables: add the results that were replaced.")
    ] = False,
    bare: Annotated[
        bool, typer.Option("--bare", help="PNG: one pixel per spectrum, with no legend.")
    ] = False,
) -> None:
    """Write a run's results as a table, report, figure or map."""
    from ..exports.exporting import export_run

    options = {"probabilities": probabilities, "history": history, "bare": bare}
    for path in export_run(run, output, format, picture, **options):
        print(f"Wrote {path}")
