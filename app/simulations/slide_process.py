"""The simulated microscope in a process of its own, which cannot outlive its parent."""

import multiprocessing
import os
import signal
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Self

from ...acquisition.simulator.phantom import Slide
from ...spectra.errors import SpectideError
from .slide import set_up_microscope


class MicroscopeProcess:
    def __init__(self, folder: Path, slide: Slide, speed: float) -> None:
        context = multiprocessing.get_context("spawn")
        self._line, self._their_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(self._their_end, folder, slide, speed), daemon=True
        )

    def __enter__(self) -> Self:
        self._process.start()
        self._their_end.close()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()  # its folder is made to be taken up again after any moment
        self._process.join()
        self._line.close()

    def expect_success(self) -> None:
        """Waits for the step in hand: first the set-up, then the scan."""
        try:
            problem = self._line.recv()
        except (EOFError, ConnectionError):
            problem = "The simulator ended early. Run the demo again."
        if problem:
            raise SpectideError(problem)

    def scan(self) -> None:
        if not self.has_ended():
            self._line.send(None)

    def has_ended(self) -> bool:
        return not self._process.is_alive()


def _serve(line: Connection, folder: Path, slide: Slide, speed: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        microscope = set_up_microscope(folder, slide)
        line.send(None)
        line.recv()
        for _ in microscope.scan(speed):
            pass
        line.send(None)
    except (EOFError, ConnectionError):  # the parent has gone
        return
    except (SpectideError, OSError) as error:
        line.send(str(error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
