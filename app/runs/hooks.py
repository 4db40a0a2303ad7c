"""What a caller gives to a run, and gets from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from ...acquisition.watching.file_blocks import Identify
from ...spectra.block import Block, Finding, Past, Remark
from ...spectra.spectra import Kind
from ...spectra.status import Status
from ...stream.control import Steering
from ...stream.journal.records import Answer
from ...stream.journal.writer import Journal
from ...stream.run_log import Ending

if TYPE_CHECKING:
    from ...models.model import Model


@dataclass(frozen=True)
class Settings:
    kind: Kind | None = None
    unit: str | None = None
    workers: int | None = None
    listen: str | None = None
    keys: Path | None = None
    cluster: str | None = None  # a Dask scheduler, in place of our own workers
    metrics: str | None = None  # [HOST:]PORT
    headless: bool = False
    port: int = 0
    browser: bool = True
    wells: bool = False  # whether single OPUS spectra are expected


@dataclass(frozen=True)
class Opened:
    journal: Journal  # not for the source's own thread
    past: Past
    model: Model | None
    stop: Event


@dataclass(frozen=True)
class Outcome:
    counts: dict[Status, int]
    unfinished: int  # files and tiles that failed as a whole or never came
    recorded: int  # those that wait for a model
    ending: Ending
    resumed: bool

    @property
    def exit_status(self) -> int:
        ending = self.ending
        return int(bool(self.unfinished or ending.cut_short or ending.source_errors or ending.kept))


@dataclass(frozen=True)
class Hooks:
    """Called on the coordinator's thread, but for the last two, which run on the watcher's.

    `remark` hears of a full disk on whichever thread meets it.
    """

    opened: Callable[[Opened], None] = lambda opened: None
    ready: Callable[[], None] = lambda: None  # the workers have their model
    committed: Callable[[Sequence[Answer]], None] = lambda answers: None
    known: Callable[[Block], None] = lambda block: None  # the journal has its answer already
    switching: Callable[[Model], None] = lambda model: None  # may refuse a model that is applied
    command: Callable[[Steering], None] | None = None  # may refuse with `SpectideError`
    remark: Callable[[Remark], None] = lambda remark: None
    closing: Callable[[Journal], None] = lambda journal: None  # however the run ends
    done: Callable[[Outcome], None] = lambda outcome: None  # the run is closed
    identify: Identify | None = None  # gives a file's block its identity and metadata
    at_end: Callable[[], Iterable[Finding]] = tuple
