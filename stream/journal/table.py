"""Journal entries as a table, a row per spectrum."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ...spectra.arrays import Array
from ...spectra.status import Status
from ..maps import Legend
from ..plates.tables import LABELLED, PlateTables, Row
from .format import MAP_GRID
from .inferred import INFERRED, inferred_reason
from .pixels import BLANKS
from .reader import Entry, JournalReader
from .records import DTYPES, probabilities

PLACES = ("row", "col", "x", "y", "plate", "well")
ANSWERS = ("label", "confidence", "status", "reason", "inferred", "model")
HISTORY = ("revision", "current", "committed")
OURS = {"source", "picture", "spectrum", *ANSWERS, *HISTORY}


class ResultTable:
    """Its columns and their types are settled first, so that all of its chunks agree.

    Our own text columns are categorical, which keeps a chunk small and quick to write.
    """

    def __init__(
        self,
        reader: JournalReader,
        entries: Iterable[Entry],
        *,
        probabilities: bool = False,
        history: bool = False,
    ) -> None:
        self._reader = reader
        self._history = history
        self._entries = [entry for entry in entries if entry.spectra]
        self._legend = Legend(reader.models())
        self._pictures = {picture.key: picture.name for picture in reader.pictures()}
        self._probabilities = [f"p_{name}" for name in self._legend.classes if probabilities]
        self._infers = reader.recall(MAP_GRID) is not None
        self._own = self._own_columns()
        wells = PlateTables(reader.folder).wells if "well" in self._own else []
        self._wells = {well["source"]: well for well in wells}
        if self._wells:
            self._own.pop("file", None)  # it is shown as the source

    def chunks(self, rows: int) -> Iterator[pd.DataFrame]:
        """At least one, of at most `rows` rows each: pictures row by row, then files by name."""
        start = 0
        for batch in self._batches(rows):
            frame = self.frame(batch)
            frame.index += start
            start += len(frame)
            for first in range(0, max(len(frame), 1), rows):
                yield frame.iloc[first : first + rows]

    def frame(self, entries: Sequence[Entry]) -> pd.DataFrame:
        sizes = [entry.spectra for entry in entries]

        def each(values: list[Any]) -> pd.Categorical:
            return _text(values, np.repeat(np.arange(len(values)), sizes))

        columns: dict[str, Any] = {"source": each([self._source(entry) for entry in entries])}
        if any(entry.place for entry in self._entries):
            columns["picture"] = each([self._picture(entry) for entry in entries])
        if any(not entry.place and entry.spectra > 1 for entry in self._entries):
            columns["spectrum"] = _joined(map(np.arange, sizes), np.int64)
        places = [self._positions(entry) for entry in entries]
        columns |= self._metadata(entries, places)
        columns |= self._answers(entries)
        if self._infers:
            columns["inferred"] = np.repeat([entry.inferred for entry in entries], sizes) > 0
        columns["model"] = each([entry.model for entry in entries])
        columns |= self._class_probabilities(entries)
        if self._history:
            columns["revision"] = each([entry.revision for entry in entries])
            columns["current"] = np.repeat([entry.current for entry in entries], sizes) > 0
            times = pd.to_datetime([round(e.committed * 1e3) for e in entries], unit="ms", utc=True)
            columns["committed"] = times.repeat(sizes)
        frame = pd.DataFrame(columns, copy=False)
        if self._wells:
            self._show_calls(frame, entries)
        if any(places):
            frame = frame.take(_picture_order(entries, places)).reset_index(drop=True)
        return frame

    def _source(self, entry: Entry) -> str:
        """A well goes by its file."""
        block = self._reader.block(entry) if entry.source in self._wells else None
        return str((block and block.meta.get("file")) or entry.source)

    def _show_calls(self, frame: pd.DataFrame, entries: Sequence[Entry]) -> None:
        """A well shows its patient's call if it has no label of its own, and none if withheld."""
        shown, row = {}, 0
        for entry in entries:
            well = self._wells.get(entry.source)
            if well and _overrules(well, entry):
                shown[row] = well
            row += entry.spectra
        for name in ("label", "reason", "confidence"):
            cells = frame[name].to_numpy(object, copy=True)
            cells[list(shown)] = [well[name] for well in shown.values()]
            numeric = name == "confidence"
            frame[name] = cells.astype(np.float32) if numeric else _text([*cells], np.arange(row))
        frame.loc[[at for at in shown if not shown[at]["label"]], self._probabilities] = np.nan

    def _batches(self, rows: int) -> Iterator[list[Entry]]:
        """Blocks that lie side by side stay together, as their rows interleave."""

        def order(entry: Entry) -> tuple[Any, ...]:
            if entry.place is None:
                return (1, _natural(entry.source), entry.source, entry.id)
            name, place = self._picture(entry), entry.place
            return (0, _natural(name), place.picture, place.row, place.col, entry.id)

        batch: list[Entry] = []
        size = 0
        for _, strip in groupby(sorted(self._entries, key=order), _strip):
            if size >= rows:
                yield batch
                batch, size = [], 0
            for entry in strip:
                batch.append(entry)
                size += entry.spectra
        yield batch

    def _picture(self, entry: Entry) -> str:
        key = entry.place.picture if entry.place else ""
        return self._pictures.get(key, key)

    def _positions(self, entry: Entry) -> dict[str, Array]:
        if entry.place is None:
            return {}
        pixels = self._reader.pixels(entry)
        flat = np.frombuffer(pixels, "<i8") if pixels else np.arange(entry.spectra)
        row, col = np.divmod(flat, entry.place.cols)
        return {"row": row + entry.place.row, "col": col + entry.place.col}

    def _own_columns(self) -> dict[str, tuple[str, Any]]:
        """For each column that the sources bring, its name in the table and its type."""
        kinds: dict[str, set[type]] = {}
        holders: dict[str, int] = {}
        for entry in sorted(self._entries, key=lambda entry: entry.source):
            found = {
                name: set(map(type, cells)) for name, cells in self._reader.meta(entry).items()
            }
            if entry.place:
                found |= {"row": {int}, "col": {int}}
            for name, types in found.items():
                kinds.setdefault(name, set()).update(types)
                holders[name] = holders.get(name, 0) + 1
        reserved = OURS | set(self._probabilities)
        taken = reserved | set(kinds)
        own = {}
        for name in dict.fromkeys([*(name for name in PLACES if name in kinds), *kinds]):
            shown = name
            while name in reserved and shown in taken:
                shown = f"file_{shown}"
            taken.add(shown)
            gaps = type(None) in kinds[name] or holders[name] < len(self._entries)
            own[name] = shown, _dtype(kinds[name] - {type(None)}, gaps)
        return own

    def _metadata(self, entries: Sequence[Entry], places: list[dict[str, Array]]) -> dict[str, Any]:
        given: list[dict[str, Any]] = [
            {**self._reader.meta(entry), **place}
            for entry, place in zip(entries, places, strict=True)
        ]
        columns = {}
        for name, (shown, dtype) in self._own.items():
            parts = [
                meta[name] if name in meta else np.full(entry.spectra, None)
                for entry, meta in zip(entries, given, strict=True)
            ]
            columns[shown] = pd.Series(_joined(parts, dtype if dtype == "int64" else object))
            columns[shown] = columns[shown].astype(dtype)
        return columns

    def _answers(self, entries: Sequence[Entry]) -> dict[str, Any]:
        names = ["status", "class_index", "confidence", "reason"]
        reasons: dict[str, int] = {}
        parts = []
        for entry in entries:
            if entry.outcome == "classified":
                part = self._reader.arrays(entry, names)
                part["class_index"] = self._legend.indices[entry.model][part["class_index"]]
                texts = self._legend.models[entry.model].reasons
                if entry.inferred:
                    texts = (inferred_reason(part["status"][0]),)
                    part["reason"] = np.zeros(entry.spectra, DTYPES["reason"])
                    part["status"] = np.full(entry.spectra, len(Status))
                    part["confidence"] = np.full(entry.spectra, np.nan)
            else:
                blanks = {**BLANKS, "status": entry.status}
                part = {name: np.full(entry.spectra, blanks[name], DTYPES[name]) for name in names}
                texts = (entry.reason,)
            codes = [reasons.setdefault(text, len(reasons)) for text in texts]
            part["reason"] = np.array(codes, np.int32)[part["reason"]]
            parts.append(part)

        def whole(name: str, dtype: Any) -> Array:
            return _joined((part[name] for part in parts), dtype)

        return {
            "label": _text([*self._legend.classes, ""], whole("class_index", np.int16)),
            "confidence": whole("confidence", np.float32),
            "status": _text([*(each.text for each in Status), INFERRED], whole("status", np.uint8)),
            "reason": _text(list(reasons), whole("reason", np.int32)),
        }

    def _class_probabilities(self, entries: Sequence[Entry]) -> dict[str, Array]:
        if not self._probabilities:
            return {}
        shape = len(self._probabilities), sum(entry.spectra for entry in entries)
        planes, start = np.full(shape, np.nan, np.float32), 0
        for entry in entries:
            if entry.outcome == "classified" and not entry.inferred:
                stored = self._reader.arrays(entry, ["probability"])["probability"]
                where = self._legend.indices[entry.model][:-1], slice(start, start + entry.spectra)
                planes[where] = probabilities(stored).reshape(-1, entry.spectra)
            start += entry.spectra
        return dict(zip(self._probabilities, planes, strict=True))


def _overrules(well: Row, entry: Entry) -> bool:
    if well["status"] == "waiting":  # the plate tables lag, and have a reason only to withhold
        return entry.current and bool(well["reason"])
    return well["entry"] == entry.id and well["status"] in LABELLED


def _strip(entry: Entry) -> object:
    return (entry.place.picture, entry.place.row) if entry.place else entry.id


def _picture_order(entries: Sequence[Entry], places: list[dict[str, Array]]) -> Array:
    orders, start = [], 0
    for _, strip in groupby(zip(entries, places, strict=True), lambda pair: _strip(pair[0])):
        keys = np.concatenate(
            [
                place["row"] << 32 | place["col"] if place else np.arange(entry.spectra)
                for entry, place in strip
            ]
        )
        orders.append(start + np.argsort(keys, kind="stable"))
        start += len(keys)
    return np.concatenate(orders)


def _text(values: list[str], codes: Array) -> pd.Categorical:
    merged, distinct = pd.factorize(pd.Index(values, dtype="str"))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], distinct, validate=False)


def _joined(parts: Iterable[Any], dtype: Any) -> Array:
    return np.concatenate([np.empty(0, dtype), *(np.asarray(part, dtype) for part in parts)])


def _dtype(kinds: set[type], gaps: bool) -> str:
    if kinds == {int}:
        return "Int64" if gaps else "int64"
    if kinds == {bool}:
        return "boolean"
    return "float64" if kinds and kinds <= {int, float} else "str"


def _natural(name: str) -> list[Any]:
    """Sorts sample.2 before sample.10."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", name))]
