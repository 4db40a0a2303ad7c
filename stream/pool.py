"""The worker processes on this machine, and the socket that reaches them."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import Self

import msgspec
import psutil
import zmq

from .messages import FromWorker, Message, encode, from_worker
from .sockets import Listener, Ticket

MOST_BY_DEFAULT = 4  # more would wait for the disk, and each costs memory
THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, MOST_BY_DEFAULT)


class Worker:
    def __init__(self, name: bytes, ticket: Ticket) -> None:
        self.name = name
        self.credit = 0  # none until it is ready
        self.tasks: list[int] = []  # it works on the first
        # A group of its own, so that Ctrl-C reaches only the coordinator.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            bufsize=0,
            env=os.environ | dict.fromkeys(THREAD_SETTINGS, "1"),
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self.process.pid  # until it says: a Windows venv starts it through a launcher
        self._cpu_seconds = 0.0
        self.busy_since = self._active_at = time.monotonic()
        assert self.process.stdin is not None
        self._lifeline = self.process.stdin
        with suppress(OSError):  # it has died already, which the coordinator will see
            self._lifeline.write(msgspec.json.encode((ticket, name, os.getpid())) + b"\n")

    def restart_clock(self) -> None:
        self.busy_since = self._active_at = time.monotonic()

    def stalled_for(self) -> float:
        """Seconds without using the processor. A heartbeat would outlast a read that hangs."""
        with suppress(psutil.Error):
            used = sum(psutil.Process(self.pid).cpu_times()[:2])
            if used != self._cpu_seconds:
                self._cpu_seconds, self._active_at = used, time.monotonic()
        return time.monotonic() - self._active_at

    def end(self) -> None:
        """It holds nothing that needs saving."""
        self.process.kill()
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):  # a read from a dead share can outlast a kill
            self.process.wait(2)


class WorkerPool:
    def __init__(self, size: int | None = None) -> None:
        self.listener = Listener(zmq.ROUTER)
        self.workers: dict[bytes, Worker] = {}
        self._numbers = count(1)
        self._ticket = self.listener.admit()
        for _ in range(size or default_workers()):
            self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self.workers:
            self.workers.popitem()[1].end()
        self.listener.close()

    def send(self, worker: Worker, message: Message) -> None:
        self.listener.socket.send_multipart([worker.name, encode(message)])

    def messages(self) -> Iterator[tuple[Worker, FromWorker]]:
        """Those that have arrived, less any from a worker that has since been replaced."""
        self.listener.answer_callers()
        while self.listener.socket.poll(0):
            name, frame = self.listener.socket.recv_multipart(copy=False)
            if worker := self.workers.get(name.bytes):
                yield worker, from_worker(frame.buffer)

    def freest(self) -> Worker | None:
        free = [worker for worker in self.workers.values() if len(worker.tasks) < worker.credit]
        return min(free, key=lambda worker: len(worker.tasks), default=None)

    def replace(self, worker: Worker) -> None:
        self.workers.pop(worker.name).end()
        self._start()

    def _start(self) -> None:
        name = f"worker-{next(self._numbers)}".encode()
        self.workers[name] = Worker(name, self._ticket)
