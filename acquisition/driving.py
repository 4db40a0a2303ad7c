"""A rig at work, as a source of findings. It has a thread of its own, to finish its action in."""

import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

from ..spectra.block import Finding, Remark
from ..spectra.errors import SpectideError
from .action_log import ActionLog
from .desk import Desk, StoppedError, question
from .drivers.errors import DeviceError, NothingMovedError, is_silence
from .drivers.protocols import Device

LEAST_TRIES = 4
LONGEST_PAUSE_S = 10


class Runner(ABC):
    def __init__(self, desk: Desk, log: ActionLog, retry_seconds: float) -> None:
        self._desk, self._log, self._retry_seconds = desk, log, retry_seconds
        self._thread = threading.Thread(target=self._guarded, daemon=True)
        self._crash: Exception | None = None
        self._failures: list[float] = []  # their times, since the last step that succeeded
        self.completed = False
        self.on_progress: Callable[[], None] = lambda: None

    def findings(self) -> Iterator[Finding | None]:
        """A run that was stopped never ends, so that it is not taken for complete."""
        self._thread.start()
        while True:
            working = self._thread.is_alive()
            try:
                yield self._desk.findings.get(timeout=0.05)
            except queue.Empty:
                if self._crash:
                    raise self._crash from None
                if self.completed and not working:
                    return
                if not working:
                    self._desk.stop.set()
                yield None

    def close(self, patience: float) -> None:
        """Lets the action in hand end. One that takes longer is settled on resuming."""
        if not self.completed:  # else the viewer stays open until the user stops it
            self._desk.stop.set()
        if self._thread.is_alive():
            self._thread.join(patience)
        if not self._thread.is_alive():
            self._log.close()

    @abstractmethod
    def _work(self) -> None:
        """The whole run. `StoppedError` ends it early."""

    def _guarded(self) -> None:
        try:
            self._work()
            self.completed = True
        except StoppedError:
            return
        except Exception as error:
            self._crash = error

    def _wait_or_ask(self, error: DeviceError, remedy: str) -> bool:
        """Whether an operator was called, who may have touched anything."""
        self._failures.append(time.monotonic())
        tries, waited = len(self._failures), self._failures[-1] - self._failures[0]
        if may_pass(error) and (tries < LEAST_TRIES or waited < self._retry_seconds):
            if tries == 1:
                self._desk.findings.put(Remark(f"{error} Spectide is recovering.", "warning"))
            self._desk.wait_until(lambda: False, min(0.02 * 3 ** min(tries, 9), LONGEST_PAUSE_S))
            return False
        self._desk.ask(question("device", str(error), {"retry": remedy}))
        self._failures.clear()
        return True


def may_pass(error: DeviceError) -> bool:
    return isinstance(error, NothingMovedError) or is_silence(error)


def require_ready(devices: Iterable[Device]) -> None:
    for device in devices:
        if not (health := device.status()).ready:
            raise SpectideError(f"Nothing has moved, as a device is not ready. {health.detail}")
