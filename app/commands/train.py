from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .cluster_option import ClusterAddress
from .reading_options import KindOption, LabelsOption, UnitOption


def train(
    data: Annotated[list[Path], Argument(help="Tables, folders of single spectra, or runs.")],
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
        Option(help="For --recipe auto: about how many seconds to plan for (60)."),
    ] = None,
    plate_map: Annotated[
        Path | None, Option(help="The patient, preparation and label in each well.")
    ] = None,
    plate_pattern: Annotated[
        str | None,
        Option(help="Where a path has its plate, as in {plate}_*_{well}; else its folder."),
    ] = None,
    cluster: ClusterAddress = None,
    labels: LabelsOption = None,
    kind: KindOption = None,
    unit: UnitOption = None,
) -> None:
    """Train and validate a model, and write it with a report.

    A table has a row for each spectrum, a column for each wavenumber, and columns for the class
    and the patient. `spectide inspect` shows how a file is read.
    """
    from ...models.recipe import load_recipe
    from ...spectra.errors import SpectideError
    from ...spectra.plate_maps.plate_map import read_plate_map
    from ..training import check_target, fitting_on, train_to_files
    from ..training_data import TrainingReader

    check_target(output, [*data, *(test or ()), Path(recipe)])
    if plate_pattern and not plate_map:
        raise SpectideError("--plate-pattern finds wells in a plate map. Give --plate-map too.")
    layout = read_plate_map(plate_map) if plate_map else None
    read_all = TrainingReader(kind, unit, labels, layout, plate_pattern)
    loaded = load_recipe(recipe)
    if budget is not None:
        loaded = loaded.with_budget(budget)
    column = None if group.casefold() == "none" else group
    with fitting_on(cluster):
        spectra, held_back = read_all(data), read_all(test) if test else None
        train_to_files(spectra, loaded, label, column, output, held_back)
