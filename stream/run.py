"""A run folder, as users' scripts read it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pandas as pd

from ..spectra.block import Picture
from ..spectra.errors import SpectideError
from ..spectra.status import Status
from .journal.inferred import INFERRED, count_inferred
from .journal.reader import Event, JournalReader
from .journal.table import ResultTable
from .maps import Legend
from .plates.tables import PlateTables

SOURCE_COLUMNS = (
    *("source", "revision", "outcome", "current", "spectra", "reason", "notes", "path"),
    *("digest", "digest_offset", "digest_length", "model", "written", "committed"),
)


def open_run(folder: str | os.PathLike[str]) -> Run:
    """A run that has ended or is still going. Nothing is held open between calls."""
    return Run(folder)


class Run:
    """Each call reads what has been committed by then."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        JournalReader(folder).close()

    def __repr__(self) -> str:
        return f"<Run: {self.folder}>"

    def results(self, *, probabilities: bool = False, history: bool = False) -> pd.DataFrame:
        """A row per spectrum: pictures row by row from the top, then other files by name.

        `probabilities` adds a column `p_NAME` for each class. `history` adds the results that a
        newer revision or model replaced, and the columns `revision`, `current` and `committed`.
        """
        chunks = self.chunks(probabilities=probabilities, history=history)
        return pd.concat(chunks, ignore_index=True)

    def chunks(
        self, rows: int = 500_000, *, probabilities: bool = False, history: bool = False
    ) -> Iterator[pd.DataFrame]:
        """The rows of `results`, at most `rows` at a time, for a run too large for memory."""
        if rows < 1:
            raise SpectideError(f"rows is {rows}. A chunk needs at least one row.")
        with JournalReader(self.folder) as reader:
            entries = reader.entries(history=history)
            table = ResultTable(reader, entries, probabilities=probabilities, history=history)
            for chunk in table.chunks(rows):
                coded = chunk.select_dtypes("category").items()
                text = {name: c.cat.categories.array.take(c.cat.codes) for name, c in coded}
                yield chunk.assign(**text)  # type: ignore[arg-type]

    @property
    def pictures(self) -> list[Picture]:
        with JournalReader(self.folder) as reader:
            return reader.pictures()

    @property
    def classes(self) -> list[str]:
        with JournalReader(self.folder) as reader:
            return Legend(reader.models()).classes

    def counts(self) -> dict[str, int]:
        """Current results by status, and the `inferred` pixels if there are any."""
        with JournalReader(self.folder) as reader:
            entries = reader.entries()
        counts = {status.text: sum(e.status_counts[status] for e in entries) for status in Status}
        inferred = count_inferred(entries)
        return counts | ({INFERRED: inferred} if inferred else {})

    def sources(self, *, history: bool = False) -> pd.DataFrame:
        """A row per tile or file: what became of it, its digest, and how it was converted."""
        with JournalReader(self.folder) as reader:
            entries = reader.entries(history=history)
        rows = [[getattr(entry, name) for name in SOURCE_COLUMNS] for entry in entries]
        frame = pd.DataFrame(rows, columns=SOURCE_COLUMNS)
        frame = frame.astype({"current": bool, "digest_offset": "Int64", "digest_length": "Int64"})
        frame["notes"] = frame["notes"].map(" ".join)
        frame = frame.sort_values(["source", "committed"], ignore_index=True)
        return _with_times(frame, "written", "committed")

    def plates(self) -> pd.DataFrame:
        """A row per plate: how far it is, and why its calls are withheld, if they are."""
        return PlateTables(self.folder).frame("plates")

    def wells(self) -> pd.DataFrame:
        """A row per well in use, also for blanks and for those that are not measured yet."""
        return PlateTables(self.folder).frame("wells")

    def patients(self) -> pd.DataFrame:
        """A row per patient of the plate map, with the call or the reason for none."""
        return PlateTables(self.folder).frame("patients")

    def controls(self) -> pd.DataFrame:
        """A row per control of each plate."""
        return PlateTables(self.folder).frame("controls")

    def events(self) -> pd.DataFrame:
        """Time, level, message and source of what happened, oldest first."""
        with JournalReader(self.folder) as reader:
            rows = [msgspec.structs.astuple(event) for event in reader.events()]
        return _with_times(pd.DataFrame(rows, columns=Event.__struct_fields__), "time").drop(
            columns="id"
        )


def _with_times(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    for name in names:
        frame[name] = pd.to_datetime(frame[name].astype(float), unit="s", utc=True)
    return frame
