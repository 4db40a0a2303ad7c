"""Wires a source of files to the workers, the journal, the progress display and the viewer."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from ..acquisition.finder import Finder, printable
from ..acquisition.watcher import follow_folder, survey
from ..spectra.errors import SpectideError
from ..spectra.spectra import Kind
from ..spectra.status import Status
from ..stream.coordinator import Coordinator, Ending, Observer
from ..stream.intake import Source
from ..stream.journal import Journal
from ..stream.notices import Notice, Publisher
from ..stream.pool import WorkerPool
from ..stream.resume import discard_new_run, has_results, past_of
from .interrupts import stop_requests
from .progress import Progress, describe
from .viewer.launch import viewer

if TYPE_CHECKING:
    from ..models.model import Model


@dataclass(frozen=True)
class Outcome:
    counts: dict[Status, int]
    unfinished: int  # files and tiles that failed as a whole or never came
    ending: Ending
    resumed: bool

    @property
    def exit_status(self) -> int:
        return int(bool(self.unfinished or self.ending.cut_short or self.ending.source_errors))


def watch_folder(
    folder: Path,
    model: Path | Model,
    run_folder: Path,
    *,
    headless: bool = False,
    finished: Callable[[], bool] = lambda: False,
    on_ready: Callable[[], None] = lambda: None,
    on_done: Callable[[Outcome], None] = lambda outcome: None,
    idle_exit: float | None = None,
    kind: Kind | None = None,
    workers: int | None = None,
    port: int = 0,
    browser: bool = True,
) -> Outcome:
    """Classifies what is written to `folder` until `finished()`, idleness or Ctrl-C.

    `finished` is polled from another thread. `on_ready` is called once the workers have their
    model, and `on_done` once the run is closed. The viewer then serves until Ctrl-C.
    """
    if not folder.is_dir():
        raise SpectideError(f"{folder} is not a folder. Name the one that the instrument saves to.")
    folder = folder.resolve()

    def source(finder: Finder, stop: Event) -> Source:
        def ended() -> bool:
            return stop.is_set() or finished()

        return follow_folder(folder, finder, ended, exclude=run_folder, idle_exit=idle_exit)

    def ready() -> None:
        print(f"Watching {folder}. Ctrl-C ends the run.", flush=True)
        on_ready()

    with stop_requests() as stop, ExitStack() as serving:

        def serve() -> None:
            if not headless:
                serving.enter_context(viewer(run_folder, port=port, browser=browser))

        outcome = _run(
            [folder], source, model, run_folder, stop, kind, workers, Progress(), serve, ready
        )
        _summarise(outcome, run_folder)
        on_done(outcome)
        if not headless and not stop.is_set():
            print("The viewer stays open until Ctrl-C.", flush=True)
            while not stop.is_set():
                time.sleep(0.1)
    return outcome


def classify_inputs(
    inputs: Sequence[Path],
    model: Path | Model,
    run_folder: Path,
    *,
    kind: Kind | None = None,
    workers: int | None = None,
) -> Outcome:
    """Classifies finished files and folders. Refuses inputs of which nothing can be used."""
    for path in inputs:
        if not (path.is_dir() or path.is_file()):
            raise SpectideError(f"{path}: there is no such file or folder. Check the path.")
    # A link to a file keeps its own name, by which the rest of its set is found.
    paths = [
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in inputs
    ]

    def source(finder: Finder, stop: Event) -> Source:
        return survey(paths, finder, exclude=run_folder)

    progress, existed = Progress(hold_remarks=True), run_folder.exists()
    with stop_requests() as stop:
        outcome = _run(paths, source, model, run_folder, stop, kind, workers, progress)
    ending = outcome.ending
    if not ending.usable and not ending.cut_short:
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
    return outcome


def _run(
    inputs: Sequence[Path],
    source: Callable[[Finder, Event], Source],
    model: Path | Model,
    run_folder: Path,
    stop: Event,
    kind: Kind | None,
    workers: int | None,
    progress: Progress,
    on_open: Callable[[], None] = lambda: None,
    on_ready: Callable[[], None] = lambda: None,
) -> Outcome:
    for path in inputs:
        if printable(str(path)) != str(path):
            raise SpectideError(f"{printable(str(path))} is not valid text. Rename it.")
        if path.is_relative_to(run_folder.resolve()):
            raise SpectideError(f"{path} is inside the run folder. Give another folder to -o.")
    with ExitStack() as stack:
        pool = stack.enter_context(WorkerPool(workers))
        from ..models.model import Model, load_model  # while the workers import it too

        loaded = model if isinstance(model, Model) else load_model(model, threads=1)
        journal = stack.enter_context(Journal(run_folder))
        past = past_of(run_folder)
        journal.use_model(loaded, switch=not has_results(journal) and not past.revisions)
        finder = Finder(_base(journal, inputs), past, kind)
        publisher = stack.enter_context(Publisher(run_folder))
        journal.event("The run was resumed." if journal.resumed else "The run began.")
        on_open()
        stack.enter_context(progress)

        def figures(notice: Notice) -> None:
            publisher.publish(notice)
            progress.show(notice, journal.counts())

        observer = Observer(figures, progress.remark, on_ready)
        ending = Coordinator(journal, loaded, pool, observer).run(source(finder, stop), stop)
        journal.event("The run was stopped." if ending.cut_short else "The run ended.")
        return Outcome(journal.counts(), journal.unfinished(), ending, journal.resumed)


def _base(journal: Journal, inputs: Sequence[Path]) -> Path:
    """The folder that sources are named from: the run's first, unless that has moved."""
    known = journal.recall("input")
    if known and Path(known).is_dir() and any(journal.counts().values()):
        return Path(known)
    folders = [path if path.is_dir() else path.parent for path in inputs]
    base = os.path.commonpath([folder for folder in folders if folder.drive == folders[0].drive])
    journal.remember("input", base)
    return Path(base)


def _summarise(outcome: Outcome, run_folder: Path) -> None:
    print(f"{describe(outcome.counts)}. The results are in {run_folder}.", flush=True)
    if outcome.unfinished:
        print(f"Files or tiles that failed or are missing: {outcome.unfinished:,}.", flush=True)
    if outcome.ending.cut_short:
        print("Stopped before the end. The same command resumes the run.", flush=True)
