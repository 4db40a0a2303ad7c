"""ENVI cubes: a text header beside raw numbers, in any interleave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader, FileIO
from pathlib import Path

import numpy as np

from ..arrays import Array, Float32
from ..errors import SpectideError
from ..spectra import Spectra
from ..units import Given, interpret, kind_named, unit_named
from .detection import IGNORED_SUFFIXES, SPECTRUM_SUFFIXES, envi_header
from .refusals import NoSpectraError, damaged

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
SAMPLED_PIXELS = 32
_FIELD = re.compile(r"^([^=;\n]+)=[ \t]*(?:\s*\{([^}]*)\}|(.*))", re.MULTILINE)


@dataclass(frozen=True)
class Cube:
    path: Path
    offset: int
    dtype: np.dtype[np.generic]
    shape: tuple[int, int, int]  # rows, columns, bands
    interleave: str
    fields: dict[str, str]

    def check_size(self) -> None:
        rows, cols, bands = self.shape
        size = self.path.stat().st_size
        expected = self.offset + rows * cols * bands * self.dtype.itemsize
        # A few bytes may trail, but a whole line or band more means that the header is another's.
        spare = min(cols * bands, rows * cols) * self.dtype.itemsize
        if not expected <= size < expected + spare:
            raise damaged(f"{self.path.name} has {size} bytes, and its header describes {expected}")

    def load(self, start: int, stop: int) -> Float32:
        """The spectra of a span of pixels, which is of whole rows or within one."""
        try:
            self.check_size()
            with BufferedReader(FileIO(self.path), 64) as file:  # reading ahead would be wasted
                return self._calibrated(self._span(file, start, stop))
        except (OSError, SpectideError) as error:
            raise SpectideError(f"{self.path} changed after it was opened. {error}") from error

    def sample(self) -> Float32:
        """Across the middle. Scattered pixels would each take a read for every band."""
        rows, cols, _ = self.shape
        height = min(rows, -(-SAMPLED_PIXELS // cols))
        first = (rows - height) // 2
        return self.load(first * cols, (first + height) * cols)

    def _span(self, file: BufferedIOBase, start: int, stop: int) -> Array:
        rows, cols, bands = self.shape
        count, (row, col) = stop - start, divmod(start, cols)
        if self.interleave == "bip":
            return self._runs(file, [start * bands], count * bands).reshape(count, bands)
        if self.interleave == "bsq" and count == rows * cols:
            return self._runs(file, [0], bands * count).reshape(bands, count).T
        if self.interleave == "bsq":
            return self._runs(file, range(start, rows * cols * bands, rows * cols), count).T
        height = -(-count // cols)
        lines = self._runs(file, [row * cols * bands], height * cols * bands)
        pixels = lines.reshape(height, bands, cols).transpose(0, 2, 1)[:, col : col + count]
        return pixels.reshape(count, bands)

    def _runs(self, file: BufferedIOBase, starts: Sequence[int], length: int) -> Array:
        """Never through a memory map: a file that is cut short under one kills the process."""
        runs = np.empty((len(starts), length * self.dtype.itemsize), np.uint8)
        for start, run in zip(starts, runs, strict=True):
            file.seek(self.offset + start * self.dtype.itemsize)
            if file.readinto(run.data) != len(run):
                raise OSError("It was cut short.")
        return runs.view(self.dtype)

    def _calibrated(self, stored: Array) -> Float32:
        with np.errstate(all="ignore"):
            values = stored.astype(np.float32, copy=False)
            if "data ignore value" in self.fields:
                values[(values == np.float32(self.fields["data ignore value"])).all(1)] = np.nan
            if "data gain values" in self.fields:
                values *= _numbers(self.fields["data gain values"])
            if "data offset values" in self.fields:
                values += _numbers(self.fields["data offset values"])
            if "reflectance scale factor" in self.fields:
                values /= float(self.fields["reflectance scale factor"])
        return values


def read(path: Path, given: Given) -> Spectra:
    return _read(path, given, None)


outline = read  # which is lazy, and has no metadata


def read_part(path: Path, given: Given, start: int, stop: int) -> Spectra:
    return _read(path, given, (start, stop))


def _read(path: Path, given: Given, span: tuple[int, int] | None) -> Spectra:
    header = envi_header(path) if path.suffix.lower() != ".hdr" else path
    assert header is not None  # it is how the format was recognised
    fields = {
        " ".join(name.lower().split()): (listed or plain).strip()
        for name, listed, plain in _FIELD.findall(header.read_text("utf-8", "replace"))
    }
    cube = _cube(_data_beside(header) if path == header else path, fields)
    rows, cols, bands = cube.shape
    if "wavelength" not in fields:
        raise NoSpectraError(f"{header.name} gives no axis. Add `wavelength = {{...}}` to it.")
    axis = _numbers(fields["wavelength"])
    if len(axis) != bands:
        raise damaged(f"{header.name} lists {len(axis)} wavelengths for {bands} bands")
    x_title, _, y_title = fields.get("z plot titles", "").partition(",")
    scaled = "reflectance scale factor" in fields
    assumed = "byte order" not in fields and cube.dtype.itemsize > 1
    start, stop = span or (0, rows * cols)
    return interpret(
        lambda: cube.load(start, stop),
        axis,
        given,
        kind=kind_named(y_title) or kind_named(x_title) or ("reflectance" if scaled else None),
        unit=unit_named(fields.get("wavelength units", "")) or unit_named(x_title),
        percent="%" in y_title or None,
        sample=None if given.kind else cube.sample(),
        count=stop - start,
        grid=None if span else (rows, cols),
        pixel_um=_pixel_um(fields.get("pixel size", "")),
        notes=["The header states no byte order; read as little-endian."] if assumed else [],
    )


def _cube(data: Path, fields: dict[str, str]) -> Cube:
    lacking = [
        n for n in ("lines", "samples", "bands", "data type", "interleave") if n not in fields
    ]
    if lacking:
        raise damaged(f"its ENVI header lacks `{lacking[0]}`")
    rows, cols, bands = (int(fields[name]) for name in ("lines", "samples", "bands"))
    if "library" in fields.get("file type", "").lower():
        cols, bands = 1, cols  # a spectral library has a spectrum on each line
    code, interleave = int(fields["data type"]), fields["interleave"].lower()
    if code not in DATA_TYPES or interleave not in ("bip", "bil", "bsq"):
        raise SpectideError(
            f"ENVI data type {code} in interleave {interleave!r} is not supported. "
            "Export real numbers as BSQ, BIL or BIP."
        )
    if min(rows, cols, bands) < 1:
        raise damaged(f"its ENVI header describes {rows} × {cols} × {bands} values")
    dtype = np.dtype("<>"[int(fields.get("byte order", 0))] + DATA_TYPES[code])
    offset = int(fields.get("header offset", 0))
    cube = Cube(data, offset, dtype, (rows, cols, bands), interleave, fields)
    cube.check_size()
    return cube


def _data_beside(header: Path) -> Path:
    others = IGNORED_SUFFIXES | SPECTRUM_SUFFIXES | {".hdr", ".txt", ".sta", ".enp"}
    found = [
        path
        for path in header.parent.iterdir()
        if header.stem in (path.name, path.stem) and path.suffix.lower() not in others
        if path.is_file()
    ]
    if len(found) != 1:
        raise SpectideError(
            f"This ENVI header has {len(found)} data files named {header.stem!r} beside it. "
            "Keep the two together, and give the data file."
        )
    return found[0]


def _numbers(listed: str) -> Array:
    return np.array(listed.replace(",", " ").split(), np.float64)


def _pixel_um(pixel_size: str) -> float | None:
    """In metres, unless the field names another unit."""
    sizes, _, unit = pixel_size.lower().partition("units")
    across_and_down = _numbers(sizes)
    if len(set(across_and_down)) != 1:
        return None
    factor = {"": 1e6, "meters": 1e6, "millimeters": 1e3, "micrometers": 1}.get(unit.strip("= "))
    return None if factor is None else round(float(across_and_down[0]) * factor, 6)
