"""The one writer of a run folder. What a method has returned from is on the disk.

with Journal(folder) as journal:
    journal.use_model(model)
    journal.add_picture(picture)
    if journal.admit(block):
        journal.commit([(block, Result.of(prediction, model.digest, digest))])
"""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import msgspec

from ...spectra.block import Block, Labels, Picture, Place
from ...spectra.errors import SpectideError
from ...spectra.files import write_whole
from ...spectra.room import waits_for_room
from ...spectra.status import Status
from .entries import Entries, json
from .format import JOURNAL, SCHEMA, claim, has_tables, lock, model_file, refusing
from .records import Answer
from .revisions import Revisions

Level = Literal["info", "warning", "error"]
OUTDATED = "current AND model != ? AND outcome IN ('classified', 'recorded', 'failed')"


class StorableModel(Protocol):
    @property
    def digest(self) -> str: ...
    @property
    def content(self) -> bytes: ...
    @property
    def classes(self) -> Sequence[str]: ...
    @property
    def colours(self) -> Sequence[str]: ...
    @property
    def reasons(self) -> Sequence[str]: ...


class Journal:
    """Makes the run folder or resumes it. Use it from one thread at a time."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        claim(self.folder)
        with ExitStack() as stack, refusing(self.folder, "open"):
            stack.enter_context(closing(lock(self.folder)))
            self._db = sqlite3.connect(
                self.folder / JOURNAL, timeout=30, isolation_level=None, check_same_thread=False
            )
            stack.enter_context(closing(self._db))
            self.resumed = has_tables(self._db, self.folder)
            self._db.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                "PRAGMA fullfsync = ON; PRAGMA wal_autocheckpoint = 256;"
                "PRAGMA journal_size_limit = 16777216"
            )
            if not self.resumed:
                self._db.executescript(SCHEMA)
                _flush_folder(self.folder.absolute().parent)
            self._entries = Entries(self._db)
            self._one, self._insert = self._entries.one, self._entries.insert
            self.model: str = self.recall("model") or ""  # the digest of the model in use
            self._opened_at = self._entries.change
            self._revisions = Revisions(self._db, self._entries)
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # An open viewer would keep SQLite from moving the last results into the main file.
        with self._open, suppress(sqlite3.Error):
            self._db.executescript("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)")

    def use_model(self, model: StorableModel, *, switch: bool = False) -> None:
        """Refuses another model than the run's, unless the user asked to `switch` to it.

        Results that the model gave earlier become current again, all at once.
        """
        if self.model not in ("", model.digest) and not switch and any(self._entries.counts):
            raise SpectideError(
                f"{self.folder} holds results of another model. To resume the run, leave out -m; "
                "to use this model, apply it in the viewer or give another folder to -o."
            )
        path = self.model_path(model.digest)
        if not path.is_file() or path.read_bytes() != model.content:
            write_whole(path, model.content)
            _flush_folder(self.folder)
        with self._transaction():
            self._insert(
                "OR IGNORE INTO models",
                digest=model.digest,
                file=path.relative_to(self.folder).as_posix(),
                added=time.time(),
                classes=json([str(name) for name in model.classes]),
                colours=json(model.colours),
                reasons=json(model.reasons),
            )
            self._insert("OR REPLACE INTO run", key="model", value=model.digest)
            for entry, source in self._db.execute(
                "SELECT earlier.id, source FROM entries shown JOIN entries earlier"
                " USING (source, revision) WHERE shown.current AND shown.model != ?1"
                " AND earlier.model = ?1 AND earlier.outcome = 'classified'",
                (model.digest,),
            ).fetchall():
                self._entries.make_current(entry, source)
        self.model = model.digest

    def has_model(self, digest: str) -> bool:
        return bool(self._one("SELECT 1 FROM models WHERE digest = ?", digest))

    def model_path(self, digest: str) -> Path:
        return model_file(self.folder, digest)

    @waits_for_room
    def add_picture(self, picture: Picture) -> None:
        """Announces a picture, or enlarges it. It never shrinks, so no result is cut off."""
        with self._transaction():
            self._db.execute(
                "INSERT INTO pictures VALUES (?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET"
                " name = excluded.name, rows = max(rows, excluded.rows), announced = 1,"
                " cols = max(cols, excluded.cols),"
                " pixel_um = coalesce(excluded.pixel_um, pixel_um)",
                (picture.key, picture.name, picture.rows, picture.cols, picture.pixel_um),
            )

    @waits_for_room
    def admit(self, block: Block) -> bool:
        """Whether the block needs classifying. Call it for blocks in the order they are seen.

        The revision admitted last is its source's newest, whatever the order of the answers and
        the files' dates. A block that failed before the run was resumed is tried again.
        """
        with refusing(self.folder, "read"):
            known = self._revisions.known(block, self.model)
            has_moved = self._revisions.has_moved(block)
        if has_moved:
            with self._transaction():
                self._revisions.follow_move(block)
        self._revisions.take_as_newest(block)
        if known is None or (known.outcome == "failed" and known.change <= self._opened_at):
            return True
        if not known.current:  # the file is back to what it was
            with self._transaction():
                self._revisions.promote(known.id, block.source)
        return False

    def later_name(self, block: Block) -> str | None:
        return self._revisions.later_name(block)

    def outdated(self) -> list[str]:
        """The sources whose current answer is not by the model in use, the latest last."""
        query = f"SELECT source FROM entries WHERE {OUTDATED} ORDER BY id"
        return [source for (source,) in self._db.execute(query, (self.model,))]

    def outdated_block(self, source: str) -> Block | None:
        query = (
            f"SELECT block FROM entries JOIN details ON entry = id WHERE {OUTDATED} AND source = ?"
        )
        text = self._one(query, self.model, source)
        return msgspec.json.decode(text, type=Block) if text else None

    @waits_for_room
    def commit(self, answers: Sequence[Answer]) -> None:
        """Stores all of the answers or none. One that is there already changes nothing."""
        with self._transaction():
            for block, answer in answers:
                self._revisions.store(block, answer, self.model)

    @waits_for_room
    def mark_missing(
        self, items: Sequence[tuple[str, Place | Labels | None]], reason: str = "never arrived"
    ) -> None:
        """Each item is a source and its place, or its metadata, such as plate and well.

        A source that has a result keeps it, and one that arrives later replaces its mark.
        """
        with self._transaction():
            for source, where in items:
                if not (self._is_current(source) or self._was_renamed(where)):
                    query = (
                        "SELECT id FROM entries WHERE source = ? AND revision = '' AND model = ?"
                    )
                    entry = self._one(query, source, self.model)
                    entry = entry or self._entries.add_missing(source, self.model, where, reason)
                    self._entries.make_current(entry, source)

    @waits_for_room
    def withdraw(self, sources: Sequence[str]) -> None:
        if held := list(filter(self._is_current, sources)):
            with self._transaction():
                for source in held:
                    self._entries.retire(source)

    @waits_for_room
    def event(self, message: str, level: Level = "info", source: str | None = None) -> None:
        with self._transaction():
            self._insert(
                "INTO events", time=time.time(), level=level, message=message, source=source
            )

    @waits_for_room
    def remember(self, key: str, value: str | float) -> None:
        """Keeps a fact of the whole run, such as the folder that it watches."""
        with self._transaction():
            self._insert("OR REPLACE INTO run", key=key, value=value)

    def recall(self, key: str) -> Any:
        return self._one("SELECT value FROM run WHERE key = ?", key)

    def counts(self) -> dict[Status, int]:
        """Current results by status."""
        return dict(zip(Status, self._entries.counts, strict=True))

    def has_entries(self) -> bool:
        return bool(self._one("SELECT 1 FROM entries WHERE current AND outcome != 'passed'"))

    def unfinished(self) -> int:
        """Sources that failed as a whole or are missing, unlike spectra that failed a check."""
        query = "SELECT count(*) FROM entries WHERE current AND outcome IN ('failed', 'missing')"
        return int(self._one(query))

    def recorded(self) -> int:
        """Sources that came while the run had no model, and have not been classified since."""
        return int(self._one("SELECT count(*) FROM entries WHERE current AND outcome = 'recorded'"))

    def _is_current(self, source: str) -> bool:
        return bool(self._one("SELECT 1 FROM entries WHERE source = ? AND current", source))

    def _was_renamed(self, where: Place | Labels | None) -> bool:
        query = "SELECT NOT announced FROM pictures WHERE key = ?"
        return isinstance(where, Place) and bool(self._one(query, where.picture))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        counts = self._entries.counts
        self._entries.change += 1
        try:
            with refusing(self.folder, "write to"), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except BaseException:
            self._entries.counts = counts
            raise


def _flush_folder(folder: Path) -> None:
    if os.name == "posix" and os.access(folder, os.R_OK):  # Windows cannot open a folder
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
