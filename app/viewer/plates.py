"""A plate run's tables, and the operator's orders to a run."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ...stream.journal.reader import JournalReader
from ...stream.plates.tables import PlateTables

Text = Annotated[str, Meta(max_length=1000)]


class PlateQuery(Struct):
    plate: str = ""


class Order(Struct):
    do: Literal["pause", "resume", "answer"]
    question: Text = ""
    answer: Text = ""


class Plates:
    """Reads the tables again only when the journal has changed. Use it from the reader's thread."""

    def __init__(self, reader: JournalReader) -> None:
        self._reader = reader
        self._version, self._tables = reader.version(), PlateTables(reader.folder)

    def standing(self) -> dict[str, Any]:
        if (version := self._reader.version()) != self._version:
            self._version, self._tables = version, PlateTables(self._reader.folder)
        calls = Counter(patient["call"] for patient in self._tables.patients)
        return {
            "plates": self._tables.plates,
            "calls": list(calls.items()),
            "plates_version": version,
        }

    def of(self, query: PlateQuery) -> dict[str, Any]:
        """One plate's wells, and the whole run's patients and controls."""
        wells = [well for well in self._tables.wells if well["plate"] == query.plate]
        return {
            "wells": wells,
            "patients": self._tables.patients,
            "controls": self._tables.controls,
        }


def obey(folder: Path, order: Order) -> None:
    from ...stream.control import OperatorAnswer, Pause, Resume, send

    if order.do == "answer":
        send(folder, OperatorAnswer(question=order.question, answer=order.answer))
    else:
        send(folder, Pause() if order.do == "pause" else Resume())
