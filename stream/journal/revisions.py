"""Which of a source's revisions the journal knows, and which of them is the newest.

Whatever writes here runs within one of `Journal`'s transactions.
"""

import os
import sqlite3
from collections import OrderedDict
from typing import NamedTuple

from ...spectra.block import Block
from .entries import Entries, json
from .records import Result, Verdict

MOST_REMEMBERED = 20_000  # sources' newest revisions: twice as many as may await an answer
MOVED = "FROM entries WHERE source = ?1 AND revision = ?2 AND path != ?3"


class Known(NamedTuple):
    id: int
    outcome: str
    current: bool
    change: int


class Revisions:
    def __init__(self, database: sqlite3.Connection, entries: Entries) -> None:
        self._db, self._entries = database, entries
        self._newest: OrderedDict[str, str] = OrderedDict()

    def known(self, block: Block, model: str) -> Known | None:
        row = self._db.execute(
            "SELECT id, outcome, current, change FROM entries"
            " WHERE source = ? AND revision = ? AND model = ?",
            (block.source, block.revision, model),
        ).fetchone()
        return Known(*row) if row else None

    def take_as_newest(self, block: Block) -> None:
        self._newest[block.source] = block.revision
        self._newest.move_to_end(block.source)
        if len(self._newest) > MOST_REMEMBERED:
            self._newest.popitem(last=False)

    def store(self, block: Block, verdict: Verdict, model_in_use: str) -> None:
        model = verdict.model if isinstance(verdict, Result) else model_in_use
        known, is_in_use = self.known(block, model), model == model_in_use
        if known and known.outcome != "failed":
            if not known.current and is_in_use and self._is_newest(block, is_in_use):
                self.promote(known.id, block.source)
            return
        if known:  # a second try replaces a failure
            if known.current:
                self._entries.retire(block.source)
            self._db.execute("DELETE FROM details WHERE entry = ?", (known.id,))
            self._db.execute("DELETE FROM entries WHERE id = ?", (known.id,))
        entry = self._entries.add(block, verdict, model)
        if self._is_newest(block, is_in_use):
            self.promote(entry, block.source)

    def promote(self, entry: int, source: str) -> None:
        self._entries.make_current(entry, source)
        self._entries.announce_picture(entry)
        self._entries.retire_former_name(entry)

    def later_name(self, block: Block) -> str | None:
        """For a file that went before it was read: a source of its exact date, size and place."""
        if block.written % 1 == 0 or os.path.lexists(block.data.path):  # many share a whole second
            return None
        row, col = (block.place.row, block.place.col) if block.place else (0, 0)
        name: str | None = self._entries.one(
            "SELECT source FROM entries WHERE current AND written = ? AND revision = ?"
            " AND source != ? AND coalesce(row, 0) = ? AND coalesce(col, 0) = ?",
            *(block.written, block.revision, block.source, row, col),
        )
        return name

    def has_moved(self, block: Block) -> bool:
        key = (block.source, block.revision, block.data.path)
        return bool(self._entries.one(f"SELECT 1 {MOVED}", *key))

    def follow_move(self, block: Block) -> None:
        """Keeps track of data that have moved together, so that they can be read again."""
        key = (block.source, block.revision, block.data.path)
        self._db.execute(
            f"UPDATE details SET block = ?4 WHERE entry IN (SELECT id {MOVED})", (*key, json(block))
        )
        self._db.execute(f"UPDATE entries SET path = ?3 WHERE id IN (SELECT id {MOVED})", key)

    def _is_newest(self, block: Block, by_model_in_use: bool) -> bool:
        current = self._db.execute(
            "SELECT revision, written FROM entries"
            " WHERE source = ? AND current AND outcome != 'missing'",
            (block.source,),
        ).fetchone()
        if current is None:
            return True
        if current[0] == block.revision:
            return by_model_in_use
        if block.source in self._newest:
            return self._newest[block.source] == block.revision
        return bool(block.written >= current[1])
