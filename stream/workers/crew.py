"""Keeping the workers supplied with the model and with blocks, and dismissing those that fail."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from ...spectra.block import Remark
from ...spectra.errors import SpectideError
from ..backlog import Backlog, Task
from ..messages import (
    Beat,
    Classified,
    Fetch,
    FromWorker,
    Hello,
    Ready,
    Refused,
    Reply,
    Seen,
    Unread,
    UseModel,
    Work,
)
from ..remote.courier import Courier
from ..run_log import RunLog
from .pool import Worker, WorkerPool
from .vetting import vet

if TYPE_CHECKING:
    from ...models.model import Model


MOST_DEATHS = 3  # of workers on one block, or in a row while starting
MOST_LOSSES = 10  # of remote workers on one block; most such losses are the network's doing
BEAT_EVERY = 0.5
LONGEST_TURN = 5.0  # seconds
SLOW = 5000  # spectra a second; a tile of 128 × 128 then takes over three seconds


@dataclass(frozen=True)
class Patience:
    """In seconds."""

    stalled: float = 10  # a worker that uses no processor time; four times longer at each retry
    silent: float = 20  # one on another host
    block: float = 3600  # one that works, and never answers
    stopping: float = 2  # the blocks in hand, after a request to stop


class Crew:
    def __init__(
        self,
        pool: WorkerPool,
        backlog: Backlog,
        log: RunLog,
        patience: Patience,
        on_ready: Callable[[], None],
        wells: bool,
    ) -> None:
        self.courier = Courier()
        self._pool, self._backlog, self._log, self._patience = pool, backlog, log, patience
        self._on_ready: Callable[[], None] | None = on_ready
        self._wells = wells
        self._model: Model | None = None
        self._order = UseModel(b"", "", wells)
        self._given_up: list[tuple[Task, Reply]] = []
        self._fetched: WeakKeyDictionary[Task, set[int]] = WeakKeyDictionary()
        self._pace_is_judged = False
        self._failed_starts = 0
        self._next_beat = 0.0
        self._tended_at = time.monotonic()

    @property
    def ready(self) -> int:
        return sum(worker.credit > 0 for worker in self._pool.workers.values())

    def use(self, model: Model) -> None:
        """Answers by the model before, that are still to come, are dropped and asked again."""
        self._model, self._order = model, UseModel(model.content, model.digest, self._wells)
        self._pace_is_judged = False
        for worker in self._pool.workers.values():
            if worker.greeted:
                self._pool.send(worker, self._order)

    def replies(self) -> Iterator[tuple[Task, Reply]]:
        """Vetted, and by the model in use."""
        for parcel in self.courier.parcels():
            for frame in parcel.frames:
                self._pool.send_frame(parcel.worker, frame)
        for worker, message in self._pool.messages():
            try:
                if isinstance(message, SpectideError):
                    raise message
                answered = self._hear(worker, message)
            except SpectideError as error:
                self._dismiss(worker, f"broke the protocol ({error})", is_blameless=True)
            else:
                if answered:
                    yield answered
                self._take_stock(message)
        while self._given_up:
            yield self._given_up.pop()

    def dispatch(self, *, behind: bool) -> bool:
        """A block from behind goes only to an idle worker, so a live one waits for one at most."""
        sent = False
        for held in range(max((w.credit for w in self._pool.workers.values()), default=0)):
            for worker in self._pool.workers.values():
                if len(worker.tasks) == held < worker.credit:
                    local = worker.process is not None
                    if task := self._backlog.hand_out(local=local, behind=behind and not held):
                        self._assign(worker, task)
                        sent = True
        return sent

    def tend(self) -> None:
        self._discount_absence()
        if beat := time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + BEAT_EVERY
        for worker in list(self._pool.workers.values()):
            if beat and not worker.process:
                self._pool.send(worker, Beat())
            if fault := self._fault_of(worker):
                self._dismiss(worker, fault)

    def _discount_absence(self) -> None:
        """Time for which the coordinator was held up, as by a full disk, is no worker's fault."""
        now = time.monotonic()
        absence, self._tended_at = now - self._tended_at, now
        if absence > LONGEST_TURN:
            for worker in self._pool.workers.values():
                worker.busy_since = worker.heard_at = now

    def _assign(self, worker: Worker, task: Task) -> None:
        if not worker.tasks:
            worker.busy_since = time.monotonic()
        worker.tasks.append(task)
        task.model = self._order.digest
        self._fetched.pop(task, None)
        self._pool.send(worker, Work(task.number, task.block))

    def _hear(self, worker: Worker, message: FromWorker) -> tuple[Task, Reply] | None:
        match message:
            case Beat():
                pass
            case Hello():
                self._greet(worker, message)
            case Ready():
                self._enlist(worker, message)
            case _ if not worker.tasks or worker.tasks[0].number != message.task:
                raise SpectideError("It spoke of a block that it was not working on.")
            case Fetch():
                fetched = self._fetched.setdefault(worker.tasks[0], set())
                if message.file in fetched:
                    raise SpectideError("It asked for the same data twice.")
                fetched.add(message.file)
                self.courier.fetch(worker, worker.tasks[0].block, message)
            case _:
                return self._answered(worker, message)
        return None

    def _greet(self, worker: Worker, hello: Hello) -> None:
        if worker.greeted:
            raise SpectideError("It greeted twice.")
        worker.greeted, worker.host = True, ascii(hello.host)[1:-1]
        if worker.process:
            worker.process.pid = hello.pid
        self._pool.send(worker, self._order)

    def _enlist(self, worker: Worker, ready: Ready) -> None:
        if ready.model == self._order.digest:  # else it has been replaced since
            if not (worker.credit or worker.process):
                self._log.tell(Remark(f"A worker on {worker.host} joined."))
            worker.credit, self._failed_starts = ready.credit, 0

    def _answered(self, worker: Worker, reply: Reply) -> tuple[Task, Reply] | None:
        task = worker.tasks[0]
        is_late = task.model != self._order.digest
        if isinstance(reply, Classified | Seen) and not is_late:
            vet(task.block, reply.result, self._model)
        del worker.tasks[0]
        worker.busy_since = time.monotonic()
        # Another host may lack a reader's extra or disk space, which is not the file's fault.
        doubted = isinstance(reply, Refused | Unread) and not worker.process and self._pool.size > 0
        if is_late or doubted:
            task.keep_local |= doubted
            self._backlog.hand_on(task)
            return None
        return task, reply

    def _take_stock(self, message: FromWorker | SpectideError) -> None:
        if not isinstance(message, Ready) or message.model != self._order.digest:
            return
        workers = self._pool.workers.values()
        if not self.ready or not all(worker.credit for worker in workers if worker.process):
            return
        if not self._pace_is_judged and message.rate:
            self._pace_is_judged = True
            if (rate := message.rate * self.ready) < SLOW and not self._wells:
                warning = (
                    f"This model classifies about {rate:,.0f} spectra a second here, so it cannot "
                    f"keep up with an imaging detector: 128 × 128 pixels take {128**2 / rate:,.0f} "
                    "s. Blocks wait. Add workers, or leave out slow steps such as ME-EMSC."
                )
                self._log.tell(Remark(warning, "warning"))
        if on_ready := self._on_ready:
            self._on_ready = None
            on_ready()

    def _fault_of(self, worker: Worker) -> str | None:
        now, process, patience = time.monotonic(), worker.process, self._patience
        if process and (status := process.status()) is not None:
            return f"ended with status {status}"
        if not process and (worker.is_cut_off or now - worker.heard_at > patience.silent):
            return "left" if worker.is_cut_off else "fell silent"
        if worker.credit and not worker.tasks:
            return None
        if process:
            deaths = worker.tasks[0].deaths if worker.tasks else 0
            if now - max(worker.busy_since, process.active_at()) > patience.stalled * 4**deaths:
                return "froze"
        if now - worker.busy_since > patience.block:
            return f"gave no answer in {patience.block:g} s"
        return None

    def _dismiss(self, worker: Worker, fault: str, *, is_blameless: bool = False) -> None:
        """`is_blameless` says so of the block in hand, where the worker is on another host."""
        if worker.process:
            self._failed_starts += not worker.credit
            if self._failed_starts > MOST_DEATHS * self._pool.size:
                raise SpectideError(
                    f"The workers cannot start: the last {fault}. Check the free memory and the "
                    "installation, then give the same command again to resume."
                )
            self._log.tell(Remark(f"A worker {fault}, and was replaced.", "warning"))
        else:
            text = f"A worker on {worker.host or 'another host'} {fault}."
            tell = self._log.tell if worker.credit and not is_blameless else self._log.tell_once
            tell(Remark(text, "info" if worker.is_cut_off else "warning"))
        self._pool.dismiss(worker)
        if worker.tasks and worker.process:
            worker.tasks[0].deaths += 1
        elif worker.tasks:
            worker.tasks[0].losses += not is_blameless
            worker.tasks[0].keep_local = self._pool.size > 0
        while worker.tasks:
            self._hand_on(worker.tasks.pop(), fault)

    def _hand_on(self, task: Task, fault: str) -> None:
        if task.deaths < MOST_DEATHS and task.losses < MOST_LOSSES:
            self._backlog.hand_on(task)
            return
        reason = (
            f"{task.block.source} stopped {task.deaths + task.losses} workers (the last {fault}). "
            "Check that the file is whole and fits in memory."
        )
        self._given_up.append((task, (Unread if task.behind else Refused)(task.number, reason)))
