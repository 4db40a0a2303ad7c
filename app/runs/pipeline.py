"""The ways to make a run: from a watched folder, from finished files, or from any source."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...acquisition.watching.watcher import follow_folder, survey
from ...spectra.block import Finding
from ...spectra.errors import SpectideError
from ...stream.intake import Source
from ...stream.journal.format import JOURNAL
from ...stream.journal.resume import discard_new_run
from ..monitoring.progress import Progress, describe, say
from ..viewer.launch import viewer
from .hooks import Hooks, Opened, Outcome, Settings
from .inputs import check_inputs, finder_for
from .interrupts import stop_requests
from .wiring import run_to_end

if TYPE_CHECKING:
    from ...models.model import Model

__all__ = [
    "Hooks",
    "Opened",
    "Outcome",
    "Settings",
    "classify_inputs",
    "run_source",
    "watch_folder",
]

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

        outcome = run_to_end(served, model, run_folder, settings, hooks, stop, Progress())
        _summarise(outcome, run_folder)
        hooks.done(outcome)
        if not settings.headless and not stop.is_set():
            say("The viewer stays open until Ctrl-C.")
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
) -> Outcome:
    """Classifies what is written to `folder` until `finished()`, idleness or Ctrl-C.

    `finished` is polled from another thread.
    """
    if not folder.is_dir():
        raise SpectideError(f"{folder} is not a folder. Name the one that the instrument saves to.")
    folder = folder.resolve()
    check_inputs([folder], run_folder)

    def source(opened: Opened) -> Source:
        def ended() -> bool:
            return opened.stop.is_set() or finished()

        finder = finder_for(opened, [folder], settings, hooks)
        found = follow_folder(folder, finder, ended, exclude=run_folder, idle_exit=idle_exit)
        return _then(found, hooks.at_end)

    def ready() -> None:
        say(f"Watching {folder}. Ctrl-C ends the run.")
        hooks.ready()

    return run_source(source, model, run_folder, settings, replace(hooks, ready=ready))


def classify_inputs(
    inputs: Sequence[Path],
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings = USUAL,
    hooks: Hooks = NO_HOOKS,
) -> Outcome:
    """Classifies finished files and folders. Refuses inputs of which nothing can be used."""
    for path in inputs:
        if not (path.is_dir() or path.is_file()):
            raise SpectideError(f"{path}: there is no such file or folder. Check the path.")
    # A link to a file keeps its own name, by which the rest of its set is found.
    paths = [
        path.resolve() if path.is_dir() else path.parent.resolve() / path.name for path in inputs
    ]
    check_inputs(paths, run_folder)
    if model is None and not (run_folder / JOURNAL).is_file():
        raise SpectideError("A new run needs a model. Give one made by `spectide train` to -m.")

    def source(opened: Opened) -> Source:
        finder = finder_for(opened, paths, settings, hooks)
        return _then(survey(paths, finder, exclude=run_folder), hooks.at_end)

    progress = Progress(hold_remarks=not (settings.listen or settings.cluster))
    existed = run_folder.exists()
    with stop_requests() as stop:
        outcome = run_to_end(source, model, run_folder, settings, hooks, stop, progress)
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


def _then(source: Source, last: Callable[[], Iterable[Finding]]) -> Iterator[Finding | None]:
    yield from source
    yield from last()


def _summarise(outcome: Outcome, run_folder: Path) -> None:
    if any(outcome.counts.values()) or not outcome.recorded:
        say(f"{describe(outcome.counts)}. The results are in {run_folder}.")
    if outcome.recorded:
        say(
            f"Files or tiles that wait for a model: {outcome.recorded:,}. Train one with "
            f'`spectide view "{run_folder}"`, or give the same command with -m.'
        )
    if outcome.unfinished:
        say(f"Files or tiles that failed or are missing: {outcome.unfinished:,}.")
    if kept := outcome.ending.kept:
        say(f"Files or tiles that keep an earlier model's result: {len(kept):,}.")
    if outcome.ending.cut_short:
        say("Stopped before the end. The same command resumes the run.")
