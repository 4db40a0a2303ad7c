"""Wires a source of blocks to the workers, the journal, the progress display and the viewer."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from ..acquisition.file_blocks import Identify
from ..acquisition.finder import Finder, printable
from ..acquisition.watcher import follow_folder, survey
from ..spectra.block import Block, Finding, Past, Remark
from ..spectra.errors import SpectideError
from ..spectra.spectra import Kind
from ..spectra.status import Status
from ..stream.control import Control, Steering
from ..stream.coordinator import Coordinator, Observer
from ..stream.intake import Source
from ..stream.journal import Journal
from ..stream.journal_format import ENDING, JOURNAL
from ..stream.journal_records import Answer
from ..stream.notices import Notice, Publisher
from ..stream.pool import WorkerPool
from ..stream.resume import discard_new_run, past_of, settle_model
from ..stream.run_log import Ending
from .interrupts import stop_requests
from .progress import Progress, describe
from .viewer.launch import viewer

if TYPE_CHECKING:
    from ..models.model import Model


@dataclass(frozen=True)
class Settings:
    kind: Kind | None = None
    unit: str | None = None
    workers: int | None = None
    listen: str | None = None
    keys: Path | None = None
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
    ending: Ending
    resumed: bool

    @property
    def exit_status(self) -> int:
        ending = self.ending
        return int(bool(self.unfinished or ending.cut_short or ending.source_errors or ending.kept))


@dataclass(frozen=True)
class Hooks:
    """Called on the coordinator's thread, but for the last two, which run on the watcher's."""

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


USUAL, NO_HOOKS = Settings(), Hooks()


def run_source(
    source: Callable[[Opened], Source],
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings = USUAL,
    hooks: Hooks = NO_HOOKS,
) -> Outcome:
    """A whole run, until the source ends or Ctrl-C. The viewer then serves until Ctrl-C.

    With no model, it uses the run's own, or records blocks until one is applied.
    """
    with stop_requests() as stop, ExitStack() as serving:

        def served(opened: Opened) -> Source:
            if not settings.headless:
                page = viewer(run_folder, port=settings.port, browser=settings.browser)
                serving.enter_context(page)
            return source(opened)

        outcome = _run(served, model, run_folder, settings, hooks, stop, Progress())
        _summarise(outcome, run_folder)
        hooks.done(outcome)
        if not settings.headless and not stop.is_set():
            print("The viewer stays open until Ctrl-C.", flush=True)
            while not stop.is_set():
                time.sleep(0.1)
    return outcome


def watch_folder(
    folder: Path,
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings = USUAL,
    hooks: Hooks = NO_HOOKS,
    *,
    finished: Callable[[], bool] = lambda: False,
    idle_exit: float | None = None,
    on_ready: Callable[[], None] | None = None,
    on_done: Callable[[Outcome], None] | None = None,
    **changes: Any,
) -> Outcome:
    """Classifies what is written to `folder` until `finished()`, idleness or Ctrl-C.

    `finished` is polled from another thread. `changes` are fields of `settings`.
    """
    settings = replace(settings, **changes)
    hooks = replace(hooks, ready=on_ready or hooks.ready, done=on_done or hooks.done)
    if not folder.is_dir():
        raise SpectideError(f"{folder} is not a folder. Name the one that the instrument saves to.")
    folder = folder.resolve()
    _check_inputs([folder], run_folder)

    def source(opened: Opened) -> Source:
        def ended() -> bool:
            return opened.stop.is_set() or finished()

        finder = _finder(opened, [folder], settings, hooks)
        found = follow_folder(folder, finder, ended, exclude=run_folder, idle_exit=idle_exit)
        return _then(found, hooks.at_end)

    def ready() -> None:
        print(f"Watching {folder}. Ctrl-C ends the run.", flush=True)
        hooks.ready()

    return run_source(source, model, run_folder, settings, replace(hooks, ready=ready))


def classify_inputs(
    inputs: Sequence[Path],
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings = USUAL,
    hooks: Hooks = NO_HOOKS,
    **changes: Any,
) -> Outcome:
    """Classifies finished files and folders. Refuses inputs of which nothing can be used."""
    settings = replace(settings, **changes)
    for path in inputs:
        if not (path.is_dir() or path.is_file()):
            raise SpectideError(f"{path}: there is no such file or folder. Check the path.")
    # A link to a file keeps its own name, by which the rest of its set is found.
    paths = [
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in inputs
    ]
    _check_inputs(paths, run_folder)
    if model is None and not (run_folder / JOURNAL).is_file():
        raise SpectideError("A new run needs a model. Give one made by `spectide train` to -m.")

    def source(opened: Opened) -> Source:
        finder = _finder(opened, paths, settings, hooks)
        return _then(survey(paths, finder, exclude=run_folder), hooks.at_end)

    progress, existed = Progress(hold_remarks=settings.listen is None), run_folder.exists()
    with stop_requests() as stop:
        outcome = _run(source, model, run_folder, settings, hooks, stop, progress)
    ending = outcome.ending
    if not (ending.usable or ending.cut_short or ending.kept):
        if not outcome.resumed:
            discard_new_run(run_folder)
            if not existed:
                with suppress(OSError):
                    run_folder.rmdir()
        names = ", ".join(map(str, inputs[:3]))
        raise SpectideError(
            ending.first_error
            or ending.first_passed_over
            or f"No spectra were found in {names}. Name an instrument's files or their folder."
        )
    progress.release_remarks()
    _summarise(outcome, run_folder)
    hooks.done(outcome)
    return outcome


def _run(
    source: Callable[[Opened], Source],
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings,
    hooks: Hooks,
    stop: Event,
    progress: Progress,
) -> Outcome:
    with ExitStack() as stack:
        pool = stack.enter_context(WorkerPool(settings.workers, settings.listen, settings.keys))
        from ..models.model import load_model  # while the workers import it too

        given = load_model(model, threads=1) if isinstance(model, str | os.PathLike) else model
        journal = stack.enter_context(Journal(run_folder))
        control = stack.enter_context(Control(run_folder))
        publisher = stack.enter_context(Publisher(run_folder))
        past = past_of(run_folder)
        loaded = settle_model(journal, given, past)
        opened = Opened(journal, past, loaded, stop)
        hooks.opened(opened)
        journal.remember(ENDING, "open")
        journal.event("The run was resumed." if journal.resumed else "The run began.")
        if given and loaded and given.digest != loaded.digest:
            print(f"The run goes on with model {loaded.digest[:12]}, which was applied to it.")
        if pool.address:
            print(f"Workers can join at {pool.address}", flush=True)

        def figures(notice: Notice) -> None:
            publisher.publish(notice)
            progress.show(notice, journal.counts())

        def remark(remark: Remark) -> None:
            progress.remark(remark)
            hooks.remark(remark)

        observer = Observer(
            figures,
            remark,
            hooks.ready,
            hooks.committed,
            hooks.known,
            hooks.switching,
            hooks.command,
        )
        try:
            findings = source(opened)
            with progress:
                coordinator = Coordinator(journal, loaded, pool, observer, wells=settings.wells)
                ending = coordinator.run(findings, stop, control)
        finally:
            hooks.closing(journal)
        journal.remember(ENDING, "stopped" if ending.cut_short else "ended")
        journal.event("The run was stopped." if ending.cut_short else "The run ended.")
        return Outcome(journal.counts(), journal.unfinished(), ending, journal.resumed)


def _check_inputs(inputs: Sequence[Path], run_folder: Path) -> None:
    for path in inputs:
        if printable(str(path)) != str(path):
            raise SpectideError(f"{printable(str(path))} is not valid text. Rename it.")
        if path.is_relative_to(run_folder.resolve()):
            raise SpectideError(f"{path} is inside the run folder. Give another folder to -o.")


def _finder(opened: Opened, inputs: Sequence[Path], settings: Settings, hooks: Hooks) -> Finder:
    base = _base(opened.journal, inputs)
    return Finder(base, opened.past, settings.kind, settings.unit, hooks.identify)


def _then(source: Source, last: Callable[[], Iterable[Finding]]) -> Iterator[Finding | None]:
    yield from source
    yield from last()


def _base(journal: Journal, inputs: Sequence[Path]) -> Path:
    """The folder that sources are named from: the run's first, unless that has moved."""
    known = journal.recall("input")
    if known and Path(known).is_dir() and journal.has_entries():
        return Path(known)
    folders = [path if path.is_dir() else path.parent for path in inputs]
    base = os.path.commonpath([folder for folder in folders if folder.drive == folders[0].drive])
    journal.remember("input", base)
    return Path(base)


def _summarise(outcome: Outcome, run_folder: Path) -> None:
    print(f"{describe(outcome.counts)}. The results are in {run_folder}.", flush=True)
    if outcome.unfinished:
        print(f"Files or tiles that failed or are missing: {outcome.unfinished:,}.", flush=True)
    if kept := outcome.ending.kept:
        print(f"Files or tiles that keep an earlier model's result: {len(kept):,}.", flush=True)
    if outcome.ending.cut_short:
        print("Stopped before the end. The same command resumes the run.", flush=True)
