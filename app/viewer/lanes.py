"""Threads that read the journal, so that a quick question never waits behind a slow one."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from ...stream.journal.reader import JournalReader

Answer = TypeVar("Answer")


class Lane:
    """One thread, with a connection of its own."""

    def __init__(self, folder: Path) -> None:
        self.reader = JournalReader(folder)
        self._thread = ThreadPoolExecutor(1)

    async def run(self, work: Callable[..., Answer], *arguments: Any) -> Answer:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    def close(self) -> None:
        self._thread.shutdown()
        self.reader.close()
