"""Knowing when there is something new to show."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ...stream.journal.reader import JournalReader
from ...stream.notices import Notice, Subscriber

LOOK_EVERY = 0.1  # seconds between looks at the journal while no notice comes
SILENT_AFTER = 5.0  # seconds without a notice, after which a run is no longer called live
LONGEST_WAIT = 20.0


class Pulse:
    """Counts changes. A page asks for the next when it is ready, so nothing queues for it."""

    def __init__(self, folder: Path) -> None:
        self.beat = 0
        self.notice: Notice | None = None
        self.phase = "saved"
        self._folder = folder
        self._changed = asyncio.Event()

    @asynccontextmanager
    async def beating(self) -> AsyncIterator[None]:
        stop = threading.Event()
        following = asyncio.create_task(
            asyncio.to_thread(self._follow, asyncio.get_running_loop(), stop)
        )
        try:
            yield
        finally:
            stop.set()
            await following

    async def after(self, beat: int) -> None:
        if beat == self.beat:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LONGEST_WAIT)

    def _follow(self, loop: asyncio.AbstractEventLoop, stop: threading.Event) -> None:
        notice, heard, shown = None, 0.0, None
        with Subscriber(self._folder) as subscriber, JournalReader(self._folder) as reader:
            while not stop.is_set():
                if newest := subscriber.receive(LOOK_EVERY):
                    notice, heard = newest, time.monotonic()
                phase = _phase(notice, time.monotonic() - heard)
                if (now := (notice, phase, reader.version())) != shown:
                    shown = now
                    loop.call_soon_threadsafe(self._wake, notice, phase)

    def _wake(self, notice: Notice | None, phase: str) -> None:
        self.notice, self.phase = notice, phase
        self.poke()

    def poke(self) -> None:
        """For a change that the journal does not show. Call it from the event loop."""
        self.beat += 1
        self._changed.set()
        self._changed = asyncio.Event()


def _phase(notice: Notice | None, silence: float) -> str:
    if notice is None:
        return "saved"
    if notice.finished:
        return "finished"
    return "live" if silence < SILENT_AFTER else "silent"
