"""Wires a source of blocks to the workers, the journal and all that reports on a run."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from ...spectra.block import Remark
from ...spectra.room import Room
from ...spectra.status import Status
from ...stream.control import Control
from ...stream.coordinator import Coordinator, Observer
from ...stream.intake import Source
from ...stream.journal.format import ENDING
from ...stream.journal.resume import past_of, settle_model
from ...stream.journal.writer import Journal
from ...stream.notices import Notice, Publisher
from ...stream.remote.cluster import Cluster
from ...stream.workers.pool import WorkerPool
from ..monitoring.health import Health
from ..monitoring.log_file import LogFile, log_file
from ..monitoring.progress import Progress, describe, figures_of, say
from .hooks import Hooks, Opened, Outcome, Settings

if TYPE_CHECKING:
    from ...models.model import Model

LOG_FIGURES_EVERY = 60.0  # seconds


def run_to_end(
    source: Callable[[Opened], Source],
    model: Path | Model | None,
    run_folder: Path,
    settings: Settings,
    hooks: Hooks,
    stop: Event,
    progress: Progress,
) -> Outcome:
    with ExitStack() as stack:
        pool = (
            stack.enter_context(Cluster(settings.cluster))
            if settings.cluster
            else stack.enter_context(WorkerPool(settings.workers, settings.listen, settings.keys))
        )
        from ...models.model import load_model  # while the workers import it too

        given = load_model(model, threads=1) if isinstance(model, str | os.PathLike) else model
        health, metrics = Health(), None
        if settings.metrics is not None:
            from ..monitoring.metrics import serving_metrics

            metrics = stack.enter_context(serving_metrics(settings.metrics, health))
        journal = stack.enter_context(Journal(run_folder))
        log = stack.enter_context(log_file(run_folder))
        control = stack.enter_context(Control(run_folder))
        publisher = stack.enter_context(Publisher(run_folder))
        reporter = _Reporter(journal, log, publisher, progress, health, hooks.remark)
        past = past_of(run_folder)
        loaded = settle_model(journal, given, past)
        room = Room(journal.folder, stop, reporter.disk)
        health.disk_is_full = lambda: room.is_lacking
        stack.enter_context(room.awaited())
        opened = Opened(journal, past, loaded, stop)
        hooks.opened(opened)
        reporter.mark("open", "The run was resumed." if journal.resumed else "The run began.")
        if given and loaded and given.digest != loaded.digest:
            say(f"The run goes on with model {loaded.digest[:12]}, which was applied to it.")
        if pool.address:
            say(f"Workers can join at {pool.address}")
        if metrics:
            say(f"Health is at {metrics}/health, and metrics are at {metrics}/metrics")
        observer = Observer(
            reporter.figures,
            reporter.remark,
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
        if ending.cut_short:
            reporter.mark("stopped", "The run was stopped.")
        else:
            reporter.mark("ended", "The run ended.")
        return Outcome(
            journal.counts(), journal.unfinished(), journal.recorded(), ending, journal.resumed
        )


class _Reporter:
    def __init__(
        self,
        journal: Journal,
        log: LogFile,
        publisher: Publisher,
        progress: Progress,
        health: Health,
        on_remark: Callable[[Remark], None],
    ) -> None:
        self._journal, self._log, self._publisher = journal, log, publisher
        self._progress, self._health, self._on_remark = progress, health, on_remark
        self._logged_at, self._logged_blocks = time.monotonic(), 0
        self._disk_was_full = False

    def figures(self, notice: Notice) -> None:
        counts = self._journal.counts()
        self._publisher.publish(notice)
        self._progress.show(notice, counts)
        self._health.show(notice, counts)
        self._log_figures(notice, counts)
        if self._disk_was_full and not self._health.disk_is_full():
            self._disk_was_full = False
            self._journal.event("The run had to wait for space on the disk.", "warning")

    def remark(self, remark: Remark) -> None:
        self._log.write(remark)
        self._health.remark(remark)
        self._progress.remark(remark)
        self._on_remark(remark)

    def disk(self, remark: Remark) -> None:
        """From any thread. The journal hears of it once it can."""
        self._disk_was_full = True
        self._progress.release_remarks()
        self.remark(remark)

    def mark(self, ending: str, message: str) -> None:
        self._journal.remember(ENDING, ending)
        self._journal.event(message)
        self._log.write(Remark(f"{message} It holds {describe(self._journal.counts())}."))

    def _log_figures(self, notice: Notice, counts: dict[Status, int]) -> None:
        now = time.monotonic()
        if now - self._logged_at >= LOG_FIGURES_EVERY and notice.blocks > self._logged_blocks:
            self._logged_at, self._logged_blocks = now, notice.blocks
            self._log.write(Remark(figures_of(notice, counts)))
