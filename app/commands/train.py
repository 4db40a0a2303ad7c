from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .reading_options import KindOption, LabelsOption, UnitOption


def train(
    data: Annotated[list[Path], Argument(help="Tables, or folders of single spectra.")],
    recipe: Annotated[str, Option(help="auto, a name from `spectide recipes`, or a TOML file.")],
    group: Annotated[
        str,
        Option(
            help="The column of patients, who are held out whole. "
            "Say none only if every spectrum is from a different sample."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file.")] = Path("model.onnx"),
    label: Annotated[str, Option(help="The column of classes.")] = "label",
    test: Annotated[
        list[Path] | None,
        Option(help="An independent test set, with the same columns. May be repeated."),
    ] = None,
    budget: Annotated[
        float | None,
        Option(help="For --recipe auto: about how many seconds to plan for.", show_default="60"),
    ] = None,
    labels: LabelsOption = None,
    kind: KindOption = None,
    unit: UnitOption = None,
) -> None:
    """Fit and validate a recipe, and freeze it as one ONNX file with a report."""
    from ...models.recipe import load_recipe
    from ...spectra.joining import join
    from ...spectra.reading import read
    from ...spectra.spectra import Spectra
    from ..training import check_target, train_to_files

    def read_all(paths: list[Path]) -> Spectra:
        parts = [read(path, kind=kind, unit=unit, labels=labels) for path in paths]
        return join(parts, [str(path) for path in paths])

    check_target(output, [*data, *(test or ()), Path(recipe)])
    loaded = load_recipe(recipe)
    if budget is not None:
        loaded = loaded.with_budget(budget)
    column = None if group.casefold() == "none" else group
    train_to_files(read_all(data), loaded, label, column, output, read_all(test) if test else None)
