"""Thermo OMNIC spectra (.spa), groups (.spg) and maps (.map).

The keys and codes are those that SpectroChemPy documents.
"""

import struct
from collections import defaultdict
from pathlib import Path

import numpy as np

from ..errors import SpectideError
from ..positions import placed
from ..spectra import WAVENUMBER, Kind, Spectra
from ..units import MICROMETRE, Given, interpret
from .refusals import NoSpectraError, damaged, library, need_bytes

TITLE_AT, COUNT_AT, DIRECTORY_AT = 30, 294, 304
HEADER, DATA, TITLE, MAP_PIXEL = 2, 3, 107, 148
RAMAN_SHIFT, DATA_POINTS = 32, 2
AXIS_UNITS = {1: WAVENUMBER, 3: "nm", 4: MICROMETRE, RAMAN_SHIFT: WAVENUMBER}
KINDS: dict[int, tuple[Kind, bool | None]] = {
    17: ("absorbance", None),
    12: ("absorbance", None),  # log(1/R)
    16: ("transmittance", True),
    11: ("reflectance", True),
    21: ("reflectance", None),
}
_HEADER = struct.Struct("<4xIB3xB3xff")  # points, axis unit, kind, first and last x


def read(path: Path, given: Given) -> Spectra:
    with path.open("rb") as file:
        extended = file.read(13) == b"Spectral Exte"
    if extended:
        return _read_map(path, given)
    content = path.read_bytes()
    blocks = _blocks(content)
    if blocks[MAP_PIXEL]:
        return _read_map(path, given)
    headers = {_HEADER.unpack_from(block) for block in blocks[HEADER]}
    if not headers or len(blocks[HEADER]) != len(blocks[DATA]):
        raise damaged(f"it has {len(blocks[HEADER])} headers for {len(blocks[DATA])} spectra")
    if len(headers) > 1:
        raise SpectideError("Its spectra differ in axis or kind. Save each as a .spa file.")
    points, unit, code, first, last = headers.pop()
    if any(len(block) != 4 * points for block in blocks[DATA]):
        raise damaged(f"a spectrum does not have the {points} points that it declares")
    kind, percent = _kind(unit, code)
    titles = blocks[TITLE] if len(blocks[DATA]) > 1 else [memoryview(content)[TITLE_AT:]]
    names = [bytes(title[:256]).split(b"\0")[0].decode("cp1252", "replace") for title in titles]
    return interpret(
        [np.frombuffer(block, "<f4") for block in blocks[DATA]],
        np.linspace(first, last, points),
        given,
        kind=kind,
        unit=AXIS_UNITS.get(unit),
        percent=percent,
        meta={"sample": names} if len(names) == len(blocks[DATA]) else None,
    )


def _blocks(content: bytes) -> dict[int, list[memoryview]]:
    need_bytes(len(content), DIRECTORY_AT)
    (count,) = struct.unpack_from("<H", content, COUNT_AT)
    need_bytes(len(content), DIRECTORY_AT + 16 * count)
    blocks = defaultdict(list)
    for key, start, size in struct.iter_unpack(
        "<BxII6x", content[DIRECTORY_AT : DIRECTORY_AT + 16 * count]
    ):
        if key in (HEADER, DATA, TITLE, MAP_PIXEL):
            need_bytes(len(content), start + size)
            blocks[key].append(memoryview(content)[start : start + size])
    if sum(map(len, blocks[DATA])) > len(content):
        raise damaged("its blocks overlap")
    return blocks


def _kind(unit: int, code: int) -> tuple[Kind, bool | None]:
    if unit == DATA_POINTS:
        raise NoSpectraError("It holds an interferogram. Reprocess it to a spectrum in OMNIC.")
    return ("intensity", None) if unit == RAMAN_SHIFT else KINDS.get(code, ("intensity", None))


def _read_map(path: Path, given: Given) -> Spectra:
    if path.suffix.lower() == ".srs":
        raise SpectideError("OMNIC series are not supported. Split the series into .spa files.")
    image = library("ftir_map", "omnic-map").read_omnic(path)
    _, unit, code, _, _ = _HEADER.unpack_from(image.collection.raw["spectral_header"])
    # The spectra of a large map state their own kind, which may differ from the file's.
    code = {"absorbance": 17, "transmittance": 16, "single_beam": 15}.get(image.data_kind, code)
    kind, percent = _kind(unit, code)
    return interpret(
        image.spectra,
        image.axis,
        given,
        kind=kind,
        unit=AXIS_UNITS.get(unit),
        percent=percent,
        **placed({"x": image.x, "y": image.y}, image.x, image.y, y_up=True),
    )
