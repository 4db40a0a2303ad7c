from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from .reading_options import KindOption, LabelsOption, UnitOption


def inspect(
    path: Annotated[Path, Argument(help="A spectrum file or folder, a model or a run.")],
    sources: Annotated[
        bool, Option(help="For a run: read its files again, and compare their digests.")
    ] = True,
    kind: KindOption = None,
    unit: UnitOption = None,
    labels: LabelsOption = None,
) -> None:
    """Describe a spectrum file or a model, or verify a run."""
    from ...stream.journal.format import JOURNAL
    from ..describing import describe_model, describe_spectra, show

    if (path / JOURNAL).is_file():
        from ..verification import inspect_run

        raise Exit(inspect_run(path, sources))
    if path.suffix.lower() == ".onnx":
        from ...models.model import load_model

        show(describe_model(load_model(path)))
    else:
        from ...spectra.reading import read

        show(describe_spectra(read(path, kind=kind, unit=unit, labels=labels)))
