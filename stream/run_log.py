"""What a run tells its user: in the journal, as it goes, and at its end."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..spectra.block import Block, Remark
from .journal.writer import Journal

MOST_NOTES = 20  # in the log; each result keeps all of its own


@dataclass
class Ending:
    usable: int = 0  # of the source's blocks, those that have a result, from now or from before
    cut_short: bool = False  # by a request to stop
    first_error: str | None = None
    first_passed_over: str | None = None
    source_errors: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # sources that could not be reclassified


class RunLog:
    def __init__(self, journal: Journal, show: Callable[[Remark], None]) -> None:
        self.ending = Ending()
        self._journal, self._show = journal, show
        self._told: set[str] = set()
        self._notes: set[str] = set()

    def tell(self, remark: Remark, source: str | None = None) -> None:
        if remark.level == "error":
            self.ending.first_error = self.ending.first_error or remark.message
        self._journal.event(remark.message, remark.level, source)
        self._show(remark)

    def pass_on(self, remark: Remark) -> None:
        """One of the source's own."""
        if remark.level == "error":
            self.ending.source_errors.append(remark.message)
        self.tell(remark)

    def tell_once(self, remark: Remark) -> None:
        if remark.message not in self._told and len(self._told) < 1000:
            self._told.add(remark.message)
            self.tell(remark)

    def note(self, notes: Iterable[str], source: str) -> None:
        for note in notes:
            if note not in self._notes and len(self._notes) < MOST_NOTES:
                self._notes.add(note)
                self.tell(Remark(f"{source}: {note}"), source)


def naming_the_source(reason: str, block: Block) -> str:
    """Results are passed on, and must neither tell nor depend on where the data were kept."""
    path = block.data.path
    reason = reason.replace(path, block.source)
    folder = path[: path.rfind(os.sep) + 1]
    return reason.replace(folder, "") if len(folder) > 1 else reason
