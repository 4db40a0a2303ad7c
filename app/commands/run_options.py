"""The options that `watch` and `classify` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

ModelFile = Annotated[Path, typer.Option("--model", "-m", help="A model made by `spectide train`.")]
RunFolder = Annotated[
    Path,
    typer.Option("--output", "-o", help="The folder for the results. An existing run is resumed."),
]
DataKind = Annotated[
    Literal["absorbance", "transmittance", "reflectance", "intensity"] | None,
    typer.Option(help="What the values are, for tables and other files that do not say."),
]
Workers = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="Worker processes. The default is one a core, up to four."),
]
