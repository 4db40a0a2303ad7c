"""Reading a journal, while its run goes on or afterwards.

Stored arrays never change, so a list of entries is a consistent snapshot, and no reader holds a
transaction open against the writer.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np
from msgspec import Struct

from ...spectra.arrays import Array
from ...spectra.block import Block, Picture, Place
from ...spectra.status import Status
from .format import connect_to_read, refusing
from .records import DTYPES, Columns, ModelRecord


class Entry(Struct, frozen=True):
    """What became of one revision of one source under one model."""

    id: int
    source: str
    revision: str
    model: str
    outcome: Literal["classified", "recorded", "failed", "passed", "missing"]
    current: bool
    change: int
    spectra: int
    reason: str
    path: str | None
    digest: str | None
    digest_offset: int | None
    digest_length: int | None
    written: float | None
    committed: float
    inferred: bool  # it has a neighbour's answer, which counts for its class and for no status
    status_counts: list[int]
    class_counts: list[int]
    notes: list[str]
    place: Place | None

    @property
    def status(self) -> Status:
        """Of every spectrum of an entry that is failed or missing."""
        return Status[self.outcome.upper()]


class Event(Struct, frozen=True):
    id: int
    time: float
    level: str
    message: str
    source: str | None


_PLAIN = ", ".join(Entry.__struct_fields__[:-4])
_ENTRIES = (
    f"SELECT {_PLAIN}, status_counts, class_counts, notes, picture, row, col, rows, cols"
    " FROM entries"
)


class JournalReader:
    """Use it from one thread at a time."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._db = connect_to_read(self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def version(self) -> int:
        """Differs from the last answer if anything was committed in between."""
        return int(self._all("PRAGMA data_version")[0][0])

    def recall(self, key: str) -> Any:
        return dict(self._all("SELECT key, value FROM run")).get(key)

    def models(self) -> dict[str, ModelRecord]:
        """By digest, the one in use first."""
        rows = self._all(
            "SELECT digest, classes, colours, reasons FROM models"
            " ORDER BY digest IS (SELECT value FROM run WHERE key = 'model') DESC, rowid DESC"
        )
        return {
            digest: ModelRecord(digest, *(tuple(msgspec.json.decode(text)) for text in lists))
            for digest, *lists in rows
        }

    def pictures(self) -> list[Picture]:
        """In the order they began. Those that share a name are numbered from the second on."""
        rows = self._all(
            "SELECT key, name, iif(announced, p.rows, e.rows), iif(announced, p.cols, e.cols),"
            " pixel_um, announced OR e.id FROM pictures p"
            " LEFT JOIN entries e ON source = key AND picture = key AND current ORDER BY p.rowid"
        )
        pictures, taken = [], {name for _, name, *_ in rows}
        seen = set()
        for key, given, height, width, pixel_um, shown in rows:
            name, number = given, 1
            while given in seen and name in taken:
                number += 1
                name = f"{given} ({number})"
            seen.add(given)
            taken.add(name)
            if shown:
                pictures.append(Picture(key, name, height, width, pixel_um))
        return pictures

    def entries(self, *, history: bool = False) -> list[Entry]:
        return self._entries("TRUE" if history else "current")

    def changed_since(self, change: int, limit: int = -1) -> list[Entry]:
        """Entries that were added, or became or ceased to be current."""
        return self._entries("change > ? ORDER BY change LIMIT ?", change, limit)

    def within(self, window: Place) -> list[Entry]:
        """Current entries that touch the window. Where they overlap, the later one holds."""
        return self._entries(
            "current AND picture = ?1 AND row < ?2 + ?4 AND col < ?3 + ?5"
            " AND row + rows > ?2 AND col + cols > ?3 ORDER BY outcome != 'missing', id",
            *msgspec.structs.astuple(window),
        )

    def newest_unplaced(self, start: int, stop: int) -> tuple[list[Entry], int]:
        """Current entries outside pictures that hold rows `start` to `stop`, newest first, and
        how many rows come before them."""
        spans = self._all(
            "SELECT id, total - spectra FROM ("
            " SELECT id, spectra, sum(spectra) OVER (ORDER BY id DESC) AS total FROM entries"
            " WHERE current AND picture IS NULL AND spectra"
            ") WHERE total > ? AND total - spectra < ? ORDER BY id DESC",
            start,
            stop,
        )
        ids = msgspec.json.encode([entry for entry, _ in spans]).decode()
        entries = self._entries("id IN (SELECT value FROM json_each(?)) ORDER BY id DESC", ids)
        return entries, spans[0][1] if spans else 0

    def stored(self, entry: Entry, names: Sequence[str], overview: bool = False) -> list[bytes]:
        assert set(names) <= set(DTYPES)
        table = "overviews" if overview else "arrays"
        query = f"SELECT {', '.join(names)} FROM {table} WHERE entry = ?"
        return list(self._all(query, entry.id)[0])

    def arrays(self, entry: Entry, names: Sequence[str]) -> dict[str, Array]:
        """A classified entry's flat arrays, in the order its spectra were given."""
        stored = zip(names, self.stored(entry, names), strict=True)
        return {name: np.frombuffer(content, DTYPES[name]) for name, content in stored}

    def pixels(self, entry: Entry) -> bytes | None:
        """Where a whole file's spectra lie in its picture; None if they fill it row by row."""
        whole_file = entry.place is not None and entry.place.picture == entry.source
        return self._detail(entry, "pixels") if whole_file else None

    def meta(self, entry: Entry) -> Columns:
        columns: Columns = msgspec.json.decode(self._detail(entry, "meta") or "{}")
        return columns

    def block(self, entry: Entry) -> Block | None:
        """As its source gave it. None for what never arrived."""
        block: Block | None = msgspec.json.decode(
            self._detail(entry, "block") or "null", type=Block | None
        )
        return block

    def events(self, last: int = -1) -> list[Event]:
        query = "SELECT id, time, level, message, source FROM events ORDER BY id DESC LIMIT ?"
        return [Event(*row) for row in reversed(self._all(query, last))]

    def _detail(self, entry: Entry, name: str) -> Any:
        rows = self._all(f"SELECT {name} FROM details WHERE entry = ?", entry.id)
        return rows[0][0] if rows else None

    def _entries(self, where: str, *parameters: object) -> list[Entry]:
        rows = self._all(f"{_ENTRIES} WHERE {where}", *parameters)
        return [_entry(row) for row in rows]

    def _all(self, query: str, *parameters: object) -> list[Any]:
        with refusing(self.folder, "read"):
            return self._db.execute(query, parameters).fetchall()


def _entry(row: tuple[Any, ...]) -> Entry:
    place = None if row[-5] is None else Place(*row[-5:])
    fields: list[Any] = [*row[:-8], *map(msgspec.json.decode, row[-8:-5]), place]
    return Entry(*fields)
