"""What the rig was about to do and what came of it, on the disk before anything moves."""

import secrets
import sqlite3
import time
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ..spectra.block import Question
from ..spectra.errors import SpectideError
from ..spectra.room import waits_for_room
from .drivers.protocols import Spot

ACTIONS = "actions.sqlite"
SCHEMA = """
PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
CREATE TABLE IF NOT EXISTS steps (id INTEGER PRIMARY KEY, time REAL, step TEXT, state TEXT);
CREATE TABLE IF NOT EXISTS scans (
    number INTEGER PRIMARY KEY, plate TEXT, well TEXT, name TEXT, time REAL, background REAL,
    path TEXT  -- NULL until the outcome is known; '' if the scan left no file
);
"""


class RigState(Struct):
    """Where every plate is. At most one is between the two stacks."""

    order: list[str]
    clean: bool  # the plates are not spotted yet
    waiting: int  # plates on the input stack
    token: str = msgspec.field(default_factory=lambda: secrets.token_hex(3))  # in files' names
    stacked: int = 0  # plates on the output stack
    at: Literal["", "gripper", "tray"] = ""
    plate: str | None = None  # the one between the stacks, once its barcode is known
    leaving: bool = False  # it goes to the output stack next
    sensed: bool = False  # the gripper felt it
    checked: bool = False  # it has been identified since it was picked up
    reach: Spot | None = None  # the arm may be anywhere on the route to this spot
    fingers_moving: bool = False
    homing: bool = False
    question: Question | None = None
    questions: int = 0
    finished: list[str] = []
    blanks: dict[str, str] = {}  # of a clean run: each plate's well for the background


class Scan(Struct, frozen=True):
    number: int
    plate: str
    well: str
    name: str
    time: float
    background: float  # when OPUS's background was measured
    path: str | None = None


class ActionLog:
    """What a method has returned from survives a power cut. For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / ACTIONS
        try:
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            self._db.executescript(SCHEMA)
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def close(self) -> None:
        self._db.close()

    def state(self) -> RigState | None:
        rows = self._all("SELECT state FROM steps ORDER BY id DESC LIMIT 1")
        return msgspec.json.decode(rows[0][0], type=RigState) if rows else None

    def record(self, step: str, state: RigState) -> None:
        text = msgspec.json.encode(state).decode()
        self._all("INSERT INTO steps VALUES (NULL, ?, ?, ?)", time.time(), step, text)

    def scans(self) -> list[Scan]:
        return [Scan(*row) for row in self._all("SELECT * FROM scans ORDER BY number")]

    def keep(self, scan: Scan) -> None:
        query = "INSERT OR REPLACE INTO scans VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._all(query, *msgspec.structs.astuple(scan))

    @waits_for_room
    def _all(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._refusal(error) from error

    def _refusal(self, error: sqlite3.Error) -> SpectideError:
        return SpectideError(
            f"Cannot use {self._path}: {error}. Check the disk's free space and the folder's "
            "permissions, then give the same command again."
        )


def logged(folder: Path) -> tuple[RigState | None, list[Scan]]:
    """Of a run that may not exist."""
    if not (folder / ACTIONS).is_file():
        return None, []
    log = ActionLog(folder)
    try:
        return log.state(), log.scans()
    finally:
        log.close()
