"""The coordinator's crew on a Dask cluster, whose workers read the files where they lie."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from ...spectra.block import Remark
from ...spectra.errors import SpectideError
from ..backlog import Backlog, Task
from ..messages import (
    Classified,
    Refused,
    Reply,
    Seen,
    Unread,
    Work,
    encode,
    from_worker,
    to_worker,
)
from ..run_log import RunLog
from ..workers.vetting import vet
from .cluster import Cluster, WorkersLostError
from .courier import Courier

if TYPE_CHECKING:
    from ...models.model import Model

_held = threading.local()  # on a worker: each thread's classifier, which has a buffer of its own


class ClusterCrew:
    """As `Crew`. Dask itself hands a lost worker's blocks to the others."""

    def __init__(
        self, cluster: Cluster, backlog: Backlog, log: RunLog, on_ready: Callable[[], None]
    ) -> None:
        self.courier = Courier()  # only its bell is used
        self._cluster, self._backlog, self._log = cluster, backlog, log
        self._on_ready: Callable[[], None] | None = on_ready
        self._model: Model | None = None
        self._digest, self._content = "", b""
        self._flying: dict[Task, Any] = {}

    @property
    def ready(self) -> int:
        return self._cluster.threads()

    def use(self, model: Model) -> None:
        self._model, self._digest = model, model.digest
        self._content = self._cluster.share(model.content)
        while self._flying:
            self._backlog.hand_on(self._flying.popitem()[0])

    def replies(self) -> Iterator[tuple[Task, Reply]]:
        self.courier.bell.hush()
        for task in [task for task, future in self._flying.items() if future.done()]:
            yield task, self._reply(task, self._flying.pop(task))

    def dispatch(self, *, behind: bool) -> bool:
        before = len(self._flying)
        while len(self._flying) < self._cluster.room() and (
            task := self._backlog.hand_out(local=True, behind=behind)
        ):
            frame = bytes(encode(Work(task.number, task.block)))
            self._flying[task] = self._cluster.submit(_answer, self._digest, self._content, frame)
            self._flying[task].add_done_callback(lambda _: self.courier.bell.ring())
        return len(self._flying) > before

    def tend(self) -> None:
        if not self.ready:
            waiting = f"{self._cluster.scheduler} has no workers. Blocks wait until one joins."
            self._log.tell_once(Remark(waiting, "warning"))
        elif on_ready := self._on_ready:
            self._on_ready = None
            on_ready()

    def _reply(self, task: Task, future: Any) -> Reply:
        try:
            reply = from_worker(self._cluster.result(future))
        except WorkersLostError as error:
            return (Unread if task.behind else Refused)(
                task.number, f"{task.block.source}: {error}"
            )
        if isinstance(reply, Unread):
            where = f"Every worker must see it at {task.block.data.path}, with the same date."
            return Unread(task.number, f"{reply.reason} {where}")
        if isinstance(reply, Classified | Seen):
            vet(task.block, reply.result, self._model)
        elif not isinstance(reply, Refused):
            raise SpectideError(f"A worker gave no answer for {task.block.source}.")
        return reply


def _answer(digest: str, content: bytes, frame: bytes) -> bytes:
    from ...models.model import load_model
    from ..workers.classifying import BlockClassifier

    if getattr(_held, "digest", None) != digest:
        _held.classifier = BlockClassifier(load_model(content, threads=1) if digest else None)
        _held.digest = digest
    return bytes(encode(_held.classifier.answer(to_worker(frame))))
