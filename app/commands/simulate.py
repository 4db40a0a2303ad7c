"""`spectide simulate`."""

import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...spectra.errors import SpectideError
from .slide_options import POINTS, SIDE, TILES, Points, Seed, Side, Speed, Tiles, Wells, slide_from

simulate = typer.Typer(help="Stand in for a microscope or a plate rig.", no_args_is_help=True)


@simulate.command()
def slide(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    seed: Seed = 0,
    speed: Speed = 1,
    tiles: Tiles = TILES,
    side: Side = SIDE,
    points: Points = POINTS,
    vendor: Annotated[
        Literal["agilent", "bruker"], typer.Option(help="A mosaic's tiles, or one OPUS 3D file.")
    ] = "agilent",
) -> None:
    """Measure a simulated tissue section with an imaging microscope, tile by tile."""
    from ...acquisition.simulator.folder import MODEL
    from ..simulations.slide import set_up_microscope

    microscope = set_up_microscope(output, slide_from(seed, tiles, side, points), vendor)
    mosaic = microscope.mosaic
    count = mosaic.tiles_x * mosaic.tiles_y
    size = microscope.image.size if microscope.image else count * mosaic.tile_bytes
    typer.echo(f"Writing {count} simulated tiles, {size / 1e6:,.1f} MB in all.")
    typer.echo(f'Follow them with: spectide watch "{mosaic.folder}" -m "{output / MODEL}" -o RUN')
    typer.echo(f"{sum(1 for _ in microscope.scan(speed))} tiles are in {mosaic.folder}.")


@simulate.command()
def plates(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    plates: Annotated[int, typer.Option(min=1, max=999, help="How many are in the stack.")] = 3,
    wells: Wells = 384,
    seed: Seed = 0,
    speed: Speed = 1,
    arm: Annotated[
        Literal["platecrane", "pf400", "manual"], typer.Option(help="What loads the plates.")
    ] = "platecrane",
    opus_lab: Annotated[
        bool, typer.Option("--opus-lab", help="Just write the wells' files, for `watch`.")
    ] = False,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=RATE",
            help="A chance per command of lost, late, garbled, silent, missed_grip or unread. "
            "May be repeated.",
        ),
    ] = None,
    spoilt: Annotated[
        float, typer.Option(help="The share of empty, thin, contaminated and disturbed wells.")
    ] = 0.02,
    humidity: Annotated[
        float, typer.Option(help="How far water vapour drifts, in absorbance.")
    ] = 0.01,
    wrong_controls: Annotated[
        list[int] | None,
        typer.Option(metavar="PLATE", help="The number of a plate whose controls are swapped."),
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(help="Your own plates' files, in place of the phantom.")
    ] = None,
    plate_map: Annotated[Path | None, typer.Option(help="The map of the plates to replay.")] = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", help="Your own model, in place of a new one.")
    ] = None,
) -> None:
    """Play a plate reader with its robot until interrupted, with dried blood on the plates."""
    from ...acquisition.simulator.faults import Faults, rates_from
    from ...acquisition.simulator.spotted import BloodPlates, Plates
    from ..simulations.plates import recorded_plates, serve_rig, write_plates

    if (replay is None) != (plate_map is None):
        raise SpectideError("--replay and --plate-map go together. Give both, or neither.")
    if opus_lab and fault:
        raise SpectideError("--fault strikes commands, and --opus-lab takes none. Leave one out.")
    source: Plates = BloodPlates(seed, plates, wells, spoilt, humidity, tuple(wrong_controls or ()))
    if replay and plate_map:
        source = recorded_plates(replay, plate_map, wells)
    if opus_lab:
        write_plates(output, source, model, speed)
    else:
        serve_rig(
            output, source, model, speed, Faults(rates=rates_from(fault or ()), seed=seed), arm
        )


@simulate.command()
def stage(
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    rows: Annotated[int, typer.Option(min=1, max=1000, help="Points down the map.")] = 24,
    cols: Annotated[int, typer.Option(min=1, max=1000, help="Points across the map.")] = 32,
    step: Annotated[int, typer.Option(min=1, max=80, help="Between points, in µm.")] = 10,
    adaptive: Annotated[
        bool, typer.Option("--adaptive", help="Write a rig file that asks for an adaptive map.")
    ] = False,
    seed: Seed = 0,
    speed: Speed = 1,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND=RATE",
            help="A chance per command of lost, late, garbled or silent. May be repeated.",
        ),
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", "-m", help="Your own model, in place of a new one.")
    ] = None,
) -> None:
    """Play a point-mapping microscope until interrupted, with a tissue section on its stage."""
    from ...acquisition.simulator.faults import Faults, rates_from
    from ..simulations.plates import serve
    from ..simulations.stage import simulated_stage

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    faults = Faults(rates=rates_from(fault or ()), seed=seed)
    with simulated_stage(
        output,
        rows,
        cols,
        step=step,
        seed=seed,
        adaptive=adaptive,
        model=model,
        speed=speed,
        faults=faults,
    ) as simulation:
        serve(simulation.rig)
