from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .reading_options import KindOption, LabelsOption, UnitOption


def train(
    data: Annotated[list[Path], Argument(help="Tables, or folders of single spectra.")],
    recipe: Annotated[str, Option(help="A named recipe, such as tissue-pca-lda, or a TOML file.")],
    group: Annotated[
        str,
        Option(
            help="The column of patients, who are held out whole. "
            "Say none only if every spectrum is from a different sample."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file.")] = Path("model.onnx"),
    label: Annotated[str, Option(help="The column of classes.")] = "label",
    labels: LabelsOption = None,
    kind: KindOption = None,
    unit: UnitOption = None,
) -> None:
    """Fit and validate a recipe, and freeze it as one ONNX file with a report."""
    from ...spectra.joining import join
    from ...spectra.reading import read
    from ..training import check_target, train_to_files

    check_target(output, [*data, Path(recipe)])
    parts = [read(path, kind=kind, unit=unit, labels=labels) for path in data]
    spectra = join(parts, [str(path) for path in data])
    train_to_files(spectra, recipe, label, None if group.casefold() == "none" else group, output)
