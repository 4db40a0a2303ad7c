"""The statements that add entries to the journal and decide which of them are current.

Whatever writes here runs within one of `Journal`'s transactions.
"""

import os
import sqlite3
import time
from typing import Any

import msgspec

from ...spectra.block import Block, Labels, Place
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from .format import OVERVIEW_STEP
from .pixels import laid_out
from .records import DTYPES, Columns, Failure, Recorded, Result, Verdict


class Entries:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        self.change: int = self.one("SELECT coalesce(max(change), 0) FROM entries")
        query = "SELECT key, sum(value) FROM entries, json_each(status_counts) WHERE current"
        totals = dict(self._db.execute(f"{query} GROUP BY key"))
        self.counts: list[int] = [totals.get(status, 0) for status in Status]

    def add(self, block: Block, verdict: Verdict, model: str) -> int:
        place, pixels, meta = block.place, None, {}
        fields: dict[str, Any] = {"path": block.data.path, "written": block.written}
        if isinstance(verdict, Result | Recorded):
            fields |= self._read_fields(block, verdict)
            if block.inferred:
                fields |= {"inferred": 1, "status_counts": json([0] * len(Status))}
            meta = verdict.meta if isinstance(verdict, Result) else {}
            if place is None and (grid := verdict.grid):
                place, pixels = Place(block.source, 0, 0, grid.rows, grid.cols), grid.pixels
                self._db.execute(
                    "INSERT INTO pictures VALUES (?, ?, 0, 0, ?, 0)"
                    " ON CONFLICT DO UPDATE SET pixel_um = excluded.pixel_um",
                    (block.source, block.source, grid.pixel_um),
                )
        else:
            status = Status.FAILED if isinstance(verdict, Failure) else None
            fields |= _uniform(status, place, verdict.reason)
        entry = self._add_entry(block.source, block.revision, model, place, **fields)
        meta = meta | _repeated(block.meta, fields["spectra"])
        stored = json(meta) if meta else None
        self.insert("INTO details", entry=entry, pixels=pixels, meta=stored, block=json(block))
        if isinstance(verdict, Result):
            self._add_arrays(entry, verdict, place, pixels)
        return entry

    def add_missing(
        self, source: str, model: str, where: Place | Labels | None, reason: str
    ) -> int:
        place = where if isinstance(where, Place) else None
        entry = self._add_entry(source, "", model, place, **_uniform(Status.MISSING, place, reason))
        if isinstance(where, dict):
            self.insert("INTO details", entry=entry, meta=json(_repeated(where, 1)))
        return entry

    def make_current(self, entry: int, source: str) -> None:
        self.retire(source)
        self._db.execute(
            "UPDATE entries SET current = 1, change = ? WHERE id = ?", (self.change, entry)
        )
        self._tally(source, 1)

    def retire(self, source: str) -> None:
        self._tally(source, -1)
        self._db.execute(
            "UPDATE entries SET current = 0, change = ? WHERE source = ? AND current",
            (self.change, source),
        )

    def retire_former_name(self, entry: int) -> None:
        """Of a file with the same date, content and position that is no longer where it was.

        Two failures, and tiles that were read for other bands or not at all, have no content to
        compare.
        """
        twin = (
            "SELECT old.source, old.path, old.picture, old.path = new.path AND new.picture IS NULL"
            " FROM entries new JOIN entries old INDEXED BY by_content"
            " ON old.written = new.written AND old.row IS new.row AND old.col IS new.col"
            " WHERE new.id = ?1 AND old.current AND old.source != new.source AND"
        )
        for source, path, picture, relabelled in self._db.execute(
            f"{twin} old.digest = new.digest UNION ALL"
            f" {twin} old.revision = new.revision"
            " AND (new.outcome = 'failed' OR new.picture != new.source)"
            " AND iif(new.outcome = 'failed', old.outcome = 'failed',"
            " old.model != new.model OR new.model = '')",
            (entry,),
        ).fetchall():
            if relabelled or not os.path.lexists(path):
                self.retire(source)
                self._drop_if_empty(picture)
                return

    def announce_picture(self, entry: int) -> None:
        """Again, for a mosaic that has its former name back."""
        self._db.execute(
            "UPDATE pictures SET announced = 1 WHERE NOT announced"
            " AND key = (SELECT picture FROM entries WHERE id = ? AND picture != source)",
            (entry,),
        )

    def insert(self, into: str, **values: Any) -> int:
        marks = ", ".join("?" * len(values))
        query = f"INSERT {into} ({', '.join(values)}) VALUES ({marks})"
        return self._db.execute(query, tuple(values.values())).lastrowid or 0

    def one(self, query: str, *parameters: Any) -> Any:
        row = self._db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def _drop_if_empty(self, picture: str | None) -> None:
        within = "FROM entries WHERE picture = ? AND current"
        if not self.one(f"SELECT 1 {within} AND outcome != 'missing'", picture):
            self._db.execute("UPDATE pictures SET announced = 0 WHERE key = ?", (picture,))
            for (gap,) in self._db.execute(f"SELECT source {within}", (picture,)).fetchall():
                self.retire(gap)

    def _read_fields(self, block: Block, verdict: Result | Recorded) -> dict[str, Any]:
        fields = _uniform(None, None, "") | {"outcome": "recorded", "notes": json(verdict.notes)}
        if verdict.digest:
            value, offset, length = msgspec.structs.astuple(verdict.digest)
            fields |= {"digest": value, "digest_offset": offset, "digest_length": length}
        if isinstance(verdict, Recorded):
            return fields
        query = "SELECT json_array_length(classes) FROM models WHERE digest = ?"
        _check(block, verdict, self.one(query, verdict.model))
        return fields | {
            "outcome": "classified",
            "spectra": len(verdict),
            "status_counts": json(verdict.status_counts),
            "class_counts": json(verdict.class_counts),
        }

    def _add_arrays(
        self, entry: int, result: Result, place: Place | None, pixels: bytes | None
    ) -> None:
        arrays = {name: getattr(result, name) for name in DTYPES}
        self.insert("INTO arrays", entry=entry, **arrays)
        if place:
            overview = {
                name: laid_out(name, stored, place, pixels, OVERVIEW_STEP).tobytes()
                for name, stored in arrays.items()
            }
            self.insert("INTO overviews", entry=entry, **overview)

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
        return self.insert(
            "INTO entries",
            source=source,
            revision=revision,
            model=model,
            current=0,
            change=self.change,
            committed=time.time(),
            **defaults | fields,
        )

    def _tally(self, source: str, sign: int) -> None:
        query = "SELECT status_counts FROM entries WHERE source = ? AND current"
        if counts := self.one(query, source):
            pairs = zip(self.counts, msgspec.json.decode(counts), strict=True)
            self.counts = [total + sign * count for total, count in pairs]


def _uniform(status: Status | None, place: Place | None, reason: str) -> dict[str, Any]:
    """The fields of an entry without arrays, whose spectra, if any, all have one status."""
    spectra = 0 if status is None else place.rows * place.cols if place else 1
    return {
        "outcome": "passed" if status is None else status.text,
        "spectra": spectra,
        "status_counts": json([spectra * (each is status) for each in Status]),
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


def json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _repeated(labels: Labels, rows: int) -> Columns:
    return {name: [cell] * rows for name, cell in labels.items()}
