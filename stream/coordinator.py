"""Hands a source's blocks to the workers, and commits their answers to the journal."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event

import zmq

from ..spectra.block import Block, Finding, Memo, Missing, Picture, Remark, Unusable
from ..spectra.errors import SpectideError
from .backlog import Backlog, Task
from .intake import Intake, Source
from .journal import Journal, StorableModel
from .journal_records import Answer, Failure, PassedOver, Result
from .messages import Classified, Hello, Ready, Refused, Reply, UseModel, Work
from .meter import Meter
from .notices import Notice
from .pool import Worker, WorkerPool
from .resume import MEMO_PREFIX, has_results

TICK = 0.1  # seconds between looks at the workers' health, and the longest wait for an event
MOST_WAITING = 10_000  # blocks; beyond this the source waits
MOST_AT_ONCE = 128  # findings admitted before the workers are served again
MOST_NOTES = 20  # in the log; each result keeps all of its own
MOST_DEATHS = 3  # of workers on one block, or in a row while starting
MOST_UNREAD = 3  # tries at a file once the source has ended; until then there is no limit
TELL_UNREAD = 10  # tries after which the user hears of it


@dataclass(frozen=True)
class Patience:
    """In seconds."""

    stalled: float = 10  # a worker that uses no processor time; four times longer at each retry
    block: float = 3600  # one that does, and never answers
    stopping: float = 2  # the blocks in hand, after a request to stop


@dataclass
class Observer:
    """Called on the coordinator's thread."""

    figures: Callable[[Notice], None] = lambda notice: None
    remark: Callable[[Remark], None] = lambda remark: None
    ready: Callable[[], None] = lambda: None  # once, when every worker first has the model


@dataclass
class Ending:
    usable: int = 0  # of the source's blocks, those that have a result, from now or from before
    cut_short: bool = False  # by a request to stop
    first_error: str | None = None
    first_passed_over: str | None = None
    source_errors: list[str] = field(default_factory=list)


class Coordinator:
    def __init__(
        self,
        journal: Journal,
        model: StorableModel,
        pool: WorkerPool,
        observer: Observer | None = None,
        patience: Patience | None = None,
    ) -> None:
        self._journal = journal
        self._model = model
        self._pool = pool
        self._observer = observer or Observer()
        self._patience = patience or Patience()
        self._backlog = Backlog()
        self._meter = Meter()
        self._ending = Ending()
        self._answers: list[Answer] = []
        self._notes: set[str] = set()
        self._failed_starts = 0
        self._was_ready = False

    def run(self, source: Source, stop: Event) -> Ending:
        """Returns when all that the source gave is committed, or soon after `stop` is set."""
        with closing(Intake(source)) as intake:
            poller = zmq.Poller()
            for socket in (self._pool.listener.socket, self._pool.listener.gate):
                poller.register(socket, zmq.POLLIN)
            poller.register(intake.bell.fileno(), zmq.POLLIN)
            give_up_at, next_tick = float("inf"), 0.0
            while (self._backlog or not intake.exhausted) and time.monotonic() < give_up_at:
                poller.poll(0 if len(intake) and self._room() else round(TICK * 1000))
                committed = self._turn(intake)
                now = time.monotonic()
                if ticked := now >= next_tick:
                    next_tick = now + TICK
                    self._tend_workers()
                if committed or ticked:
                    self._observer.figures(self._figures(intake))
                if stop.is_set():
                    give_up_at = min(give_up_at, now + self._patience.stopping)
            self._commit()
            self._ending.cut_short = bool(self._backlog) or not intake.exhausted
            self._observer.figures(self._figures(intake, finished=True))
        return self._ending

    def _turn(self, intake: Intake) -> bool:
        for worker, message in self._pool.messages():
            if isinstance(message, Hello):
                worker.pid = message.pid
                self._pool.send(worker, UseModel(self._model.content))
            elif isinstance(message, Ready):
                worker.credit, self._failed_starts = message.credit, 0
                if not self._was_ready and all(w.credit for w in self._pool.workers.values()):
                    self._was_ready = True
                    self._observer.ready()
            else:
                worker.tasks.remove(message.task)
                self._accept(message, intake.exhausted)
            worker.restart_clock()
        self._dispatch()  # before the commit, so that no worker waits for the disk
        committed = self._commit()
        for finding in intake.take(self._room()):
            self._admit(finding)
        self._dispatch()
        return self._commit() or committed

    def _room(self) -> int:
        return min(MOST_AT_ONCE, MOST_WAITING - len(self._backlog))

    def _admit(self, finding: Finding) -> None:
        match finding:
            case Block():
                if self._journal.admit(finding):
                    self._backlog.add(finding)
                else:
                    self._backlog.withdraw(finding.source)
                    self._ending.usable += has_results(self._journal)
            case Unusable(block, reason, is_fault):
                self._backlog.withdraw(block.source)
                if self._journal.admit(block):
                    self._refuse(block, reason, is_fault)
            case Picture():
                self._journal.add_picture(finding)
            case Missing(places):
                self._journal.mark_missing(places)
            case Memo(key, value):
                self._journal.remember(MEMO_PREFIX + key, value)
            case Remark(message, level):
                if level == "error":
                    self._ending.source_errors.append(message)
                self._log(finding)

    def _dispatch(self) -> None:
        while (worker := self._pool.freest()) and (task := self._backlog.hand_out()):
            if not worker.tasks:
                worker.restart_clock()
            worker.tasks.append(task.number)
            self._meter.start()
            self._pool.send(worker, Work(task.number, task.block))

    def _accept(self, reply: Reply, source_ended: bool) -> None:
        task = self._backlog.handed_out.pop(reply.task)
        if isinstance(reply, Classified):
            self._answers.append((task.block, reply.result))
            self._ending.usable += 1
            self._note(reply.result, task.block)
        elif not self._backlog.is_wanted(task):
            return
        elif isinstance(reply, Refused):
            self._refuse(task.block, reply.reason, reply.is_fault)
        elif source_ended and task.unread >= MOST_UNREAD - 1:
            self._refuse(task.block, reply.reason)
        else:
            task.unread += 1
            if task.unread == TELL_UNREAD:
                self._log(Remark(f"Still trying: {reply.reason}", "warning"), task.block.source)
            self._backlog.postpone(task)
            return
        self._backlog.settle(task)

    def _refuse(self, block: Block, reason: str, is_fault: bool = True) -> None:
        self._answers.append((block, Failure(reason) if is_fault else PassedOver(reason)))
        if not is_fault:
            self._ending.first_passed_over = self._ending.first_passed_over or reason
        self._log(Remark(reason, "error" if is_fault else "info"), block.source)

    def _note(self, result: Result, block: Block) -> None:
        for note in result.notes:
            if note not in self._notes and len(self._notes) < MOST_NOTES:
                self._notes.add(note)
                self._log(Remark(f"{block.source}: {note}"), block.source)

    def _log(self, remark: Remark, source: str | None = None) -> None:
        if remark.level == "error":
            self._ending.first_error = self._ending.first_error or remark.message
        self._journal.event(remark.message, remark.level, source)
        self._observer.remark(remark)

    def _commit(self) -> bool:
        answers, self._answers = self._answers, []
        if answers:
            self._journal.commit(answers)
        for block, answer in answers:
            self._meter.record(block, len(answer) if isinstance(answer, Result) else 0)
        return bool(answers)

    def _tend_workers(self) -> None:
        for worker in list(self._pool.workers.values()):
            if fault := self._fault_of(worker):
                self._replace(worker, fault)

    def _fault_of(self, worker: Worker) -> str | None:
        if (status := worker.process.poll()) is not None:
            return f"ended with status {status}"
        if worker.credit and not worker.tasks:
            return None
        deaths = self._backlog.handed_out[worker.tasks[0]].deaths if worker.tasks else 0
        if worker.stalled_for() > self._patience.stalled * 4**deaths:
            return "froze"
        if time.monotonic() - worker.busy_since > self._patience.block:
            return f"gave no answer in {self._patience.block:g} s"
        return None

    def _replace(self, worker: Worker, fault: str) -> None:
        self._failed_starts += not worker.credit
        if self._failed_starts >= MOST_DEATHS * len(self._pool.workers) + 1:
            raise SpectideError(
                f"The workers cannot start: the last {fault}. Check the free memory and the "
                "installation, then give the same command again to resume."
            )
        self._log(Remark(f"A worker {fault}, and was replaced.", "warning"))
        self._pool.replace(worker)
        tasks = [self._backlog.handed_out.pop(number) for number in worker.tasks]
        if tasks:
            tasks[0].deaths += 1
        for task in reversed(tasks):
            self._hand_on(task, fault)

    def _hand_on(self, task: Task, fault: str) -> None:
        if task.deaths < MOST_DEATHS:
            self._backlog.hand_on(task)
        elif self._backlog.is_wanted(task):
            self._refuse(
                task.block,
                f"{task.block.data.path} stopped {MOST_DEATHS} workers (the last {fault}). "
                "Check that the file is whole and fits in memory.",
            )
            self._backlog.settle(task)

    def _figures(self, intake: Intake, finished: bool = False) -> Notice:
        return Notice(
            blocks=self._meter.blocks,
            spectra=self._meter.spectra,
            rate=self._meter.rate(),
            backlog=len(self._backlog) + len(intake),
            latency=self._meter.latency,
            workers=sum(worker.credit > 0 for worker in self._pool.workers.values()),
            finished=finished,
        )
