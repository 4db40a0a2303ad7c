"""`spectide classify`."""

from pathlib import Path
from typing import Annotated

import typer

from .cluster_option import ClusterAddress
from .reading_options import KindOption, UnitOption
from .run_options import (
    Keys,
    Listen,
    Metrics,
    ModelFile,
    PlateMapFile,
    PlatePattern,
    RunFolder,
    StaleMinutes,
    Workers,
)


def classify(
    inputs: Annotated[list[Path], typer.Argument(help="Files, or folders with their subfolders.")],
    output: RunFolder,
    model: ModelFile = None,
    kind: KindOption = None,
    unit: UnitOption = None,
    workers: Workers = None,
    listen: Listen = None,
    keys: Keys = None,
    cluster: ClusterAddress = None,
    metrics: Metrics = None,
    plate_map: PlateMapFile = None,
    plate_pattern: PlatePattern = None,
    stale_minutes: StaleMinutes = 60,
) -> None:
    """Classify finished files and folders."""
    from ..runs.pipeline import Settings, classify_inputs
    from ..runs.plate_following import follow

    if cluster is not None and not (cluster and workers is None and listen is None):
        raise typer.BadParameter(
            "Give an address, and neither --workers nor --listen.", param_hint="--cluster"
        )
    settings = Settings(
        kind=kind,
        unit=unit,
        workers=workers,
        listen=listen,
        keys=keys,
        cluster=cluster,
        metrics=metrics,
    )
    status = follow(
        lambda hooks: classify_inputs(inputs, model, output, settings, hooks),
        output,
        model,
        plate_map,
        plate_pattern,
        stale_minutes=stale_minutes,
    )
    raise typer.Exit(status)
