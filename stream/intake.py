"""Running a source in a thread, so that a slow share or instrument never holds up commits."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ..spectra.block import Finding
from .bell import Bell

# A source yields None now and then while it has nothing, so that it can be abandoned.
Source = Iterable[Finding | None]
ROOM = 1024


class Intake:
    """`bell` rings when there is something to take. A full queue makes the source wait."""

    def __init__(self, source: Source) -> None:
        self.exhausted = False
        self.bell = Bell()
        self._queue: queue.Queue[Finding | Exception | None] = queue.Queue(ROOM)
        self._closed = threading.Event()
        threading.Thread(target=self._pump, args=[source], daemon=True).start()

    def __len__(self) -> int:
        return self._queue.qsize()

    def take(self, most: int) -> Iterator[Finding]:
        """Raises whatever the source raised."""
        self.bell.hush()
        for _ in range(min(most, len(self))):
            item = self._queue.get_nowait()
            if isinstance(item, Exception):
                raise item
            if item is None:
                self.exhausted = True
            else:
                yield item

    def close(self) -> None:
        self._closed.set()
        with suppress(queue.Empty):
            while True:
                self._queue.get_nowait()
        self.bell.close()

    def _pump(self, source: Source) -> None:
        try:
            for finding in source:
                if self._closed.is_set():
                    return
                if finding is not None:
                    self._put(finding)
        except Exception as error:
            self._put(error)
        else:
            self._put(None)

    def _put(self, item: Finding | Exception | None) -> None:
        self._queue.put(item)
        self.bell.ring()
