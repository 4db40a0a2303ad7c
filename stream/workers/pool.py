"""A run's workers, here and on other hosts, and the sockets that reach them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Self

import zmq

from ...spectra.errors import SpectideError
from ..backlog import Task
from ..messages import LARGEST, FromWorker, Hello, Message, Rejoin, encode, from_worker
from ..remote.keys import coordinator_keys, endpoint
from ..sockets import Listener
from .processes import WorkerProcess, default_workers

MOST_REMOTE = 256
MOST_AT_ONCE = 64  # messages from one socket before anything else is seen to
REMOTE_OPTIONS: dict[int, int] = {
    zmq.MAXMSGSIZE: LARGEST,
    zmq.RCVHWM: 8,
    zmq.SNDHWM: 4096,
    zmq.ROUTER_MANDATORY: 1,  # sending tells us that a worker has gone
}


@dataclass(eq=False)
class Worker:
    name: bytes
    process: WorkerProcess | None = None  # none on another host
    host: str = ""
    greeted: bool = False
    credit: int = 0  # none until it is ready
    tasks: list[Task] = field(default_factory=list)  # it works on the first
    busy_since: float = field(default_factory=time.monotonic)
    heard_at: float = field(default_factory=time.monotonic)
    is_cut_off: bool = False


class WorkerPool:
    def __init__(
        self, size: int | None = None, listen: str | None = None, keys: Path | None = None
    ) -> None:
        self.size = default_workers() if size is None else size
        if not self.size and listen is None:
            raise SpectideError("With --workers 0, add --listen, so that other hosts can join.")
        self._remote = None
        if listen is not None:
            address = endpoint(listen)
            self._remote = Listener(zmq.ROUTER, address, coordinator_keys(keys), REMOTE_OPTIONS)
        self._local = Listener(zmq.ROUTER)
        self.listeners = [self._local, *filter(None, [self._remote])]
        self.address = self._remote.address if self._remote else None
        self.workers: dict[bytes, Worker] = {}
        self._numbers = count(1)
        self._ticket = self._local.admit()
        for _ in range(self.size):
            self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.workers:
            if process := self.workers.popitem()[1].process:
                process.end()
        for listener in self.listeners:
            listener.close()

    def send(self, worker: Worker, message: Message) -> None:
        self.send_frame(worker, encode(message))

    def send_frame(self, worker: Worker, frame: bytearray) -> None:
        listener = self._local if worker.process else self._remote
        assert listener
        try:
            listener.socket.send_multipart([worker.name, frame], zmq.NOBLOCK, copy=False)
        except zmq.ZMQError:
            worker.is_cut_off = True

    def messages(self) -> Iterator[tuple[Worker, FromWorker | SpectideError]]:
        """Those that have arrived, less any from a worker that has since been dismissed."""
        for listener in self.listeners:
            listener.answer_callers()
            for _ in range(MOST_AT_ONCE):
                if not listener.socket.poll(0):
                    break
                name, *frames = listener.socket.recv_multipart(copy=False)
                message: FromWorker | SpectideError
                try:
                    message = from_worker(frames[-1].buffer)
                except SpectideError as error:
                    message = error
                if listener is self._remote:
                    worker = self._remote_worker(name.bytes, message)
                else:
                    worker = self.workers.get(name.bytes)
                if worker:
                    worker.heard_at = time.monotonic()
                    yield worker, message

    def dismiss(self, worker: Worker) -> None:
        """A local one is replaced."""
        if worker.process:
            del self.workers[worker.name]
            worker.process.end()
            self._start()
        else:
            self.workers.pop(_remote_key(worker.name), None)
            self.send(worker, Rejoin())

    def _remote_worker(self, name: bytes, message: FromWorker | SpectideError) -> Worker | None:
        if known := self.workers.get(_remote_key(name)):
            return known
        worker = Worker(name)
        if isinstance(message, Hello) and len(self.workers) < self.size + MOST_REMOTE:
            self.workers[_remote_key(name)] = worker
        elif not isinstance(message, SpectideError):  # which may mean another version: tell of it
            self.send(worker, Rejoin())
            return None
        return worker

    def _start(self) -> None:
        name = f"worker-{next(self._numbers)}".encode()
        self.workers[name] = Worker(name, WorkerProcess(self._ticket, name))


def _remote_key(name: bytes) -> bytes:
    """A peer chooses its own name, and must not pass for a local worker."""
    return b"remote " + name
