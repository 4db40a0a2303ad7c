"""One run with many faults: those that slides and plates share, and the checks after each."""

import random
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from hashlib import sha256
from pathlib import Path

import psutil

from spectide import open_run

from .faults_disk import Disk
from .faults_processes import Command, require, wait_until

WORKER = "workers.worker_start"
FULL = "is full. The run waits"


def fingerprint(path: Path) -> tuple[int, str]:
    return path.stat().st_mtime_ns, sha256(path.read_bytes()).hexdigest()


class Trial(ABC):
    """Each fault is a method. One that returns False did not strike, and is not counted."""

    spectide: Command

    def __init__(self, folder: Path, seed: int, mount: bool) -> None:
        self.folder, self.chance, self.stack = folder, random.Random(seed), ExitStack()
        self.disk = self.stack.enter_context(closing(Disk(folder / "disk", mount)))
        self.run = self.disk.folder / "run"
        self.survived: Counter[str] = Counter()
        self.commands: list[Command] = []
        self.fault = "setting up"

    @abstractmethod
    def arguments(self) -> list[object]: ...

    @abstractmethod
    def start(self) -> None:
        """Returns when the run is at work."""

    @abstractmethod
    def stir(self) -> None:
        """Returns at a random moment of the work."""

    @abstractmethod
    def recover(self) -> None:
        """Waits for the run to go on, and checks its results and the raw files."""

    @abstractmethod
    def finish(self) -> None:
        """Ends the run, checks all of it, and tries the next."""

    def is_over(self) -> bool:
        return False

    def endure(self, faults: Iterable[str]) -> None:
        self.start()
        for self.fault in faults:
            self.stir()
            if self.is_over():
                break
            struck = getattr(self, self.fault)() is not False
            self.recover()
            self.survived[self.fault] += struck
        self.fault = "finishing"
        self.finish()

    def command(self, *arguments: object, environment: dict[str, str] | None = None) -> Command:
        started = self.stack.enter_context(closing(Command(*arguments, environment=environment)))
        self.commands.append(started)
        return started

    def kill_coordinator(self) -> None:
        self._kill(self.spectide)
        self.start()

    def kill_while_resuming(self) -> None:
        self._kill(self.spectide)
        door = self.run / "control.json"
        before, resuming = door.stat().st_mtime_ns, self.command(*self.arguments())
        wait_until(
            lambda: not (resuming.is_running and door.stat().st_mtime_ns == before),
            "a resumed run opens",
        )
        time.sleep(self.chance.uniform(0, 0.1))
        self._kill(resuming)
        self.start()

    def freeze_coordinator(self) -> None:
        self.freeze(self.spectide.process)

    def kill_worker(self) -> bool:
        if worker := self.worker():
            worker.kill()
        return worker is not None

    def freeze_worker(self) -> bool:
        if worker := self.worker():
            self.freeze(worker)
        return worker is not None

    def freeze_worker_for_good(self) -> bool:
        if worker := self.worker():
            worker.suspend()
            self.keep_busy_until(lambda: not worker.is_running(), "a frozen worker is replaced")
        return worker is not None

    def fill_disk(self) -> bool:
        with self.disk.full(self.spectide.process):
            had_to_wait = self._runs_out_of_room()
            time.sleep(self.chance.uniform(0, 0.6))
        return had_to_wait

    def ctrl_c_on_full_disk(self) -> bool:
        with self.disk.full(self.spectide.process):
            if not self._runs_out_of_room():
                return False
            self.spectide.press_ctrl_c()
            require(self.spectide.ended(30) == 2, "Ctrl-C on a full disk ends with status 2")
        self.start()
        return True

    def second_on_same_run(self) -> bool:
        return self.is_refused(self.arguments())

    def ctrl_c(self) -> None:
        self.spectide.press_ctrl_c()
        require(self.spectide.ended(30) in (0, 1), "Ctrl-C ends a run with status 0 or 1")
        self.start()

    def is_refused(self, arguments: list[object]) -> bool:
        second = self.command(*arguments)
        require(second.ended() == 2, "a second Spectide is refused")
        require(second.said("Another Spectide is"), "the refusal names its cause")
        return True

    def keep_busy_until(self, condition: Callable[[], object], promise: str) -> None:
        wait_until(condition, promise)

    def worker(self) -> psutil.Process | None:
        workers = self.spectide.helpers(WORKER)
        return self.chance.choice(workers) if workers else None

    def freeze(self, process: psutil.Process) -> None:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            time.sleep(self.chance.uniform(0.05, 1))
            process.resume()

    def check_next_run(self, arguments: list[object]) -> None:
        before = open_run(self.run).sources(history=True)
        require(self.command(*arguments).ended() == 0, "the next run ends with status 0")
        require(open_run(self.run).sources(history=True).equals(before), "it repeats nothing")

    def _runs_out_of_room(self) -> bool:
        """It may not, as SQLite writes over the old pages of its log first."""
        run, before, began = self.spectide, self.spectide.said(FULL), time.monotonic()
        self.keep_busy_until(
            lambda: run.said(FULL) > before or time.monotonic() > began + 5, "time passes"
        )
        return run.said(FULL) > before

    def _kill(self, command: Command) -> None:
        with suppress(psutil.NoSuchProcess):
            command.process.kill()
        command.ended()
