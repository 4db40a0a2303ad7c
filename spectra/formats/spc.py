"""Galactic (GRAMS) SPC files, new and old, as Galactic's header SPC.H defines them."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import SpectideError
from ..spectra import WAVENUMBER, Kind, Spectra
from ..units import MICROMETRE, POINT, Given, interpret, kind_named, unit_named
from .refusals import NoSpectraError, damaged, need_bytes

SHORT_VALUES, MULTIPLE, OWN_LABELS, OWN_AXES, LISTED_AXIS = 1, 4, 32, 64, 128
BIG_ENDIAN, OLD = 0x4C, 0x4D
FLOATS = -128  # as an exponent
SUBHEADER = 32
RAMAN_SHIFT, INTERFEROGRAM = 13, 1
AXIS_UNITS = {0: None, 1: WAVENUMBER, 2: MICROMETRE, 3: "nm", 6: "Hz", 10: "ppm"}
AXIS_UNITS |= {RAMAN_SHIFT: WAVENUMBER, 16: POINT, 17: POINT, 22: POINT}
KINDS: dict[int, Kind | None] = {
    0: None,  # arbitrary, which many programs write whatever the data are
    2: "absorbance",
    10: "absorbance",  # log(1/R)
    11: None,  # percent, of what is not said
    128: "transmittance",
    129: "reflectance",
}


@dataclass(frozen=True)
class Header:
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    spectra: int
    x_type: int
    y_type: int
    labels: bytes
    size: int
    order: str = "<"
    old: bool = False
    planes: int = 0


def read(path: Path, given: Given) -> Spectra:
    content = path.read_bytes()
    header = _old_header(content) if content[1] == OLD else _header(content)
    if header.y_type == INTERFEROGRAM:
        raise NoSpectraError("It holds an interferogram. Transform it to a spectrum first.")
    if header.x_type not in AXIS_UNITS:
        what = "mass spectra" if header.x_type == 9 else f"data of SPC axis type {header.x_type}"
        raise NoSpectraError(f"It holds {what}. Spectide reads optical and NMR spectra.")
    if header.spectra < 1:
        raise damaged("it holds no spectrum")
    reader = _on_own_axes if header.flags & OWN_AXES else _on_one_axis
    axis, values, subheaders = reader(content, header)
    labels = header.labels.decode("cp1252", "replace") if header.flags & OWN_LABELS else ""
    x_label, y_label, *_ = f"{labels}\0".split("\0")
    raman = header.x_type == RAMAN_SHIFT
    kind = kind_named(y_label) or KINDS.get(header.y_type, "intensity")
    meta = {"z": subheaders["z"].astype(np.float64)} if len(values) > 1 else None
    if meta and not header.flags & (8 | 16):  # evenly spaced: only the first subheader counts
        meta["z"] = meta["z"][0] + np.arange(len(values)) * (subheaders["next"][0] - meta["z"][0])
    planes = header.planes
    is_image = planes > 1 and len(values) % planes == 0
    return interpret(
        values,
        axis,
        given,
        kind="intensity" if raman else kind,
        unit=unit_named(x_label) or AXIS_UNITS[header.x_type],
        percent="%" in y_label or None,
        meta=None if is_image else meta,
        grid=(planes, len(values) // planes) if is_image else None,
    )


def _header(content: bytes) -> Header:
    need_bytes(len(content), 512)
    order = ">" if content[1] == BIG_ENDIAN else "<"
    flags, exponent, points, first, last, spectra, x_type, y_type = struct.unpack_from(
        order + "B2xbIddIBB", content
    )
    (planes,) = struct.unpack_from(order + "I", content, 316)
    spectra = spectra if flags & MULTIPLE else 1
    labels = content[218:248]
    return Header(
        flags, exponent, points, first, last, spectra, x_type, y_type, labels, 512, order,
        planes=planes,
    )  # fmt: skip


def _old_header(content: bytes) -> Header:
    """It does not count its spectra, and its last 32 bytes are the first subheader."""
    need_bytes(len(content), 256)
    flags, exponent, points, first, last, x_type, y_type = struct.unpack_from("<BxhfffBB", content)
    record = SUBHEADER + int(points) * (2 if flags & SHORT_VALUES else 4)
    spectra = -((224 - len(content)) // record) if flags & MULTIPLE else 1
    flags &= ~(OWN_AXES | LISTED_AXIS)
    labels = content[194:224]
    return Header(
        flags, exponent, int(points), first, last, spectra, x_type, y_type, labels, 224, old=True
    )


def _subheader(order: str) -> np.dtype[np.void]:
    fields = {"exponent": ("i1", 1), "z": ("f4", 4), "next": ("f4", 8), "points": ("u4", 16)}
    return np.dtype(
        {
            "names": list(fields),
            "formats": [order + code for code, _ in fields.values()],
            "offsets": [offset for _, offset in fields.values()],
            "itemsize": SUBHEADER,
        }
    )


def _width(header: Header) -> int:
    return 2 if header.flags & SHORT_VALUES and header.exponent != FLOATS else 4


def _on_one_axis(content: bytes, header: Header) -> tuple[Array, Array, Array]:
    points, width = header.points, _width(header)
    start = header.size + (4 * points if header.flags & LISTED_AXIS else 0)
    need_bytes(len(content), start + header.spectra * (SUBHEADER + width * points))
    if header.flags & LISTED_AXIS:
        axis: Array = np.frombuffer(content, header.order + "f4", points, header.size)
    else:
        axis = np.linspace(header.first, header.last, points)
    record = [("head", _subheader(header.order)), ("y", f"{header.order}i{width}", (points,))]
    records = np.frombuffer(content, np.dtype(record), header.spectra, start)
    return axis, _scaled(records["y"], records["head"], header), records["head"]


def _on_own_axes(content: bytes, header: Header) -> tuple[Array, Array, Array]:
    """Each spectrum lists its axis, and `points` is where their directory is, if they have one."""
    order, width, at = header.order, _width(header), header.size
    need_bytes(len(content), at + header.spectra * SUBHEADER)
    heads, axes, rows = [], [], []
    for index in range(header.spectra):
        if header.points:
            (at,) = struct.unpack_from(order + "I", content, header.points + 12 * index)
        heads.append(np.frombuffer(content, _subheader(order), 1, at))
        points = int(heads[-1]["points"][0])
        need_bytes(len(content), max(at + SUBHEADER, index * (4 + width) * points))
        axes.append(np.frombuffer(content, order + "f4", points, at + SUBHEADER))
        rows.append(np.frombuffer(content, f"{order}i{width}", points, at + SUBHEADER + 4 * points))
        at += SUBHEADER + (4 + width) * points
        if not np.array_equal(axes[-1], axes[0]):
            raise SpectideError("Its spectra have different axes. Save each in a file of its own.")
    subheaders = np.concatenate(heads)
    return axes[0], _scaled(np.array(rows), subheaders, header), subheaders


def _scaled(stored: Array, subheaders: Array, header: Header) -> Array:
    """Values are floats, or integers that are fractions of a power of two."""
    as_floats = stored.dtype.str.replace("i", "f")
    if header.exponent == FLOATS:
        return stored.view(as_floats)
    if header.old and stored.itemsize == 4:
        stored = (stored << 16) | ((stored >> 16) & 0xFFFF)  # the more significant word is first
    exponents = np.full((len(stored), 1), header.exponent)
    if header.flags & MULTIPLE:
        exponents[:, 0] = subheaders["exponent"]
    values = stored * 2.0 ** (exponents - 8 * stored.itemsize)
    return np.where(exponents == FLOATS, stored.view(as_floats), values)
