"""A process that trains, so that the page never waits for it."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from typing import Any

from ...spectra.errors import SpectideError


class Trainer:
    """Starts when first wanted, and again if it has died. It ends with the viewer."""

    def __init__(self) -> None:
        self._starting, self._working = threading.Lock(), threading.Lock()
        self._process: multiprocessing.process.BaseProcess | None = None
        self._pipe: Any = None

    def start(self) -> None:
        with self._starting:
            if self._process is None or not self._process.is_alive():
                spawning = multiprocessing.get_context("spawn")
                self._pipe, theirs = spawning.Pipe()
                self._process = spawning.Process(target=_serve, args=[theirs], daemon=True)
                self._process.start()
                theirs.close()

    def do(self, job: str, *arguments: object) -> Any:
        """Calls the function of that name in `jobs`."""
        with self._working:
            self.start()
            try:
                self._pipe.send((job, arguments))
                answer = self._pipe.recv()
            except (EOFError, OSError):
                assert self._process
                self._process.join()
                raise SpectideError(
                    "Training was cut short. Free some memory and try again."
                ) from None
        if isinstance(answer, SpectideError):
            raise answer
        return answer


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_viewer, daemon=True).start()
    from . import jobs

    jobs.warm()
    with suppress(EOFError, OSError):
        while True:
            job, arguments = pipe.recv()
            try:
                answer = getattr(jobs, job)(*arguments)
            except SpectideError as error:
                answer = SpectideError(str(error))
            except Exception as error:  # the page must hear of it, and can try something else
                answer = SpectideError(f"It failed unexpectedly: {error!r}")
            pipe.send(answer)


def _end_with_viewer() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)
