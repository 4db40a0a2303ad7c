"""Writes mosaics in the byte layout of an Agilent Cary 620.

The records follow the real files in stuart-cls/python-agilent-file-formats.
"""

import secrets
import struct
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...spectra.arrays import Array, Float64
from ...spectra.errors import SpectideError

TILE_HEADER_BYTES = 1020
MOST_POINTS = 7000  # what fits in a header with one allocation table
SECTOR, MINI_SECTOR, SMALLEST_FULL_STREAM = 512, 64, 4096
FREE, END_OF_CHAIN, TABLE_SECTOR = -1, -2, -3
STORAGE, STREAM, ROOT = 1, 2, 5


@dataclass(frozen=True)
class Mosaic:
    """A mosaic's files. Tile (0, 0) is at the top left of the picture."""

    folder: Path
    name: str
    axis: Float64  # consecutive whole multiples of its spacing, as the header can say no other
    tiles_x: int
    tiles_y: int
    side: int
    pixel_um: float = 5.5

    @property
    def header_path(self) -> Path:
        return self.folder / f"{self.name.lower()}.dmt"

    @property
    def tile_bytes(self) -> int:
        return TILE_HEADER_BYTES + 4 * len(self.axis) * self.side**2

    def tile_path(self, x: int, y: int) -> Path:
        return self.folder / f"{self.name}_{x:04d}_{y:04d}.dmd"

    def write_header(self) -> Path:
        """Each call starts a new acquisition, with an id of its own."""
        unique_id = f"{secrets.randbits(32):08X}-{int(time.time()):08X}"
        header = _compound_file(unique_id, self._record(unique_id))
        self.folder.mkdir(parents=True, exist_ok=True)
        self.header_path.write_bytes(header)
        return self.header_path

    def write_tile(self, x: int, y: int, cube: Array) -> Path:
        """`cube` is (points, side, side), with row 0 at the top."""
        if cube.shape != (len(self.axis), self.side, self.side):
            raise SpectideError(
                f"A tile has shape {cube.shape}; give {(len(self.axis), self.side, self.side)}."
            )
        header = bytearray(TILE_HEADER_BYTES)
        struct.pack_into("<3s6xH13x2H", header, 0, b"\0rG", *cube.shape)
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.tile_path(x, y).open("wb", buffering=1 << 20) as file:
            file.write(header)
            for plane in cube:
                file.write(np.ascontiguousarray(plane[::-1], "<f4").data)
        return self.tile_path(x, y)

    def _record(self, unique_id: str) -> bytes:
        points = len(self.axis)
        spacing = float(self.axis[-1] - self.axis[0]) / (points - 1)
        start = round(float(self.axis[0]) / spacing)
        stored = spacing * (start + np.arange(points))
        if points > MOST_POINTS or spacing <= 0 or np.abs(stored - self.axis).max() > spacing / 100:
            raise SpectideError(
                f"An Agilent axis is at most {MOST_POINTS} ascending, consecutive multiples of its "
                "spacing. Resample the spectra onto such an axis."
            )
        # agilent-format finds this section only if it has 10 to 15 settings, or over 25.
        settings = {
            "Time Stamp": time.strftime("%A, %B %d, %Y %H:%M:%S"),
            "User Stamp": "Spectide simulator",
            "Resolution": str(round(2 * spacing)),
            "Mosaic Tiles X": str(self.tiles_x),
            "Mosaic Tiles Y": str(self.tiles_y),
            "PixelAggregationSize": "1",
            "MosaicScan": "Yes",
            "MosaicExtentX": str(self.tiles_x),
            "MosaicExtentY": str(self.tiles_y),
            "GroupID": unique_id,
        }
        properties = [
            _text("Rapid Stingray")
            + _ints(4, 0, 4, len(settings))
            + b"".join(_setting(name, value) for name, value in settings.items()),
            _property("Visible Pixel Size", 0, _ints(1, 8) + struct.pack("<d", self.pixel_um)),
            _property("FPA Pixel Size", 0, _ints(1, 8) + struct.pack("<d", self.pixel_um)),
            _property("Unique ID", 16, _ints(2) + _sized(unique_id)),
        ]
        return b"".join(
            [
                _ints(3) + _section("Data", 4),
                struct.pack("<id5i", 8, spacing, 4, start, 4, points, 8 * points),
                bytes(8 * points),  # the one spectrum that the vendor's program shows
                _section("Parms", 9) + _ints(4, 20300, 4, 20312),
                _sized("Wavenumber") + _sized("Absorbance") + _ints(4, 20402, 4, 20502, 4, 20602),
                _text("Properties") + _ints(0, len(properties)),
                *properties,
            ]
        )


def write_mosaic(
    folder: Path, picture: Array, axis: Float64, side: int, name: str = "slide"
) -> Mosaic:
    """Writes a whole `picture` of (rows, cols, points), with row 0 at the top."""
    rows, cols, _ = picture.shape
    if rows % side or cols % side:
        raise SpectideError(f"{rows} × {cols} pixels do not divide into tiles of side {side}.")
    mosaic = Mosaic(folder, name, axis, cols // side, rows // side, side)
    mosaic.write_header()
    for y, x in np.ndindex(mosaic.tiles_y, mosaic.tiles_x):
        tile = picture[y * side : (y + 1) * side, x * side : (x + 1) * side]
        mosaic.write_tile(x, y, tile.transpose(2, 0, 1))
    return mosaic


def _ints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}i", *values)


def _text(text: str) -> bytes:
    return _ints(len(text.encode())) + text.encode()


def _sized(text: str) -> bytes:
    return _ints(4, len(text.encode())) + _text(text)


def _setting(name: str, value: str) -> bytes:
    return _sized(name) + _ints(4, 1, 4, 2, 4, 4) + _sized(value)


def _section(name: str, fields: int) -> bytes:
    return _text(name) + _ints(0, 1) + _text("1.00") + _ints(1, fields)


def _property(name: str, kind: int, value: bytes) -> bytes:
    head = _text(name) + _ints(0, 2) + _text("PropType") + _ints(1, 1, 4, kind)
    return head + _text("1.00") + _ints(1) + value


def _compound_file(unique_id: str, record: bytes) -> bytes:
    """An OLE file ([MS-CFB]) whose sectors lie where Resolutions Pro puts them.

    Most readers take the axis from byte 2216. That is unused space among the small streams, where
    real files keep a stale copy of the start of the record.
    """
    record = record.ljust(SMALLEST_FULL_STREAM, b"\0")
    first, count = 5, -(-len(record) // SECTOR)
    index = _ints(1) + _text(unique_id)
    small = [_ints(6), index, record[:MINI_SECTOR]]
    header = struct.pack(
        "<8s16x5H6x10i", bytes.fromhex("d0cf11e0a1b11ae1"), 0x3E, 3, 0xFFFE, 9, 6,
        0, 1, 1, 0, SMALLEST_FULL_STREAM, 2, 1, END_OF_CHAIN, 0, 0,
    )  # fmt: skip
    chains = [TABLE_SECTOR, 4, END_OF_CHAIN, END_OF_CHAIN, END_OF_CHAIN]
    chains += [*range(first + 1, first + count), END_OF_CHAIN]
    directory = [
        _entry("Root Entry", ROOT, 3, SECTOR, child=1),
        _entry("Version", STREAM, 0, 4, left=2),
        _entry("Spectra", STORAGE, 0, 0, child=3),
        _entry("IndexTable", STREAM, 1, len(index), right=4),
        _entry(unique_id, STREAM, first, len(record)),
        *[_entry("", 0, 0, 0)] * 3,
    ]
    return b"".join(
        [
            header.ljust(SECTOR, b"\xff"),
            _ints(*chains).ljust(SECTOR, b"\xff"),
            *directory[:4],
            _ints(END_OF_CHAIN, END_OF_CHAIN).ljust(SECTOR, b"\xff"),
            b"".join(part.ljust(MINI_SECTOR, b"\0") for part in small).ljust(SECTOR, b"\0"),
            *directory[4:],
            record.ljust(count * SECTOR, b"\0"),
        ]
    )


def _entry(
    name: str, kind: int, start: int, size: int, *, left: int = FREE, right: int = FREE,
    child: int = FREE,
) -> bytes:  # fmt: skip
    encoded = f"{name}\0".encode("utf-16-le") if name else b""
    return struct.pack(
        "<64sH2B3i36xiQ", encoded, len(encoded), kind, 1, left, right, child, start, size
    )
