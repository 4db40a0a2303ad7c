"""Renishaw WiRE files (.wdf): Raman spectra, series and maps."""

import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..arrays import Array
from ..errors import SpectideError
from ..positions import placed
from ..spectra import WAVENUMBER, Spectra
from ..units import MICROMETRE, POINT, Given, interpret
from .refusals import damaged, need_bytes

BLOCK_HEADER = struct.Struct("<4s4xQ")
AXIS_UNITS = {1: WAVENUMBER, 2: "nm", 3: "nm", 4: "eV", 5: MICROMETRE, 16: POINT}
POSITIONS = {3: "x", 4: "y", 5: "z"}
MICRONS = 5


def read(path: Path, given: Given) -> Spectra:
    with path.open("rb") as file:
        blocks = _blocks(file, path.stat().st_size)

        def content(name: bytes) -> bytes:
            file.seek(blocks[name][0])
            return file.read(blocks[name][1])

        points, planned, count = struct.unpack_from("<IQQ", content(b"WDF1"), 44)
        start, size = blocks[b"DATA"]
        if not 0 < count <= planned or not 0 < 4 * count * points <= size:
            raise damaged(f"it declares {count} of {planned} spectra in {size} bytes")
        listed = content(b"XLST")
        origins = content(b"ORGN") if b"ORGN" in blocks else bytes(4)
    (unit,) = struct.unpack_from("<I", listed, 4)
    if len(listed) < 8 + 4 * points:
        raise SpectideError("It holds detector images, not spectra. Export spectra from WiRE.")

    def load() -> Array:
        try:
            return np.fromfile(path, "<f4", count * points, offset=start).reshape(count, points)
        except (OSError, ValueError) as error:
            raise SpectideError(f"{path} changed after it was opened. Read it again.") from error

    stopped = [f"The acquisition stopped after {count} of {planned} spectra."]
    return interpret(
        load,
        np.frombuffer(listed, "<f4", points, 8),
        given,
        kind="intensity",
        unit=AXIS_UNITS.get(unit),
        count=count,
        notes=stopped if count < planned else [],
        **_places(origins, count, planned),
    )


def _blocks(file: BinaryIO, length: int) -> dict[bytes, tuple[int, int]]:
    """Where each block's content starts, and its size."""
    blocks: dict[bytes, tuple[int, int]] = {}
    at = 0
    while at + BLOCK_HEADER.size <= length:
        file.seek(at)
        name, size = BLOCK_HEADER.unpack(file.read(BLOCK_HEADER.size))
        if size < BLOCK_HEADER.size:
            break
        need_bytes(length, at + size)
        blocks.setdefault(name, (at + BLOCK_HEADER.size, size - BLOCK_HEADER.size))
        at += size
    file.seek(92)  # the header counts the origin lists, which give a map its positions
    has_origins = any(file.read(4))
    for name in (b"WDF1", b"DATA", b"XLST", b"ORGN")[: 3 + has_origins]:
        if name not in blocks:
            raise damaged(f"its {name.decode()} block is missing")
    return blocks


def _places(origins: bytes, count: int, planned: int) -> dict[str, Any]:
    (lists,) = struct.unpack_from("<I", origins)
    meta: dict[str, Any] = {}
    in_um = True
    for index in range(lists):
        at = 4 + index * (24 + 8 * planned)
        quantity, unit = struct.unpack_from("<II", origins, at)
        if name := POSITIONS.get(quantity & 0x7FFFFFFF):
            meta[name] = np.frombuffer(origins, "<f8", count, at + 24)
            in_um &= unit == MICRONS
    if "x" in meta and "y" in meta:
        return placed(meta, meta["x"], meta["y"], y_up=False, in_um=in_um)
    return {"meta": meta or None}
