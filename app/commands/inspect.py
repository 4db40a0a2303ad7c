from pathlib import Path
from typing import Annotated

from typer import Argument

from .reading_options import KindOption, LabelsOption, UnitOption


def inspect(
    path: Annotated[Path, Argument(help="A spectrum file or folder, a model or a run.")],
    kind: KindOption = None,
    unit: UnitOption = None,
    labels: LabelsOption = None,
) -> None:
    """Say what is in a spectrum file, a model or a run."""
    from ...stream.journal_format import JOURNAL
    from ..describing import describe_model, describe_run, describe_spectra, show

    if (path / JOURNAL).is_file():
        from ...stream.run import open_run

        show(describe_run(open_run(path)))
    elif path.suffix.lower() == ".onnx":
        from ...models.model import load_model

        show(describe_model(load_model(path)))
    else:
        from ...spectra.reading import read

        show(describe_spectra(read(path, kind=kind, unit=unit, labels=labels)))
