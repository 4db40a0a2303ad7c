"""The one writer of a run folder. What a method has returned from is on the disk.

with Journal(folder) as journal:
    journal.use_model(model)
    journal.add_picture(picture)
    if journal.admit(block):
        journal.commit([(block, Result.of(prediction, model.digest, digest))])
"""

from __future__ import annotations

import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, Protocol, Self

import msgspec

from ..spectra.block import Block, Picture, Place
from ..spectra.errors import SpectideError
from ..spectra.status import Status
from .journal_format import JOURNAL, LOCK, MODELS, OVERVIEW_STEP, SCHEMA, has_tables, lock, refusing
from .journal_pixels import laid_out
from .journal_records import DTYPES, Answer, Columns, Failure, PassedOver, Result

Level = Literal["info", "warning", "error"]
LITTER = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}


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
        _claim(self.folder)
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
            self.model: str = self.recall("model") or ""  # the digest of the model in use
            self.change: int = self._one("SELECT coalesce(max(change), 0) FROM entries")
            self._opened_at = self.change
            self._newest: dict[str, str] = {}
            self._counts = self._count()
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
        """Refuses another model than the run's, unless the user asked to `switch` to it."""
        if self.model not in ("", model.digest) and not switch and any(self._counts):
            raise SpectideError(
                f"{self.folder} holds results of another model. To resume the run, use its copy "
                f"of that model, {self.model_path(self.model)}; to use this one, give another "
                "folder to -o."
            )
        path = self.model_path(model.digest)
        if not path.is_file() or path.read_bytes() != model.content:
            _write_durably(path, model.content)
        with self._transaction():
            self._insert(
                "OR IGNORE INTO models",
                digest=model.digest,
                file=path.relative_to(self.folder).as_posix(),
                added=time.time(),
                classes=_json([str(name) for name in model.classes]),
                colours=_json(model.colours),
                reasons=_json(model.reasons),
            )
            self._insert("OR REPLACE INTO run", key="model", value=model.digest)
        self.model = model.digest

    def model_path(self, digest: str) -> Path:
        return self.folder / MODELS / f"{re.sub(r'[^0-9A-Za-z]', '-', digest)}.onnx"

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

    def admit(self, block: Block) -> bool:
        """Whether the block needs classifying. Call it for blocks in the order they are seen.

        The revision admitted last is its source's newest, whatever the order of the answers and
        the files' dates. A block that failed before the run was resumed is tried again.
        """
        with refusing(self.folder, "read"):
            known = self._db.execute(
                "SELECT id, current, outcome = 'failed' AND change <= ? FROM entries"
                " WHERE source = ? AND revision = ? AND model = ?",
                (self._opened_at, block.source, block.revision, self.model),
            ).fetchone()
        self._newest[block.source] = block.revision
        if known is None or known[2]:
            return True
        if not known[1]:  # the file, or the model, is back to what it was
            with self._transaction():
                self._make_current(known[0], block.source)
        return False

    def commit(self, answers: Iterable[Answer]) -> None:
        """Stores all of the answers or none. One that is there already changes nothing."""
        with self._transaction():
            for block, answer in answers:
                self._store(block, answer)

    def mark_missing(
        self, items: Iterable[tuple[str, Place | Columns | None]], reason: str = "never arrived"
    ) -> None:
        """Each item is a source and its place, or one row of metadata such as plate and well.

        A source that has a result keeps it, and one that arrives later replaces its mark.
        """
        with self._transaction():
            for source, where in items:
                if self._one("SELECT 1 FROM entries WHERE source = ? AND current", source):
                    continue
                place = where if isinstance(where, Place) else None
                entry = self._add_entry(
                    source, "", self.model, place, **_uniform(Status.MISSING, place, reason)
                )
                if isinstance(where, dict):
                    self._insert("INTO details", entry=entry, meta=_json(where))
                self._make_current(entry, source)

    def event(self, message: str, level: Level = "info", source: str | None = None) -> None:
        with self._transaction():
            self._insert(
                "INTO events", time=time.time(), level=level, message=message, source=source
            )

    def remember(self, key: str, value: str | float) -> None:
        """Keeps a fact of the whole run, such as the folder that it watches."""
        with self._transaction():
            self._insert("OR REPLACE INTO run", key=key, value=value)

    def recall(self, key: str) -> Any:
        return self._one("SELECT value FROM run WHERE key = ?", key)

    def counts(self) -> dict[Status, int]:
        """Current results by status."""
        return dict(zip(Status, self._counts, strict=True))

    def unfinished(self) -> int:
        """Sources that failed as a whole or are missing, unlike spectra that failed a check."""
        query = "SELECT count(*) FROM entries WHERE current AND outcome IN ('failed', 'missing')"
        return int(self._one(query))

    def _store(self, block: Block, answer: Result | Failure | PassedOver) -> None:
        model = answer.model if isinstance(answer, Result) else self.model
        key = (block.source, block.revision, model)
        known = self._db.execute(
            "SELECT id, outcome, current FROM entries"
            " WHERE source = ? AND revision = ? AND model = ?",
            key,
        ).fetchone()
        if known and known[1] != "failed":
            return
        if known:  # a second try replaces a failure
            if known[2]:
                self._retire(block.source)
            self._db.execute("DELETE FROM details WHERE entry = ?", known[:1])
            self._db.execute("DELETE FROM entries WHERE id = ?", known[:1])
        origin: dict[str, Any] = {"path": block.data.path, "written": block.written}
        if isinstance(answer, Result):
            entry = self._add_result(block, answer, origin)
        else:
            status = Status.FAILED if isinstance(answer, Failure) else None
            fields = _uniform(status, block.place, answer.reason)
            entry = self._add_entry(
                block.source, block.revision, model, block.place, **fields, **origin
            )
            self._insert("INTO details", entry=entry, data=_json(block.data))
        if self._is_newest(block, model):
            self._make_current(entry, block.source)

    def _is_newest(self, block: Block, model: str) -> bool:
        current = self._db.execute(
            "SELECT revision, written FROM entries"
            " WHERE source = ? AND current AND outcome != 'missing'",
            (block.source,),
        ).fetchone()
        if current is None:
            return True
        if current[0] == block.revision:
            return model == self.model
        if block.source in self._newest:
            return self._newest[block.source] == block.revision
        return bool(block.written >= current[1])

    def _add_result(self, block: Block, result: Result, origin: dict[str, Any]) -> int:
        classes = self._one(
            "SELECT json_array_length(classes) FROM models WHERE digest = ?", result.model
        )
        grid = result.grid if block.place is None and len(result) else None
        place = Place(block.source, 0, 0, grid.rows, grid.cols) if grid else block.place
        _check(block, result, classes)
        if result.digest:
            value, offset, length = msgspec.structs.astuple(result.digest)
            origin = {**origin, "digest": value, "digest_offset": offset, "digest_length": length}
        if grid:
            self._db.execute(
                "INSERT INTO pictures VALUES (?, ?, 0, 0, ?, 0)"
                " ON CONFLICT DO UPDATE SET pixel_um = excluded.pixel_um",
                (block.source, block.source, grid.pixel_um),
            )
        entry = self._add_entry(
            block.source,
            block.revision,
            result.model,
            place,
            outcome="classified",
            spectra=len(result),
            status_counts=_json(result.status_counts),
            class_counts=_json(result.class_counts),
            notes=_json(result.notes),
            **origin,
        )
        pixels = grid.pixels if grid else None
        meta = _json(result.meta) if result.meta else None
        self._insert("INTO details", entry=entry, pixels=pixels, meta=meta, data=_json(block.data))
        arrays = {name: getattr(result, name) for name in DTYPES}
        self._insert("INTO arrays", entry=entry, **arrays)
        if place:
            overview = {
                name: laid_out(name, stored, place, pixels, OVERVIEW_STEP).tobytes()
                for name, stored in arrays.items()
            }
            self._insert("INTO overviews", entry=entry, **overview)
        return entry

    def _add_entry(
        self, source: str, revision: str, model: str, place: Place | None, **fields: Any
    ) -> int:
        defaults = {"class_counts": "[]", "notes": "[]", "reason": ""}
        if place:
            defaults |= msgspec.structs.asdict(place)
            self._db.execute(
                "INSERT INTO pictures VALUES (?1, ?1, ?2, ?3, NULL, 1) ON CONFLICT DO UPDATE"
                " SET rows = max(rows, ?2), cols = max(cols, ?3) WHERE rows < ?2 OR cols < ?3",
                (place.picture, place.row + place.rows, place.col + place.cols),
            )
        return self._insert(
            "INTO entries",
            source=source,
            revision=revision,
            model=model,
            current=0,
            change=self.change,
            committed=time.time(),
            **defaults | fields,
        )

    def _make_current(self, entry: int, source: str) -> None:
        self._retire(source)
        self._db.execute(
            "UPDATE entries SET current = 1, change = ? WHERE id = ?", (self.change, entry)
        )
        self._tally(source, 1)

    def _retire(self, source: str) -> None:
        self._tally(source, -1)
        self._db.execute(
            "UPDATE entries SET current = 0, change = ? WHERE source = ? AND current",
            (self.change, source),
        )

    def _tally(self, source: str, sign: int) -> None:
        query = "SELECT status_counts FROM entries WHERE source = ? AND current"
        if counts := self._one(query, source):
            pairs = zip(self._counts, msgspec.json.decode(counts), strict=True)
            self._counts = [total + sign * count for total, count in pairs]

    def _count(self) -> list[int]:
        query = "SELECT key, sum(value) FROM entries, json_each(status_counts) WHERE current"
        totals = dict(self._db.execute(f"{query} GROUP BY key"))
        return [totals.get(status, 0) for status in Status]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        counts = self._counts
        self.change += 1
        try:
            with refusing(self.folder, "write to"), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except BaseException:
            self._counts = counts
            raise

    def _insert(self, into: str, **values: Any) -> int:
        marks = ", ".join("?" * len(values))
        query = f"INSERT {into} ({', '.join(values)}) VALUES ({marks})"
        return self._db.execute(query, tuple(values.values())).lastrowid or 0

    def _one(self, query: str, *parameters: Any) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None


def _uniform(status: Status | None, place: Place | None, reason: str) -> dict[str, Any]:
    """The fields of an entry without arrays, whose spectra, if any, all have one status."""
    spectra = 0 if status is None else place.rows * place.cols if place else 1
    return {
        "outcome": "passed" if status is None else status.text,
        "spectra": spectra,
        "status_counts": _json([spectra * (each is status) for each in Status]),
        "reason": reason,
    }


def _check(block: Block, result: Result, classes: int | None) -> None:
    if classes is None:
        raise SpectideError(f"The result for {block.source} is from a model that the run lacks.")
    count = block.place.rows * block.place.cols if block.place else len(result)
    sizes = {"status": 1, "class_index": 2, "confidence": 4, "reason": 1}
    sizes["probability"] = 2 * classes
    if any(len(getattr(result, name)) != count * size for name, size in sizes.items()):
        raise SpectideError(f"The result for {block.source} does not fit its {count} spectra.")


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _claim(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise SpectideError(f"{folder} is a file. Give a new or empty folder to -o.")
    folder.mkdir(parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()} - LITTER
    if names and JOURNAL not in names:
        raise SpectideError(
            f"{folder} is not a run folder and is not empty: it holds {min(names)}. "
            "Give a new or empty folder to -o."
        )


def _write_durably(path: Path, content: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    _flush_folder(path.parent)
    _flush_folder(path.parent.parent)


def _flush_folder(folder: Path) -> None:
    if os.name == "posix" and os.access(folder, os.R_OK):  # Windows cannot open a folder
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
