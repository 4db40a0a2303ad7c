"""Gives spectra what a plate map says of their wells."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import SpectideError
from ..sheets import find_column
from ..spectra import Spectra
from ..wells import parse_well
from .files import PlateWell, locate
from .plate_map import Entry, PlateMap

COLUMNS = ("plate", "well", "role", "patient", "preparation", "replicate", "label")


def placed(spectra: Spectra, source: Path, pattern: str | None = None) -> Spectra:
    """Adds `plate` and `well` to what was read from `source`, unless it is a table with wells."""
    meta = spectra.meta
    if not source.is_dir() and len(spectra) > 1 and _cells(meta, "well"):
        return spectra
    files = [source / name for name in meta["file"]] if source.is_dir() else [source] * len(meta)
    stated = _cells(meta, "well") or [""] * len(meta)
    places = [locate(file, well, pattern) for file, well in zip(files, stated, strict=True)]
    meta["plate"], meta["well"] = [p.plate for p in places], [p.well for p in places]
    if _cells(meta, "label") == meta["plate"].tolist():  # a plate's folder is no class
        del meta[find_column(meta.columns, "label")]
    return spectra


def with_plate_map(spectra: Spectra, plate_map: PlateMap, *, samples_only: bool = True) -> Spectra:
    """The spectra of the map's samples, with its columns in place of any of the same name.

    The spectra need `well` and, for several plates, `plate`. Of a well that was measured again,
    the latest spectrum counts.
    """
    wells = _cells(spectra.meta, "well")
    if not wells:
        raise SpectideError("The spectra have no column `well` to look up in the plate map.")
    plates = _cells(spectra.meta, "plate") or [""] * len(wells)
    if plate_map.plates == [""] and len(set(plates)) > 1:
        raise SpectideError(
            f"The spectra are from {len(set(plates))} plates, but the plate map names none. "
            "Give it a column `plate`."
        )
    places = [PlateWell(plate, parse_well(well)) for plate, well in zip(plates, wells, strict=True)]
    entries = [plate_map.find(place.plate, place.well) for place in places]
    if not any(entries):
        raise SpectideError(
            f"No spectrum is from a well in the plate map: the first is from plate "
            f"{places[0].plate!r}, well {places[0].well}, and the map begins with plate "
            f"{plate_map.plates[0]!r}. Name each folder after its plate, or give --plate-pattern."
        )
    latest = _latest(entries, _cells(spectra.meta, "time"), _cells(spectra.meta, "file"))
    wanted = [entry for entry in plate_map.entries if entry.role == "sample" or not samples_only]
    found = [entry for entry in wanted if entry in latest]
    result = spectra[np.array([latest[entry] for entry in found], np.intp)]
    table = pd.DataFrame([{**e.others, **{c: getattr(e, c) for c in COLUMNS}} for e in found])
    for name in map(str, table.columns):
        cells, own = table[name].fillna(""), find_column(map(str, result.meta.columns), name)
        if own is not None and cells.any():
            del result.meta[own]
        if own is None or cells.any():
            result.meta[name] = cells
    strays = [place for place, entry in zip(places, entries, strict=True) if entry is None]
    absent = [entry for entry in wanted if entry not in latest and entry.role != "blank"]
    repeats = len(entries) - len(strays) - len(latest)
    result.notes += (
        *plate_map.notes,
        *_counted(strays, "spectra are from wells that the plate map lacks"),
        *_counted(absent, "wells of the plate map have no spectrum"),
        *[f"{repeats} spectra gave way to a later one of the same well."] * bool(repeats),
    )
    return result


def _latest(entries: list[Entry | None], times: list[str], files: list[str]) -> dict[Entry, int]:
    moments = pd.to_datetime(times or [""] * len(entries), "coerce", utc=True, format="ISO8601")
    latest: dict[Entry, int] = {}
    for row, entry in enumerate(entries):
        if entry is None or (other := latest.setdefault(entry, row)) == row:
            continue
        if not (moments[row] > moments[other] or moments[row] < moments[other]):
            which = f" ({files[other]} and {files[row]})" if files else ""
            raise SpectideError(
                f"Plate {entry.plate!r}, well {entry.well} has two spectra{which}, and nothing "
                "says which is the later. Keep one."
            )
        latest[entry] = row if moments[row] > moments[other] else other
    return latest


def _cells(meta: pd.DataFrame, name: str) -> list[str]:
    column = find_column(map(str, meta.columns), name)
    return [] if column is None else meta[column].astype("string").fillna("").tolist()


def _counted(places: Sequence[PlateWell | Entry], what: str) -> list[str]:
    return [f"{len(places)} {what}, such as {p.plate} {p.well}." for p in places[:1]]
