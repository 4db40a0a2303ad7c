"""Messages to a person who is elsewhere, and the watchdog that notices a run standing still."""

import queue
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from ...spectra.errors import SpectideError

TRIES, RETRY_S = 3, 2
LAST_WORDS_S = 30


class Alarms:
    """Sends from a thread of its own: a slow or broken service never holds up the run."""

    def __init__(self, urls: Sequence[str], run_name: str) -> None:
        self._services = [_service(url, number) for number, url in enumerate(urls, 1)]
        self._run_name = run_name
        self._queue: queue.SimpleQueue[tuple[str, str, str] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        if self._services:
            self._thread.start()

    def send(self, subject: str, message: str, kind: str = "failure") -> None:
        if self._services:
            self._queue.put((f"Spectide, {self._run_name}: {subject}", message, kind))

    def close(self) -> None:
        if self._thread.is_alive():
            self._queue.put(None)
            self._thread.join(LAST_WORDS_S)

    def _deliver(self) -> None:
        while item := self._queue.get():
            title, body, kind = item
            for number, service in enumerate(self._services, 1):
                for attempt in range(TRIES):
                    time.sleep(RETRY_S * attempt)
                    if service.notify(body, title, notify_type=kind, body_format="text"):
                        break
                else:  # by its number, as a URL holds a password
                    print(f"Notification {number} could not be sent: {title}", file=sys.stderr)


def _service(url: str, number: int) -> Any:
    try:
        from apprise import Apprise
    except ImportError as error:
        raise SpectideError(
            'Notifications need Apprise: pip install "spectide[alarms]".'
        ) from error
    service = Apprise()
    if not service.add(url):
        raise SpectideError(
            f"Notification URL {number} is not one that Apprise knows. Its documentation gives "
            "each service's form, such as mailto://user:password@server."
        )
    return service


class Watchdog:
    """Barks once for each spell of `minutes` without progress. `excused` time does not count."""

    def __init__(
        self, minutes: float, bark: Callable[[], None], excused: Callable[[], bool] = lambda: False
    ) -> None:
        self._seconds, self._bark, self._excused = 60 * minutes, bark, excused
        self._fed, self._barked = time.monotonic(), False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def feed(self) -> None:
        self._fed, self._barked = time.monotonic(), False

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._closed.wait(min(1, self._seconds / 10)):
            if self._excused():
                self.feed()
            elif not self._barked and time.monotonic() - self._fed > self._seconds:
                self._barked = True
                self._bark()
