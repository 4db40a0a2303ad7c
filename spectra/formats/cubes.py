"""The image formats that can be read a part at a time."""

from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Float32
from ..block import CubePart
from ..errors import SpectideError
from ..spectra import Spectra
from ..units import Given
from .detection import first_bytes, format_of
from .refusals import DAMAGE, damaged

SPLIT_FORMATS = ("envi", "opus")


def outline(path: Path, given: Given) -> Spectra | None:
    """An image with its values unread. None for any other file, and for one that `read` refuses."""
    try:
        with np.errstate(all="ignore"):
            image: Spectra = _reader(path).outline(path, given)
    except (SpectideError, *DAMAGE):
        return None
    agrees = given.kind in (None, image.kind) and given.unit in (None, "um", image.unit)
    return image if image.grid and agrees else None


def read_part(part: CubePart, count: int) -> Float32:
    """(count, points) on the part's axis."""
    path = Path(part.path)
    try:
        with np.errstate(all="ignore"):
            given = Given(part.kind, part.given_unit)
            spectra: Spectra = _reader(path).read_part(path, given, part.start, part.start + count)
            values = spectra.values
    except DAMAGE as error:
        raise damaged(repr(error)) from error
    if spectra.axis.tobytes() != part.axis:
        raise damaged("its axis changed after it was opened")
    return values


def _reader(path: Path) -> Any:
    name = format_of(path, first_bytes(path))
    if name not in SPLIT_FORMATS:
        raise SpectideError("It is neither an ENVI cube nor an OPUS image.")
    return import_module(f".{name}", __package__)
