"""Bruker OPUS files. brukeropus parses the blocks; this checks them and picks the spectrum."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
from brukeropus.file.block import FileBlock, pair_data_and_status_blocks

from ..arrays import Array, Float64
from ..axes import resampling
from ..errors import SpectideError
from ..kinds import absorbance_from
from ..spectra import WAVENUMBER, Kind, Spectra
from ..units import MICROMETRE, POINT, Given, interpret
from ..wells import as_well, well_in_name
from .detection import first_bytes, format_of
from .opus_blocks import COMPACT, EXTENSION, PLAIN, SERIES, Series, read_blocks
from .refusals import DAMAGE, NoSpectraError, damaged

Pair = tuple[FileBlock, FileBlock]  # data, and the parameters that describe them
Rows = tuple[int, Callable[[int, int], Array]]  # how many spectra, and those of a span

# Places in a block's type, and their codes.
CHANNEL, FORM, DERIVATIVE = 1, 3, 4
SAMPLE, REFERENCE = 1, 2
SINGLE_CHANNEL = 1

# By form, in order of preference: the kind, and the name of the form in parameter PLF.
RESULTS: dict[int, tuple[Kind, str]] = {
    4: ("absorbance", "AB"),
    16: ("absorbance", "ATR"),
    15: ("absorbance", "LRF"),
    19: ("absorbance", ""),
    5: ("transmittance", "TR"),
    18: ("transmittance", ""),
    12: ("reflectance", "RFL"),
    10: ("intensity", "RAM"),
    6: ("intensity", "KM"),
    11: ("intensity", "EMI"),
    14: ("intensity", ""),
    17: ("intensity", "PAS"),
}
AXIS_UNITS = {"WN": WAVENUMBER, "MI": MICROMETRE, "NM": "nm", "PNT": POINT}
_TIME = re.compile(r"(\d+):(\d+):(\d+(?:\.\d+)?)\s*(?:\(GMT([-+]\d+)(?::(\d+))?\))?")


@dataclass(frozen=True)
class _Chosen:
    """The spectra that a file stands for, not yet read if they are a series."""

    count: int
    values: Callable[[int, int], Array]
    axis: Float64
    kind: Kind
    unit: str
    parameters: dict[str, Any]
    meta: dict[str, Any]
    notes: list[str]

    def spectra(self, given: Given, start: int, stop: int, **details: Any) -> Spectra:
        return interpret(
            lambda: self.values(start, stop).astype(np.float32, copy=False),
            self.axis,
            given,
            count=stop - start,
            kind=self.kind,
            unit=self.unit,
            notes=self.notes,
            **details,
        )


def read(path: Path, given: Given) -> Spectra:
    chosen = _choose(path)
    return chosen.spectra(given, 0, chosen.count, **_placed(chosen))


def read_part(path: Path, given: Given, start: int, stop: int) -> Spectra:
    return _choose(path).spectra(given, start, stop)


def outline(path: Path, given: Given) -> Spectra:
    """As `read`, without a row of metadata for each of an image's spectra."""
    chosen = _choose(path)
    return chosen.spectra(given, 0, chosen.count, grid=_grid(chosen))


def describe(path: Path) -> dict[str, Any]:
    """Sample, time, background's time, well and stage position, as far as the file has them."""
    try:
        if format_of(path, first_bytes(path)) != "opus":
            raise SpectideError("It is not an OPUS file.")
        return _choose(path).meta
    except (OSError, *DAMAGE) as error:
        raise damaged(repr(error)) from error


def _choose(path: Path) -> _Chosen:
    blocks = read_blocks(path)
    settings: dict[str, Any] = {}
    for block in blocks:
        if block.is_sm_param():
            settings |= block.data
    pairs = _pairs(blocks)
    notes: list[str] = []
    kind: Kind = "absorbance"
    results = [block for block in blocks if _holds_spectra(block) and block.type[FORM] in RESULTS]
    if results:
        pair = _shown_by_opus(results, pairs, settings.get("plf"), notes)
        kind = RESULTS[pair[0].type[FORM]][0]
        (count, values), axis = _values(path, pair), _axis(pair)
    else:
        pair, (count, values), axis = _from_single_channels(path, blocks, pairs)
        notes.append("Absorbance was computed from the sample and reference single channels.")
    status = pair[1].data
    unit = status.get("dxu", "WN")
    if unit == "LGW":
        axis, unit = np.exp(axis), "WN"
    meta = _meta(path, settings, status, notes)
    for data, stated in pairs:
        if data.type[CHANNEL] == REFERENCE and (taken := _time(stated.data)):
            meta.setdefault("background_time", taken)
    unit = AXIS_UNITS.get(unit, unit)
    return _Chosen(count, values, axis, kind, unit, settings | status, meta, notes)


def _holds_spectra(block: FileBlock) -> bool:
    return not block.is_param() and block.type[EXTENSION] in (PLAIN, SERIES, COMPACT)


def _pairs(blocks: list[FileBlock]) -> list[Pair]:
    """The latest in the file first."""
    usable = [b for b in blocks if _holds_spectra(b) or (b.is_data_status() and "npt" in b.data)]
    with np.errstate(all="ignore"):
        return list(pair_data_and_status_blocks(usable))


def _shown_by_opus(
    results: list[FileBlock], pairs: list[Pair], form: str | None, notes: list[str]
) -> Pair:
    def preference(block: FileBlock) -> tuple[int, ...]:
        return (
            block.type[CHANNEL] == REFERENCE,
            block.type[DERIVATIVE],
            (SERIES, PLAIN, COMPACT).index(block.type[EXTENSION]),
            RESULTS[block.type[FORM]][1] != form,
            list(RESULTS).index(block.type[FORM]),
            -block.start,  # processing appends its result, and keeps the raw block before it
        )

    chosen = min(results, key=preference)
    pair = next((pair for pair in pairs if pair[0] is chosen), None)
    if pair is None:
        raise damaged(f"its block '{chosen.get_label()}' does not match its parameters")
    others = [data.get_label() for data, _ in pairs if data in results and data is not chosen]
    if others or chosen.type[DERIVATIVE] or chosen.type[FORM] not in (4, 5, 10, 12):
        latest = "latest " if chosen.get_label() in others else ""
        rest = f"; the file also holds {', '.join(others)}" if others else ""
        notes.append(f"Read the {latest}{chosen.get_label()} block{rest}.")
    return pair


def _from_single_channels(
    path: Path, blocks: list[FileBlock], pairs: list[Pair]
) -> tuple[Pair, Rows, Float64]:
    channels = {p[0].type[CHANNEL]: p for p in reversed(pairs) if p[0].type[FORM] == SINGLE_CHANNEL}
    if SAMPLE not in channels or REFERENCE not in channels:
        held = ", ".join(b.get_label() for b in blocks if _holds_spectra(b)) or "none"
        raise NoSpectraError(
            f"It holds no sample spectrum with its background (data blocks: {held}). "
            "Use a sample's file, saved with its result spectrum."
        )
    sample, reference = channels[SAMPLE], channels[REFERENCE]
    axis, reference_axis = _axis(sample), _axis(reference)
    order = np.argsort(reference_axis)
    rising = np.argsort(axis)
    onto_sample = resampling(reference_axis[order], axis[rising], WAVENUMBER)
    count, values = _values(path, sample)
    background = onto_sample(_values(path, reference)[1](0, 1)[:, order])

    def absorbance(start: int, stop: int) -> Array:
        with np.errstate(all="ignore"):
            ratio = values(start, stop)[:, rising] / background
            return absorbance_from(ratio.astype(np.float32), percent=False)

    return sample, (count, absorbance), axis[rising]


def _axis(pair: Pair) -> Float64:
    status = pair[1].data
    return np.linspace(status["fxv"], status["lxv"], status["npt"])


def _values(path: Path, pair: Pair) -> Rows:
    block, status = pair[0], pair[1].data
    points, scale = status["npt"], status.get("csf", 1.0)
    dtype = "<i4" if status.get("dpf") == 2 else "<f4"
    if points < 1:
        raise damaged(f"it declares {points} points")
    if block.is_data_series():
        series = Series.of(block, points)
        return series.count, lambda start, stop: series.read(path, dtype, start, stop) * scale
    stored = block.data.view(dtype)
    values = scale * (stored[-points:] if block.is_compact_data() else stored[:points])
    # OPUS records each block's extremes, which is the only check on its numbers there is.
    stated = status.get("mny", 0), status.get("mxy", 0)
    found = values.min(), values.max()
    checkable = stated[0] < stated[1] and np.isfinite(found).all()
    if checkable and not np.allclose(found, stated, atol=1e-3 * (stated[1] - stated[0])):
        raise damaged(
            f"its values run from {found[0]:g} to {found[1]:g}, "
            f"but it declares {stated[0]:g} to {stated[1]:g}"
        )
    return 1, lambda start, stop: values[None]


def _meta(
    path: Path, settings: dict[str, Any], status: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    if name := str(settings.get("snm", "")):
        code_page = "utf-8" if settings.get("cpg") == 65001 else "cp1252"
        meta["sample"] = name.encode("latin-1").decode(code_page, "replace")
    if measured := _time(status):
        meta["time"] = measured
    if well := as_well(str(settings.get("fe3", ""))):
        meta["well"] = well
        if (named := well_in_name(path.name)) not in (None, well):
            notes.append(f"The file's name says well {named}, but its parameter FE3 says {well}.")
    if "max" in settings and "may" in settings:
        meta |= {"x": settings["max"], "y": settings["may"]}
    return meta


def _time(status: dict[str, Any]) -> str | None:
    date, clock = str(status.get("dat")), _TIME.match(str(status.get("tim")))
    if clock is None:
        return None
    hours, minutes, seconds, zone_hours, zone_minutes = clock.groups()
    with suppress(ValueError, OverflowError):
        day = datetime.strptime(date.strip(), "%Y/%m/%d" if date[:4].isdigit() else "%d/%m/%Y")
        if zone_hours:
            minutes_ahead = int(zone_hours[0] + (zone_minutes or "0"))
            ahead = timedelta(hours=int(zone_hours), minutes=minutes_ahead)
            day = day.replace(tzinfo=timezone(ahead))
        since = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
        return (day + since).isoformat(timespec="milliseconds")
    return None


def _grid(chosen: _Chosen) -> tuple[int, int] | None:
    cols, rows = chosen.parameters.get("npx", 0), chosen.parameters.get("npy", 0)
    if chosen.count == 1 or min(cols, rows) < 1:
        return None
    if not chosen.count <= rows * cols <= 2**31:
        raise SpectideError(
            f"It holds {chosen.count} spectra for a grid of {cols} × {rows}, a layout that is not "
            "known. Export it as ENVI."
        )
    chosen.notes.append("The image was filled row by row from the top; OPUS may show it mirrored.")
    return rows, cols


def _placed(chosen: _Chosen) -> dict[str, Any]:
    columns: dict[str, Any] = {name: [value] * chosen.count for name, value in chosen.meta.items()}
    grid, stated = _grid(chosen), chosen.parameters
    if grid is None:
        return {"meta": columns or None}
    row, col = np.divmod(np.arange(chosen.count), grid[1])
    columns |= {"row": row, "col": col}
    if {"aox", "aoy", "ddx", "ddy"} <= stated.keys():
        columns["x"] = stated["aox"] + col * stated["ddx"]
        columns["y"] = stated["aoy"] + row * stated["ddy"]
    return {"meta": columns, "grid": grid}
