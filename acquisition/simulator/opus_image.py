"""Writes an image as an OPUS 3D file, in the layout that brukeropus reads.

No real file was at hand. This one grows row by row, and is an aborted series until it is whole.
"""

import struct
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError
from ...spectra.files import put_in_place
from .opus_file import ABSORBANCE, ABSORBANCE_STATUS, HEADER_BYTES, axis_status, container, records

SERIES = 2 << 19
SERIES_HEADER = struct.Struct("<6i2i")  # its last two numbers are the first and last run stored
LENGTH_AT = HEADER_BYTES + 2 * 12 + 4  # of the series, the directory's third entry
LARGEST = 2**31  # bytes; how OPUS lays out a larger file is not public
RECORD = np.dtype(  # 152 bytes after each spectrum, of which these fields are filled in
    {
        "names": ["npt", "fxv", "lxv", "mny", "mxy", "csf", "srt", "ert"],
        "formats": ["<i4", *["<f8"] * 7],
        "offsets": [12, 72, 80, 88, 96, 104, 136, 144],
        "itemsize": 152,
    }
)


@dataclass(frozen=True)
class OpusImage:
    path: Path
    axis: Float64
    rows: int
    cols: int
    pixel_um: float = 5.5

    def __post_init__(self) -> None:
        if self.size >= LARGEST:
            raise SpectideError(
                f"An OPUS image of {self.size / 1e9:.1f} GB is too large to simulate. "
                "Take fewer tiles or points, to stay under 2 GB."
            )

    @property
    def size(self) -> int:
        return len(self._head()) + self.rows * self.cols * self._pixel.itemsize

    def rows_written(self) -> int:
        stored = self.path.stat().st_size - len(self._head()) if self.path.exists() else 0
        return max(stored, 0) // (self.cols * self._pixel.itemsize)

    def write_rows(self, first: int, strip: Array) -> None:
        """`strip` is (rows, cols, points). It replaces whatever follows the rows before `first`."""
        pixels, head = self._pixels(strip), self._head()
        content = pixels.view(np.uint8).data
        start = len(head) + first * self.cols * pixels.itemsize
        length = SERIES_HEADER.size + start - len(head) + len(content)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path if first else self.path.with_name(f".{self.path.name}.tmp")
        with draft.open("r+b" if first else "wb") as file:
            if not first:
                file.write(head)
            file.truncate(start)
            file.seek(start)
            file.write(content[:-4])
            file.seek(LENGTH_AT)
            file.write(struct.pack("<i", length // 4))
            file.seek(0, 2)
            file.write(content[-4:])  # last, so that the file's size tells of whole rows alone
        if not first:
            put_in_place(draft, self.path)

    @property
    def _pixel(self) -> np.dtype[np.void]:
        return np.dtype([("values", "<f4", len(self.axis)), ("record", RECORD)])

    def _pixels(self, strip: Array) -> Array:
        pixels = np.zeros(len(strip) * self.cols, self._pixel)
        values, record = pixels["values"], pixels["record"]
        values[:] = strip.reshape(len(pixels), -1)[:, ::-1]
        record["npt"], record["csf"] = len(self.axis), 1
        record["fxv"], record["lxv"] = self.axis[-1], self.axis[0]
        record["mny"], record["mxy"] = values.min(axis=1), values.max(axis=1)
        record["srt"] = record["ert"] = time.time()
        return pixels

    def _head(self) -> bytes:
        step, count = float(self.pixel_um), self.rows * self.cols
        grid = {"NPX": self.cols, "NPY": self.rows, "AOX": 0.0, "AOY": 0.0}
        status = records({**axis_status(self.axis), **grid, "DDX": step, "DDY": step})
        sizes = SERIES_HEADER.size, 4 * len(self.axis), RECORD.itemsize
        series = SERIES_HEADER.pack(0, count, *sizes, 1, 0, count - 1)
        return container({ABSORBANCE_STATUS | SERIES: status, ABSORBANCE | SERIES: series})
