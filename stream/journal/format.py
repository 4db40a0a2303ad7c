"""The run folder's layout and the journal's tables, which docs/results.md describes."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...spectra.errors import SpectideError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"SPTD")
JOURNAL = "journal.sqlite"
LOCK = "journal.lock"
MODELS = "models"
LOGS = "logs"
LITTER = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}
ENDING = "ending"  # a key of the table `run`: open, ended or stopped
MAP_GRID = "map grid"  # another: the points of a run that drives a stage
OVERVIEW_STEP = 4  # an overview has the pixels whose row and col are multiples of this

SCHEMA = f"""
BEGIN;
CREATE TABLE run (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE models (
    digest TEXT PRIMARY KEY, file TEXT NOT NULL, added REAL NOT NULL,
    classes TEXT NOT NULL, colours TEXT NOT NULL, reasons TEXT NOT NULL
);
CREATE TABLE pictures (
    key TEXT PRIMARY KEY, name TEXT NOT NULL, rows INTEGER NOT NULL, cols INTEGER NOT NULL,
    pixel_um REAL, announced INTEGER NOT NULL
);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source TEXT NOT NULL, revision TEXT NOT NULL, model TEXT NOT NULL,
    outcome TEXT NOT NULL,  -- classified, recorded, failed, passed or missing
    current INTEGER NOT NULL,
    change INTEGER NOT NULL,  -- the transaction that last added it or altered `current`
    picture TEXT, row INTEGER, col INTEGER, rows INTEGER, cols INTEGER,
    spectra INTEGER NOT NULL, status_counts TEXT NOT NULL, class_counts TEXT NOT NULL,
    reason TEXT NOT NULL, notes TEXT NOT NULL,
    path TEXT, digest TEXT, digest_offset INTEGER, digest_length INTEGER,
    written REAL, committed REAL NOT NULL,
    inferred INTEGER NOT NULL DEFAULT 0,  -- not measured: it has a neighbour's answer
    UNIQUE (source, revision, model)
);
CREATE UNIQUE INDEX one_current ON entries (source) WHERE current;
CREATE INDEX by_place ON entries (picture, row, col) WHERE current;
CREATE INDEX by_content ON entries (written, row, col, digest) WHERE current;
CREATE INDEX by_change ON entries (change);
CREATE TABLE details (entry INTEGER PRIMARY KEY, pixels BLOB, meta TEXT, block TEXT);
-- Columns are in the order of their use, as SQLite reads a row from its start.
CREATE TABLE arrays (
    entry INTEGER PRIMARY KEY,
    status BLOB, class_index BLOB, confidence BLOB, reason BLOB, probability BLOB
);
CREATE TABLE overviews (
    entry INTEGER PRIMARY KEY,
    status BLOB, class_index BLOB, confidence BLOB, reason BLOB, probability BLOB
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, level TEXT NOT NULL, message TEXT NOT NULL,
    source TEXT
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


class RunInUseError(SpectideError):
    pass


@contextmanager
def refusing(folder: Path, action: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise SpectideError(
            f"Cannot {action} {folder / JOURNAL}: {error}. Check the disk's free space and the "
            "folder's permissions, and that the file is a whole, undamaged journal."
        ) from error


def has_tables(database: sqlite3.Connection, folder: Path) -> bool:
    """False for a journal whose making was cut short. Refuses one that is not ours to read."""
    application, version, tables = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        return False
    if application != APPLICATION_ID:
        raise SpectideError(f"{folder / JOURNAL} is another program's file. Name a run folder.")
    if version > VERSION:
        raise SpectideError(
            f"{folder} is a run of format {version}, and this Spectide reads up to format "
            f"{VERSION}. Upgrade Spectide."
        )
    return True


def connect_to_read(folder: Path) -> sqlite3.Connection:
    path = folder / JOURNAL
    not_a_run = SpectideError(
        f"{folder} is not a run folder: it holds no journal. Name the folder that was given "
        "to -o of classify or watch."
    )
    if not path.is_file():
        raise not_a_run
    # SQLite reads a WAL database through side files, which it cannot make in a read-only folder.
    log = Path(f"{path}-wal")
    in_use = log.exists() and (log.stat().st_size > 0 or Path(f"{path}-shm").exists())
    sealed = not in_use and not os.access(folder, os.W_OK)
    # An empty authority, so that a Windows share's server is taken as part of the path.
    uri = path.absolute().as_uri().removeprefix("file:").removeprefix("///")
    uri = f"file://{uri if uri.startswith('//') else '/' + uri}?mode=ro&immutable={sealed:d}"
    with refusing(folder, "read"):
        database = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
        try:
            if not has_tables(database, folder):
                raise not_a_run
        except BaseException:
            database.close()
            raise
    return database


def lock(folder: Path) -> sqlite3.Connection:
    """Held until it is closed or its process ends. SQLite takes each system's own file lock."""
    holder = sqlite3.connect(
        folder / LOCK, timeout=0, isolation_level=None, check_same_thread=False
    )
    try:
        holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        holder.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise RunInUseError(
            f"Another Spectide is writing to {folder}. Stop it, or give another folder to -o."
        ) from error
    return holder


def claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SpectideError(f"{folder} is a file. Give a new or empty folder to -o.")
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - LITTER
    if names and JOURNAL not in names:
        raise SpectideError(
            f"{folder} is not a run folder and is not empty: it holds {min(names)}. "
            "Give a new or empty folder to -o."
        )


def model_file(folder: Path, digest: str) -> Path:
    return folder / MODELS / f"{re.sub(r'[^0-9A-Za-z]', '-', digest)}.onnx"
