"""`spectide doctor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option


def doctor(
    rig: Annotated[
        Path | None, Argument(help="A rig file, whose devices are asked how they are.")
    ] = None,
    output: Annotated[Path, Option("--output", "-o", help="Where the results are to go.")] = Path(),
    model: Annotated[
        Path | None, Option("--model", "-m", help="A model to time, in place of the rig's.")
    ] = None,
    rate: Annotated[
        float | None,
        Option(
            min=0,
            help="Spectra a second that the instrument gives. The default is the rig's, or an "
            "imaging detector's.",
        ),
    ] = None,
) -> None:
    """Check the installation, a rig's devices and a model's pace.

    Nothing moves, and nothing is measured.
    """
    from ..doctor.examining import examine

    raise Exit(examine(rig, output, model, rate))
