"""Options that say what a file does not, shared by the commands that read spectra."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

KindOption = Annotated[
    Literal["absorbance", "transmittance", "reflectance", "intensity"] | None,
    Option(help="What the values are, for a file that does not say.", case_sensitive=False),
]
UnitOption = Annotated[
    str | None, Option(help="The axis unit of a file that does not say: cm-1, um, nm, ppm, ...")
]
LabelsOption = Annotated[
    Path | None, Option(help="A sheet of file names and their labels, for a folder of spectra.")
]
