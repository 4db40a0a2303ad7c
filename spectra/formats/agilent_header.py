"""The header (.dmt or .bsp) that Resolutions Pro writes beside an image.

It is an OLE compound file with one `Spectra/<id>` stream. Agilent publishes no layout: this one
is that of real files from version 5, and agrees with the agilent-format package.
"""

import io
import math
import re
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import olefile

from ..arrays import Float64
from ..errors import SpectideError
from ..spectra import Kind

AXIS = struct.Struct("<d4xi4xi")  # spacing, index of the first point, number of points
AXIS_IN_STREAM = 40
AXIS_IN_FILE = 2216
MOST_POINTS = 1 << 20
KINDS: dict[str, Kind] = {
    "absorbance": "absorbance",
    "transmittance": "transmittance",
    "reflectance": "reflectance",
    "response": "intensity",
}


@dataclass(frozen=True)
class Header:
    spacing: float
    first_index: int
    points: int
    kind: Kind = "absorbance"
    percent: bool | None = None
    pixel_um: float | None = None
    tiles_across: int = 0  # as planned; 0 where the header does not say
    tiles_down: int = 0
    acquisition_id: str | None = None

    @property
    def axis(self) -> Float64:
        return self.spacing * (self.first_index + np.arange(self.points, dtype=np.float64))


def read_header(path: Path) -> Header:
    content = path.read_bytes()
    try:
        if content.startswith(olefile.MAGIC):
            return _from_compound_file(content)
        return Header(*_axis_numbers(content, AXIS_IN_FILE))
    except (OSError, ValueError, IndexError, OverflowError, struct.error) as error:
        raise SpectideError(
            f"{path} is not a whole Agilent header ({error}). Copy it again from the instrument."
        ) from error


def _from_compound_file(content: bytes) -> Header:
    with olefile.OleFileIO(io.BytesIO(content), raise_defects=olefile.DEFECT_INCORRECT) as file:
        names = [entry[-1] for entry in file.listdir() if entry[0] == "Spectra"]
        ids = [name for name in names if name != "IndexTable"]
        if not ids:
            raise ValueError("it holds no spectrum")
        stream = file.openstream(["Spectra", ids[0]]).read()
    quantity = _quantity(stream)
    kind = KINDS.get(quantity.strip("% ").lower())
    if kind is None:
        raise SpectideError(
            f"The Agilent header describes values in {quantity!r}, which Spectide cannot use. "
            "Save the image as absorbance."
        )
    pitch = _number(stream, b"FPA Pixel Size")
    return Header(
        *_axis_numbers(stream, AXIS_IN_STREAM),
        kind=kind,
        percent=True if "%" in quantity else None,
        pixel_um=pitch * (_setting(stream, b"PixelAggregationSize") or 1) if pitch else None,
        tiles_across=_tiles(stream, b"X"),
        tiles_down=_tiles(stream, b"Y"),
        acquisition_id=ids[0],
    )


def _axis_numbers(content: bytes, offset: int) -> tuple[float, int, int]:
    if len(content) < offset + AXIS.size:
        raise ValueError("it ends before the axis")
    spacing, first_index, points = AXIS.unpack_from(content, offset)
    if not (1e-6 < spacing < 1e6 and first_index >= 0 and 0 < points <= MOST_POINTS):
        raise ValueError("it describes no wavenumber axis")
    return spacing, first_index, points


def _quantity(stream: bytes) -> str:
    """The label of the y axis, which follows that of the x axis."""
    label = re.search(rb"Wavenumber\x04\0\0\0(.)\0\0\0\1\0\0\0", stream, re.DOTALL)
    if label is None:
        raise ValueError("it names no wavenumber axis")
    return stream[label.end() : label.end() + label[1][0]].decode("latin-1")


def _tiles(stream: bytes, direction: bytes) -> int:
    """Real mosaics of two tiles say 1 × 1 in `Mosaic Tiles`. The extent, if given, is right."""
    return max(_setting(stream, name + direction) for name in (b"MosaicExtent", b"Mosaic Tiles "))


def _setting(stream: bytes, name: bytes) -> int:
    """A whole number that the method keeps as text, or 0."""
    found = re.search(name + rb".{,32}?\x04\0\0\0(.)\0\0\0\1\0\0\0(\d+)", stream, re.DOTALL)
    return int(found[2][: found[1][0]] or 0) if found else 0


def _number(stream: bytes, name: bytes) -> float | None:
    found = re.search(name + rb".{32,48}?1\.00.{12}(.{8})", stream, re.DOTALL)
    value: float = struct.unpack("<d", found[1])[0] if found else math.nan
    return value if 0 < value < math.inf else None
