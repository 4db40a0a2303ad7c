"""A Spectide command in a session of its own, so that all that it starts can be found again."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

PATIENCE = 120  # seconds; a worker that froze twice on one block is given 40


class BrokenPromiseError(Exception):
    pass


def require(holds: object, promise: str) -> None:
    if not holds:
        raise BrokenPromiseError(promise)


def wait_until(condition: Callable[[], object], promise: str, patience: float = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        require(time.monotonic() < deadline, promise)
        time.sleep(0.05)


class Command:
    def __init__(self, *arguments: object, environment: dict[str, str] | None = None) -> None:
        self.lines: list[str] = []
        self.process = psutil.Popen(
            [sys.executable, "-m", "spectide", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | (environment or {}),
            start_new_session=True,
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def said(self, text: str) -> int:
        return sum(text in line for line in self.lines)

    def helpers(self, module: str) -> list[psutil.Process]:
        found = []
        for process in self._session():
            with suppress(psutil.Error):
                if any(word.endswith(module) for word in process.cmdline()):
                    found.append(process)
        return found

    def press_ctrl_c(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)

    def ended(self, patience: float = PATIENCE) -> int:
        """The exit status, once it has gone cleanly."""
        wait_until(lambda: not self.is_running, "the command ends", patience)
        wait_until(lambda: not self._session(), "no process is left behind", 30)
        self._reader.join()
        require(not self.said("Traceback"), "there is no traceback")
        return int(self.process.returncode)

    def close(self) -> None:
        for process in self._session():
            with suppress(psutil.Error):
                process.kill()
        self.process.poll()
        wait_until(lambda: not self.is_running, "a killed command ends")
        self._reader.join(10)

    def _read(self) -> None:
        with self.process.stdout as output:
            for line in output:
                self.lines.append(line.rstrip())

    def _session(self) -> list[psutil.Process]:
        members = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == self.process.pid:
                    process = psutil.Process(pid)
                    if process.status() != psutil.STATUS_ZOMBIE:
                        members.append(process)
        return members
