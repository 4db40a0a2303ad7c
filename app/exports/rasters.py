"""Maps as numbers, for image analysis: OME-TIFF and ENVI."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...spectra.arrays import Array
from ...spectra.block import Place
from ...spectra.status import Status
from ...stream.journal.inferred import INFERRED, shaded
from ...stream.maps import STATUS_COLOURS, UNLABELLED, Map, muted
from .targets import ENVI_MARK, Targets

TILE = 256


def key(source: Map) -> list[tuple[str, str]]:
    """The name and colour of each number in a raster."""
    colours = source.legend.colours.items()
    measured = [
        *colours,
        *((f"{name} (uncertain)", muted(colour)) for name, colour in colours),
        *((status.text, STATUS_COLOURS[status]) for status in UNLABELLED),
    ]
    inferred = [(f"{name} ({INFERRED})", shaded(colour)) for name, colour in measured]
    return [("not measured", "#000000"), *measured, *(inferred if source.inferred_count else [])]


def numbers(source: Map, window: Place, step: int = 1) -> Array:
    """Indices into `key`. Uncertain and inferred pixels have their own, to pass for no other."""
    planes = source.planes(["class_index"], window, step)
    status, index, classes = planes["status"], planes["class_index"], len(source.legend.classes)
    firsts = np.zeros(256, np.int32)
    firsts[[Status.OK, Status.UNCERTAIN]] = 1, 1 + classes
    firsts[list(UNLABELLED)] = 1 + 2 * classes + np.arange(len(UNLABELLED))
    values = firsts[status] + index.clip(0)
    if source.inferred_count:
        values[source.inferred(window, step)] += 2 * classes + len(UNLABELLED)
    return np.asarray(values, _dtype(source))


def write_envi(source: Map, path: Path, targets: Targets) -> None:
    """An ENVI Classification file and its header."""
    names, colours = zip(*key(source), strict=True)
    picture, size = source.picture, source.picture.pixel_um
    header = targets.draft(path.with_suffix(".hdr"))
    image = targets.draft(path.with_suffix(".img") if path.suffix.lower() == ".hdr" else path)
    with image.open("wb") as file:
        for strip in source.strips(TILE):
            file.write(numbers(source, strip).tobytes())
    plain = str.maketrans(",{}\r\n", ";()  ")  # a header's lists have no way to quote these
    lookup = (str(value) for colour in colours for value in bytes.fromhex(colour[1:7]))
    lines = [
        "ENVI",
        ENVI_MARK,
        f"samples = {picture.cols}",
        f"lines = {picture.rows}",
        "bands = 1",
        "header offset = 0",
        "file type = ENVI Classification",
        f"data type = {1 if _dtype(source).itemsize == 1 else 12}",
        "interleave = bsq",
        "byte order = 0",
        f"classes = {len(names)}",
        f"class names = {{{', '.join(name.translate(plain) for name in names)}}}",
        f"class lookup = {{{', '.join(lookup)}}}",
        *([f"pixel size = {{{size / 1e6:.9g}, {size / 1e6:.9g}, units=Meters}}"] if size else []),
    ]
    header.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_ome_tiff(source: Map, path: Path, targets: Targets) -> None:
    """A tiled pyramid with a palette. The key is in the image's map annotation."""
    import tifffile  # the other exports start faster without it

    picture, size, dtype = source.picture, source.picture.pixel_um, _dtype(source)
    names, colours = zip(*key(source), strict=True)
    palette = np.zeros((3, 256**dtype.itemsize), np.uint16)
    palette[:, : len(names)] = np.transpose([list(bytes.fromhex(c[1:7])) for c in colours]) * 257
    metadata: dict[str, object] = {
        "axes": "YX",
        "Name": _xml_text(picture.name),
        "Channel": {"Name": "class"},
        "MapAnnotation": {str(number): _xml_text(name) for number, name in enumerate(names)},
    }
    if size:
        metadata |= {"PhysicalSizeX": size, "PhysicalSizeY": size}  # in µm, OME's default
    reductions = max(math.ceil(math.log2(max(picture.rows, picture.cols) / TILE)), 0)
    with tifffile.TiffWriter(targets.draft(path), bigtiff=True, ome=True) as tiff:
        for level in range(reductions + 1):
            step = 2**level
            tiff.write(
                _tiles(source, step),
                shape=(math.ceil(picture.rows / step), math.ceil(picture.cols / step)),
                dtype=dtype,
                tile=(TILE, TILE),
                compression="zlib",
                photometric="palette",
                colormap=palette,
                subifds=None if level else reductions,
                subfiletype=1 if level else 0,
                metadata=None if level else metadata,
            )


def _tiles(source: Map, step: int) -> Iterator[Array]:
    for strip in source.strips(TILE * step):
        values = numbers(source, strip, step)
        for col in range(0, values.shape[1], TILE):
            yield values[:, col : col + TILE]


def _dtype(source: Map) -> np.dtype[np.unsignedinteger]:
    return np.dtype("u1" if len(key(source)) <= 256 else "<u2")


def _xml_text(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
