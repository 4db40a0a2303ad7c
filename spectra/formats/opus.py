"""Bruker OPUS files. brukeropus parses the blocks; this checks them and picks the spectrum."""

import re
import struct
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np
from brukeropus.file.block import FileBlock, pair_data_and_status_blocks
from brukeropus.file.parse import parse_directory, parse_header

from ..arrays import Array, Float64
from ..axes import resampling
from ..kinds import absorbance_from
from ..spectra import WAVENUMBER, Kind, Spectra
from ..units import MICROMETRE, POINT, Given, interpret
from ..wells import as_well, well_in_name
from .refusals import NoSpectraError, damaged

Pair = tuple[FileBlock, FileBlock]  # data, and the parameters that describe them

# Places in a block's type, and their codes.
CHANNEL, FORM, DERIVATIVE, EXTENSION = 1, 3, 4, 5
SAMPLE, REFERENCE = 1, 2
SINGLE_CHANNEL = 1
PLAIN, SERIES, COMPACT = 0, 2, 4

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


def read(path: Path, given: Given) -> Spectra:
    blocks = _blocks(path.read_bytes())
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
        values, axis = _values(pair), _axis(pair)
    else:
        pair, values, axis = _from_single_channels(blocks, pairs)
        notes.append("Absorbance was computed from the sample and reference single channels.")
    status = pair[1].data
    values = values.astype(np.float32, copy=False)
    unit = status.get("dxu", "WN")
    if unit == "LGW":
        axis, unit = np.exp(axis), "WN"
    meta = _meta(path, settings, status, notes)
    return interpret(
        lambda: values,  # so that no data frame is built until it is wanted
        axis,
        given,
        count=len(values),
        kind=kind,
        unit=AXIS_UNITS.get(unit, unit),
        **_placed(meta, len(values), settings | status, notes),
        notes=notes,
    )


def _blocks(content: bytes) -> list[FileBlock]:
    if len(content) < 24:
        raise damaged("it ends within its header")
    _, start, capacity, count = parse_header(content)
    if not (0 < count <= capacity < 2**16 and 24 <= start <= len(content) - 12 * capacity):
        raise damaged("its directory is missing")
    entries = parse_directory(content[start : start + 12 * capacity])
    if len(entries) < count:
        raise damaged(f"its directory lists {len(entries)} of {count} blocks")
    needed = max(offset + size for _, size, offset in entries)
    if needed > len(content) or min(size for _, size, _ in entries) < 0:
        raise damaged(f"it has {len(content)} of {needed} bytes")
    if sum(size for _, size, _ in entries) > 4 * len(content):
        raise damaged("its blocks overlap")
    blocks = [FileBlock(content, *entry) for entry in entries]
    return [block for block in blocks if _parsed(block)]


def _parsed(block: FileBlock) -> bool:
    if block.is_param() and block.type[EXTENSION] in (PLAIN, SERIES, COMPACT):
        if not _ends(block.bytes):
            raise damaged(f"its block '{block.get_label()}' has no end")
        block.parse()
        return block.parse_error is None
    if block.is_data():
        block.data = np.frombuffer(block.bytes, "<f4")
    return bool(block.is_data() or block.is_data_series())


def _ends(parameters: bytes) -> bool:
    """Whether the records lead to END. brukeropus would loop for ever on a negative length."""
    at = 0
    while at + 8 <= len(parameters) and parameters[at : at + 3] != b"END":
        (words,) = struct.unpack_from("<h", parameters, at + 6)
        if words < 0:
            return False
        at += 8 + 2 * words
    return parameters[at : at + 3] == b"END" or not parameters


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
    blocks: list[FileBlock], pairs: list[Pair]
) -> tuple[Pair, Array, Float64]:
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
    with np.errstate(all="ignore"):
        ratio = _values(sample)[:, rising] / onto_sample(_values(reference)[:1, order])
    return sample, absorbance_from(ratio.astype(np.float32), percent=False), axis[rising]


def _axis(pair: Pair) -> Float64:
    status = pair[1].data
    return np.linspace(status["fxv"], status["lxv"], status["npt"])


def _values(pair: Pair) -> Array:
    block, status = pair[0], pair[1].data
    points, scale = status["npt"], status.get("csf", 1.0)
    dtype = "<i4" if status.get("dpf") == 2 else "<f4"
    if points < 1:
        raise damaged(f"it declares {points} points")
    if block.is_data_series():
        return np.asarray(_series(block.bytes, points, dtype) * scale)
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
    return np.asarray(values[None])


def _series(content: bytes, points: int, dtype: str) -> Array:
    """A strided view; brukeropus takes time that grows with the square of the count."""
    _, count, start, size, info_size = struct.unpack_from("<5i", content)
    if size < 4 * points or info_size < 0 or start < 24:
        raise damaged("its series has an impossible header")
    stored = min(count, (len(content) - start + info_size) // (size + info_size))
    if stored < 1:
        raise damaged("its series holds no spectrum")
    return np.ndarray((stored, points), dtype, content, start, (size + info_size, 4))


def _meta(
    path: Path, settings: dict[str, Any], status: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    if name := str(settings.get("snm", "")):
        code_page = "utf-8" if settings.get("cpg") == 65001 else "cp1252"
        meta["sample"] = name.encode("latin-1").decode(code_page, "replace")
    if measured := _time(str(status.get("dat")), str(status.get("tim"))):
        meta["time"] = measured
    if well := as_well(str(settings.get("fe3", ""))):
        meta["well"] = well
        if (named := well_in_name(path.name)) not in (None, well):
            notes.append(f"The file's name says well {named}, but its parameter FE3 says {well}.")
    if "max" in settings and "may" in settings:
        meta |= {"x": settings["max"], "y": settings["may"]}
    return meta


def _time(date: str, time: str) -> str | None:
    clock = _TIME.match(time)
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


def _placed(
    meta: dict[str, Any], count: int, settings: dict[str, Any], notes: list[str]
) -> dict[str, Any]:
    columns: dict[str, Any] = {name: [value] * count for name, value in meta.items()}
    cols, rows = settings.get("npx", 0), settings.get("npy", 0)
    if not (cols > 0 and 1 < count <= rows * cols <= 2**31):
        return {"meta": columns or None}
    notes.append("The image was filled row by row from the top; OPUS may show it mirrored.")
    row, col = np.divmod(np.arange(count), cols)
    columns |= {"row": row, "col": col}
    if {"aox", "aoy", "ddx", "ddy"} <= settings.keys():
        columns["x"] = settings["aox"] + col * settings["ddx"]
        columns["y"] = settings["aoy"] + row * settings["ddy"]
    return {"meta": columns, "grid": (rows, cols)}
