"""Starting and watching a worker process on this machine."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from threading import Event

import msgspec
import psutil

from ...spectra.cores import usable_cores
from ..sockets import Ticket

MOST_BY_DEFAULT = 4  # more would wait for the disk, and each costs memory
THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def default_workers() -> int:
    return min(usable_cores(), MOST_BY_DEFAULT)


class WorkerProcess:
    """One without a `name` works for a run on another host."""

    def __init__(self, ticket: Ticket, name: bytes = b"") -> None:
        # A group of its own, so that Ctrl-C reaches only its parent.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker_start"],
            stdin=subprocess.PIPE,
            bufsize=0,
            env=os.environ | dict.fromkeys(THREAD_SETTINGS, "1"),
            process_group=0 if os.name == "posix" else None,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self._process.pid  # until it says: a Windows venv starts it through a launcher
        self._cpu_seconds = 0.0
        self._active_at = time.monotonic()
        assert self._process.stdin is not None
        self._lifeline = self._process.stdin
        with suppress(OSError):  # it has died already, which its parent will see
            self._lifeline.write(msgspec.json.encode((ticket, name, os.getpid())) + b"\n")

    def status(self) -> int | None:
        return self._process.poll()

    def active_at(self) -> float:
        """When it last used the processor. A heartbeat would outlast a read that hangs."""
        with suppress(psutil.Error):
            used = sum(psutil.Process(self.pid).cpu_times()[:2])
            if used != self._cpu_seconds:
                self._cpu_seconds, self._active_at = used, time.monotonic()
        return self._active_at

    def end(self) -> None:
        """It holds nothing that needs saving."""
        self._process.kill()
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):  # a read from a dead share can outlast a kill
            self._process.wait(2)


def keep_workers(ticket: Ticket, count: int | None, stop: Event) -> None:
    """Runs workers for another host until `stop`, and replaces those that end."""
    workers = [WorkerProcess(ticket) for _ in range(count or default_workers())]
    try:
        while not stop.is_set():
            time.sleep(0.2)
            for number, worker in enumerate(workers):
                if (status := worker.status()) is not None:
                    print(f"A worker ended with status {status}, and was replaced.", flush=True)
                    worker.end()
                    workers[number] = WorkerProcess(ticket)
    finally:
        for worker in workers:
            worker.end()
