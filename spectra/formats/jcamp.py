"""JCAMP-DX: infrared, Raman and one-dimensional NMR spectra, alone or in linked blocks."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..arrays import Float64
from ..errors import SpectideError
from ..joining import join
from ..sheets import to_number
from ..spectra import Spectra
from ..units import Given, interpret, kind_named, unit_named
from .asdf import free_numbers, ordinates
from .refusals import NoSpectraError, damaged

MOST_POINTS = 2**23  # in a file: a few bytes of repeats can declare any number
_LABEL = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_NOT_SPECTRA = re.compile(r"FID|MASS|INTERFEROGRAM|CHROMATOGRAM|PEAK|ND ?NMR|2D")

Block = dict[str, str]


def records(path: Path) -> Iterator[tuple[str, str]]:
    """Each label, without the case and punctuation that the standard ignores, and its value."""
    text = re.sub(r"\$\$.*", "", path.read_text("utf-8-sig", "replace"))
    parts = _LABEL.split(text)
    for label, value in zip(parts[1::2], parts[2::2], strict=True):
        yield re.sub(r"[\s/_-]", "", label).upper(), value.strip()


def read(path: Path, given: Given) -> Spectra:
    blocks = _blocks(path)
    holding = [_flattened(b) for b in blocks if {"XYDATA", "XYPOINTS", "DATATABLE"} & b.keys()]
    usable = [b for b in holding if not _NOT_SPECTRA.search(b.get("DATATYPE", "").upper())]
    if not usable:
        held = ", ".join(sorted({b.get("DATATYPE", "untyped data") for b in blocks}))
        raise NoSpectraError(f"It holds no full spectrum, only: {held}. Export one as XYDATA.")
    if sum(abs(to_number(block.get("NPOINTS", "0"))) for block in usable) > MOST_POINTS:
        raise SpectideError(f"It declares over {MOST_POINTS} points. Split it into several files.")
    parts = [_spectrum(block, given) for block in usable]
    return join(parts, [f"block {n}" for n in range(1, len(parts) + 1)], column=None)


def _blocks(path: Path) -> list[Block]:
    open_blocks: list[Block] = []
    closed: list[Block] = []
    for label, value in records(path):
        starts_block = label == "TITLE" and (not open_blocks or "TITLE" in open_blocks[-1])
        if starts_block or not (open_blocks or closed):
            open_blocks.append({})
        if label == "END" and open_blocks:
            closed.append(open_blocks.pop())
        elif open_blocks:
            if label == "DATATABLE" and label in open_blocks[-1] and "(I..I)" not in value[:30]:
                raise SpectideError("It has several pages of data. Export each spectrum alone.")
            open_blocks[-1].setdefault(label, value)
    if open_blocks or not closed:
        raise damaged("it stops before ##END=")
    return closed


def _flattened(block: Block) -> Block:
    """An NTUPLES block, as NMR software writes it, with the labels of a simple one."""
    if "DATATABLE" not in block:
        return block

    def of(label: str, variable: int) -> str:
        return block[label].split(",")[variable].strip()

    return block | {
        "XYDATA" if "++" in block["DATATABLE"][:30] else "XYPOINTS": block["DATATABLE"],
        "NPOINTS": of("VARDIM", 0),
        "XUNITS": of("UNITS", 0),
        "YUNITS": of("UNITS", 1),
        "FIRSTX": of("FIRST", 0),
        "LASTX": of("LAST", 0),
        "XFACTOR": of("FACTOR", 0) if "FACTOR" in block else "1",
        "YFACTOR": of("FACTOR", 1) if "FACTOR" in block else "1",
    }


def _spectrum(block: Block, given: Given) -> Spectra:
    axis, values = _points(block)
    data_type, y_units = block.get("DATATYPE", "").upper(), block.get("YUNITS", "")
    unit = unit_named(block.get("XUNITS", ""))
    notes = []
    if unit == "Hz" and given.unit == "ppm":
        axis, unit = _in_ppm(axis, block), "ppm"
    elif unit == "Hz":
        notes.append("The axis is in Hz, as in the file; unit='ppm' gives chemical shifts.")
    not_infrared = "NMR" in data_type or "RAMAN" in data_type
    return interpret(
        values * to_number(block.get("YFACTOR", "1")),
        axis,
        given,
        kind="intensity" if not_infrared else kind_named(y_units),
        unit=unit,
        percent="%" in y_units or None,
        meta={"sample": [block.get("TITLE", "")]},
        notes=notes,
    )


def _points(block: Block) -> tuple[Float64, Float64]:
    form, _, table = (block.get("XYDATA") or block["XYPOINTS"]).partition("\n")
    if "++" in form:
        if lacking := {"NPOINTS", "FIRSTX", "LASTX"} - block.keys():
            raise damaged(f"it lacks ##{min(lacking)}=")
        values = np.array(ordinates(table, int(to_number(block["NPOINTS"]))))
        axis = np.linspace(to_number(block["FIRSTX"]), to_number(block["LASTX"]), len(values))
    else:
        axis, values = np.reshape(free_numbers(table), (-1, 2)).T
        axis = axis * to_number(block.get("XFACTOR", "1"))
    if "NPOINTS" in block and len(values) != to_number(block["NPOINTS"]):
        raise damaged(f"it has {len(values)} points, but declares {block['NPOINTS']}")
    return axis, values


def _in_ppm(hertz: Float64, block: Block) -> Float64:
    if ".OBSERVEFREQUENCY" not in block:
        raise SpectideError("It lacks ##.OBSERVE FREQUENCY=, which ppm needs. Export it in ppm.")
    shifts = hertz / to_number(block[".OBSERVEFREQUENCY"])
    if "$OFFSET" in block:  # Bruker's shift of the first point
        return np.asarray(shifts - shifts[0] + to_number(block["$OFFSET"]))
    if ".SHIFTREFERENCE" in block:
        point, shift = map(to_number, block[".SHIFTREFERENCE"].strip("()").split(",")[-2:])
        return np.asarray(shifts - shifts[max(int(point) - 1, 0)] + shift)
    return shifts
