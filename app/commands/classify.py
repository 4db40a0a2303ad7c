"""`spectide classify`."""

from pathlib import Path
from typing import Annotated

import typer

from .run_options import DataKind, ModelFile, RunFolder, Workers


def classify(
    inputs: Annotated[list[Path], typer.Argument(help="Files, or folders with their subfolders.")],
    model: ModelFile,
    output: RunFolder,
    kind: DataKind = None,
    workers: Workers = None,
) -> None:
    """Classify finished files and folders."""
    from ..pipeline import classify_inputs

    outcome = classify_inputs(inputs, model, output, kind=kind, workers=workers)
    raise typer.Exit(outcome.exit_status)
