"""PerkinElmer spectra (.sp) and Spotlight images (.fsm): a chain of numbered blocks."""

import struct
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import SpectideError
from ..spectra import Kind, Spectra
from ..units import Given, interpret, kind_named, unit_named
from .refusals import damaged, need_bytes

FIRST_BLOCK = 44
DATA_SET, IMAGE_HEADER, PIXEL = 120, 5100, 5105
RANGE, POINTS, X_LABEL, Y_LABEL, NAME, VALUES = 35698, 35701, 35703, 35704, 35713, 35708
KINDS: dict[str, Kind] = {"A": "absorbance", "T": "transmittance", "R": "reflectance"}

Blocks = dict[int, list[memoryview]]


def read(path: Path, given: Given) -> Spectra:
    blocks = _blocks(memoryview(path.read_bytes())[FIRST_BLOCK:])
    if blocks[IMAGE_HEADER]:
        return _image(blocks, given)
    if not blocks[DATA_SET]:
        raise SpectideError("It holds neither a spectrum nor an image. Export it as .sp or .fsm.")
    # Each member starts with two bytes that give its type.
    members = {key: found[0][2:] for key, found in _blocks(blocks[DATA_SET][0]).items()}
    first, last = struct.unpack("<dd", members[RANGE])
    (points,) = struct.unpack("<I", members[POINTS])
    values = np.frombuffer(members[VALUES], "<f8", offset=4)
    if len(values) != points:
        raise damaged(f"it has {len(values)} of {points} points")
    labels = [_texts(members[key], 1)[0][0] for key in (X_LABEL, Y_LABEL)]
    meta = {"sample": _texts(members[NAME], 1)[0]} if NAME in members else None
    return _spectra(values, np.linspace(first, last, points), labels, given, meta=meta)


def _blocks(content: memoryview) -> Blocks:
    blocks: Blocks = defaultdict(list)
    at = 0
    while at + 6 <= len(content):
        key, size = struct.unpack_from("<HI", content, at)
        if key == 0:
            break
        need_bytes(FIRST_BLOCK + len(content), FIRST_BLOCK + at + 6 + size)
        blocks[key].append(content[at + 6 : at + 6 + size])
        at += 6 + size
    return blocks


def _texts(content: memoryview, count: int) -> tuple[list[str], memoryview]:
    """Texts that each follow their length, and what comes after them."""
    texts = []
    for _ in range(count):
        (length,) = struct.unpack_from("<H", content)
        texts.append(bytes(content[2 : 2 + length]).decode("cp1252", "replace"))
        content = content[2 + length :]
    return texts, content


def _image(blocks: Blocks, given: Given) -> Spectra:
    _, header = _texts(blocks[IMAGE_HEADER][0], 1)
    x_step, y_step, _, first, last, _, _, x, y, _, cols, rows, points = struct.unpack_from(
        "<10d3I", header
    )
    labels, _ = _texts(header[92:], 4)
    pixels = blocks[PIXEL]
    if not pixels or len(pixels) != rows * cols or any(len(p) != 4 * points for p in pixels):
        raise damaged(f"it has {len(pixels)} spectra for {rows} × {cols} pixels of {points} points")
    up, col = np.divmod(np.arange(len(pixels)), cols)
    return _spectra(
        np.frombuffer(bytearray().join(pixels), "<f4").reshape(-1, points),
        np.linspace(first, last, points),
        labels[2:],
        given,
        meta={
            "row": rows - 1 - up if y_step > 0 else up,
            "col": col if x_step > 0 else cols - 1 - col,
            "x": x + col * x_step,
            "y": y + up * y_step,
        },
        grid=(rows, cols),
        pixel_um=abs(x_step) if np.isclose(abs(x_step), abs(y_step), rtol=0.01) else None,
    )


def _spectra(
    values: Array, axis: Array, labels: list[str], given: Given, **details: Any
) -> Spectra:
    x_label, y_label = labels
    kind = KINDS.get(y_label) or kind_named(y_label) or "intensity"
    percent = "%" in y_label or None
    return interpret(
        values, axis, given, kind=kind, unit=unit_named(x_label), percent=percent, **details
    )
