"""Hands a source's blocks to the workers, and commits their answers to the journal."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING

import zmq

from ..spectra.block import (
    Block,
    Finding,
    Memo,
    Missing,
    Picture,
    Receipt,
    Remark,
    Standing,
    Unusable,
    Withdrawn,
)
from .backlog import Backlog, Task
from .control import ApplyModel, Command, Control, Steering
from .drift import Drift
from .intake import Intake, Source
from .journal.records import Answer, Failure, PassedOver, Result
from .journal.resume import MEMO_PREFIX, has_results
from .journal.writer import Journal
from .messages import Classified, Refused, Reply, Seen
from .meter import Meter
from .notices import Notice
from .remote.cluster import Cluster
from .remote.cluster_crew import ClusterCrew
from .run_log import Ending, RunLog, naming_the_source
from .steering import Helm
from .workers.crew import Crew, Patience
from .workers.pool import WorkerPool

if TYPE_CHECKING:
    from ..models.model import Model

TICK = 0.1  # seconds between looks at the workers' health, and the longest wait for an event
MOST_WAITING = 10_000  # blocks; beyond this the source waits
MOST_AT_ONCE = 128  # findings admitted before the workers are served again
MOST_UNREAD = 3  # tries at a file once the source has ended; until then there is no limit
TELL_UNREAD = 10  # tries after which the user hears of it


@dataclass
class Observer:
    """Called on the coordinator's thread."""

    figures: Callable[[Notice], None] = lambda notice: None
    remark: Callable[[Remark], None] = lambda remark: None
    ready: Callable[[], None] = lambda: None  # once, when the workers first have the model
    committed: Callable[[Sequence[Answer]], None] = lambda answers: None
    known: Callable[[Block], None] = lambda block: None  # the journal has its answer already
    switching: Callable[[Model], None] = lambda model: None  # may refuse with `SpectideError`
    command: Callable[[Steering], None] | None = None  # without it, a pause holds the workers


class Coordinator:
    """`model` is the one that the journal uses. With none, blocks are only recorded."""

    def __init__(
        self,
        journal: Journal,
        model: Model | None,
        pool: WorkerPool | Cluster,
        observer: Observer | None = None,
        patience: Patience | None = None,
        *,
        wells: bool = False,
    ) -> None:
        self._journal = journal
        self._pool = pool
        self._observer = observer = observer or Observer()
        self._patience = patience = patience or Patience()
        self._backlog = Backlog(journal.outdated_block)
        self._log = RunLog(journal, observer.remark)
        self._crew = (
            ClusterCrew(pool, self._backlog, self._log, observer.ready)
            if isinstance(pool, Cluster)
            else Crew(pool, self._backlog, self._log, patience, observer.ready, wells)
        )
        self._helm = Helm(self._log, observer.command)
        self._meter = Meter()
        self._drift = Drift()
        self._answers: list[tuple[Answer, bool]] = []  # each with whether it is a live block's
        if model:
            self._use(model)

    def run(self, source: Source, stop: Event, control: Control | None = None) -> Ending:
        """Returns when all that the source gave is committed, or soon after `stop` is set."""
        with closing(Intake(source)) as intake, closing(self._crew.courier.bell) as courier:
            poller = zmq.Poller()
            for listener in [*self._pool.listeners, *([control.listener] if control else [])]:
                poller.register(listener.socket, zmq.POLLIN)
                poller.register(listener.gate, zmq.POLLIN)
            for bell in (intake.bell, courier):
                poller.register(bell.fileno(), zmq.POLLIN)
            give_up_at, next_tick = float("inf"), 0.0
            while self._has_work(intake, not stop.is_set()) and time.monotonic() < give_up_at:
                poller.poll(0 if len(intake) and self._room() else round(TICK * 1000))
                if control:
                    control.serve(lambda command: self._obey(command, stop))
                committed = self._turn(intake, stop.is_set())
                now = time.monotonic()
                if ticked := now >= next_tick:
                    next_tick = now + TICK
                    self._crew.tend()
                if committed or ticked:
                    self._observer.figures(self._figures(intake))
                if stop.is_set():
                    give_up_at = min(give_up_at, now + self._patience.stopping)
            self._log.ending.cut_short = self._has_work(intake, behind=True)
            self._observer.figures(self._figures(intake, finished=True))
        return self._log.ending

    def _has_work(self, intake: Intake, behind: bool) -> bool:
        return bool(self._backlog.live or not intake.exhausted or (behind and self._backlog.behind))

    def _turn(self, intake: Intake, stopping: bool) -> bool:
        for task, reply in self._crew.replies():
            self._accept(task, reply, intake.exhausted)
        self._dispatch(stopping)  # before the commit, so that no worker waits for the disk
        committed = self._commit()
        for finding in intake.take(self._room()):
            self._admit(finding)
        self._dispatch(stopping)
        return self._commit() or committed

    def _room(self) -> int:
        return min(MOST_AT_ONCE, MOST_WAITING - self._backlog.live)

    def _dispatch(self, stopping: bool) -> None:
        if (stopping or not self._helm.holds_workers) and self._crew.dispatch(behind=not stopping):
            self._meter.start()

    def _obey(self, command: Command, stop: Event) -> None:
        if not isinstance(command, ApplyModel):
            self._helm.obey(command, stop)
            return
        from ..models.model import load_model

        model = load_model(command.content, threads=1)
        self._observer.switching(model)
        self._journal.use_model(model, switch=True)
        self._log.tell(Remark(f"Model {model.digest[:12]} was applied."))
        self._use(model)

    def _use(self, model: Model) -> None:
        self._crew.use(model)
        self._drift.change_model()
        self._log.ending.kept.clear()
        self._backlog.reclassify(self._journal.outdated())

    def _admit(self, finding: Finding) -> None:
        match finding:
            case Block():
                self._admit_block(finding)
            case Unusable():
                self._admit_unusable(finding)
            case Picture():
                self._journal.add_picture(finding)
            case Missing(places, reason):
                self._journal.mark_missing(places, reason)
            case Withdrawn(sources):
                self._withdraw(sources)
            case Memo(key, value):
                self._journal.remember(MEMO_PREFIX + key, value)
            case Standing():
                self._helm.standing = finding
            case Receipt(done):
                done.set()
            case Remark():
                self._log.pass_on(finding)

    def _admit_block(self, block: Block) -> None:
        if self._journal.admit(block):
            self._backlog.add(block, behind=self._is_outdated(block))
        else:
            self._backlog.withdraw(block.source)
            self._log.ending.usable += has_results(self._journal) or not self._journal.model
            self._observer.known(block)

    def _admit_unusable(self, found: Unusable) -> None:
        block = found.block
        if not self._journal.admit(block):
            self._backlog.withdraw(block.source)
            self._observer.known(block)
        elif not self._is_outdated(block):  # which says nothing new
            self._backlog.withdraw(block.source)
            self._refuse(block, found.reason, found.is_fault)

    def _withdraw(self, sources: Sequence[str]) -> None:
        for source in sources:
            self._backlog.withdraw(source)
        self._commit()
        self._journal.withdraw(sources)

    def _is_outdated(self, block: Block) -> bool:
        earlier = self._journal.outdated_block(block.source)
        return earlier is not None and earlier.revision == block.revision

    def _accept(self, task: Task, reply: Reply, source_ended: bool) -> None:
        block = task.block
        if not self._backlog.is_wanted(task):
            return
        if isinstance(reply, Classified | Seen):
            self._answers.append(((block, reply.result), not task.behind))
            self._log.ending.usable += 1
            self._log.note(reply.result.notes, block.source)
        elif isinstance(reply, Refused):
            self._refuse(block, reply.reason, reply.is_fault)
        elif task.behind:
            self._log.ending.kept.append(block.source)
            kept = f"{reply.reason} It keeps its earlier result."
            self._log.tell(Remark(kept, "warning"), block.source)
        elif later := self._journal.later_name(block):
            gone = f"{block.source} went before it was read. It is taken to be {later}, renamed."
            self._log.tell(Remark(gone, "warning"), block.source)
        elif source_ended and task.unread >= MOST_UNREAD - 1:
            self._refuse(block, f"{reply.reason} Resume the run when it can be.")
        else:
            task.unread += 1
            if task.unread == TELL_UNREAD:
                self._log.tell(Remark(f"Still trying: {reply.reason}", "warning"), block.source)
            self._backlog.postpone(task)
            return
        self._backlog.settle(task)

    def _refuse(self, block: Block, reason: str, is_fault: bool = True) -> None:
        reason, ending = naming_the_source(reason, block), self._log.ending
        self._answers.append(((block, Failure(reason) if is_fault else PassedOver(reason)), False))
        if not is_fault:
            ending.first_passed_over = ending.first_passed_over or reason
        self._log.tell(Remark(reason, "error" if is_fault else "info"), block.source)

    def _commit(self) -> bool:
        batch, self._answers = self._answers, []
        if not batch:
            return False
        answers = [answer for answer, _ in batch]
        self._journal.commit(answers)
        self._observer.committed(answers)
        for (block, verdict), is_live in batch:
            if block.inferred:
                continue
            self._meter.record(block, len(verdict) if isinstance(verdict, Result) else 0, is_live)
            if is_live and isinstance(verdict, Result):
                for warning in self._drift.warnings(verdict):
                    self._log.tell(Remark(warning, "warning"), block.source)
        return True

    def _figures(self, intake: Intake, finished: bool = False) -> Notice:
        return Notice(
            blocks=self._meter.blocks,
            spectra=self._meter.spectra,
            rate=self._meter.rate(),
            backlog=self._backlog.live + len(intake),
            latency=self._meter.latency,
            workers=self._crew.ready,
            finished=finished,
            paused=self._helm.standing.paused or self._helm.holds_workers,
            question=self._helm.standing.question,
            out_of_reach=self._helm.standing.out_of_reach,
            reclassifying=self._backlog.behind,
            model=self._journal.model,
        )
