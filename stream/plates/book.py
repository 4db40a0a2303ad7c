"""The writer of the journal's plate tables."""

import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ...spectra.room import patiently, waits_for_room
from ...spectra.wells import LAYOUTS
from ..journal.format import JOURNAL, refusing
from .tables import SCHEMA

Subject = tuple[str | None, str]  # a control's plate and name, or None and a patient


class Well(Struct):
    source: str
    plate: str
    well: str
    role: str = "sample"
    patient: str = ""
    preparation: str = ""
    replicate: str = ""
    expected: str = ""
    label: str = ""
    confidence: float | None = None
    status: str = "waiting"
    reason: str = ""
    flag: str = ""
    sample: str = ""
    file: str = ""
    path: str = ""
    time: float | None = None
    entry: int | None = None


class StoredCall(Struct, frozen=True):
    """A call on a patient or a control. `inputs` is a digest of all that it rests on."""

    label: str
    confidence: float
    probability: dict[str, float]
    cause: str
    reason: str
    used: list[str]  # the wells' sources
    model: str
    inputs: str


def add_event(folder: Path, message: str, level: str) -> None:
    """For a thread that may not use the run's `Journal`."""
    patiently(folder, lambda: _add_event(folder, (time.time(), level, message)))


def _add_event(folder: Path, row: tuple[float, str, str]) -> None:
    with (
        refusing(folder, "write to"),
        closing(sqlite3.connect(folder / JOURNAL, timeout=30)) as db,
        db,
    ):
        db.execute("INSERT INTO events (time, level, message) VALUES (?, ?, ?)", row)


class PlateBook:
    """For the process that holds the run's lock, from any of its threads."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._lock = folder, threading.Lock()
        with refusing(folder, "open"):
            self._db = sqlite3.connect(
                folder / JOURNAL, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;" + SCHEMA)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @waits_for_room
    def set_state(self, plate: str, state: str) -> None:
        with self._transaction():
            self._db.execute("UPDATE plates SET state = ? WHERE plate = ?", (state, plate))

    @waits_for_room
    def distrust(self, plate: str, reason: str) -> None:
        with self._transaction():
            self._db.execute("UPDATE plates SET distrust = ? WHERE plate = ?", (reason, plate))

    def inputs(self) -> dict[Subject, str]:
        with self._transaction():
            found = self._db.execute("SELECT plate, name, inputs FROM plate_calls WHERE current")
            return {(plate, name): inputs for plate, name, inputs in found}

    @waits_for_room
    def write(
        self,
        change: int,
        wells: Collection[Well],
        calls: dict[Subject, StoredCall | None],
        size: int | None,
        gone: Collection[str] | None,
    ) -> None:
        """All or nothing. `gone` names the wells to drop, or is None for all that are not given."""
        with self._transaction():
            if gone is None:
                self._db.execute("DELETE FROM plate_wells")
            for source in gone or ():
                self._db.execute("DELETE FROM plate_wells WHERE source = ?", (source,))
            for well in wells:
                fits = size or min(n for n, layout in LAYOUTS.items() if well.well in layout)
                self._db.execute(
                    "INSERT INTO plates (plate, format) VALUES (?1, ?2)"
                    " ON CONFLICT DO UPDATE SET format = ?2 WHERE format < ?2",
                    (well.plate, fits),
                )
                self._insert("OR REPLACE INTO plate_wells", *msgspec.structs.astuple(well))
            if gone is None or gone:
                self._db.execute(
                    "DELETE FROM plates WHERE plate NOT IN (SELECT plate FROM plate_wells)"
                )
            for subject, call in calls.items():
                self._replace_call(subject, call)
            self._db.execute("DELETE FROM plate_progress")
            self._insert("INTO plate_progress", change)

    def _replace_call(self, subject: Subject, call: StoredCall | None) -> None:
        self._db.execute(
            "UPDATE plate_calls SET current = 0 WHERE current AND plate IS ? AND name = ?", subject
        )
        if call:
            fields = [
                msgspec.json.encode(field).decode() if isinstance(field, dict | list) else field
                for field in msgspec.structs.astuple(call)
            ]
            self._insert("INTO plate_calls", None, 1, *subject, *fields, time.time())

    def _insert(self, into: str, *values: Any) -> None:
        self._db.execute(f"INSERT {into} VALUES ({', '.join('?' * len(values))})", values)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._lock, refusing(self.folder, "write to"), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield
