"""The blocks that have been found and have no committed answer yet."""

import time
from collections import deque
from dataclasses import dataclass
from itertools import count

from ..spectra.block import Block

RETRY_AFTER = 0.5


@dataclass(eq=False)
class Task:
    number: int
    block: Block
    deaths: int = 0  # of workers that were working on it
    unread: int = 0  # tries at which the file could not be read


class Backlog:
    """Only a source's newest revision is handed out: the bytes of the others are gone."""

    def __init__(self) -> None:
        self.handed_out: dict[int, Task] = {}
        self._numbers = count()
        self._newest: dict[str, Task] = {}
        self._waiting: deque[Task] = deque()
        self._postponed: deque[tuple[float, Task]] = deque()

    def __len__(self) -> int:
        return len(self._newest)

    def add(self, block: Block) -> None:
        known = self._newest.get(block.source)
        if known is None or known.block != block:
            task = self._newest[block.source] = Task(next(self._numbers), block)
            self._waiting.append(task)

    def withdraw(self, source: str) -> None:
        self._newest.pop(source, None)

    def is_wanted(self, task: Task) -> bool:
        return self._newest.get(task.block.source) is task

    def hand_out(self) -> Task | None:
        while self._postponed and self._postponed[0][0] <= time.monotonic():
            self._waiting.append(self._postponed.popleft()[1])
        while self._waiting:
            task = self._waiting.popleft()
            if self.is_wanted(task):
                self.handed_out[task.number] = task
                return task
        return None

    def hand_on(self, task: Task) -> None:
        self._waiting.appendleft(task)

    def postpone(self, task: Task) -> None:
        self._postponed.append((time.monotonic() + RETRY_AFTER, task))

    def settle(self, task: Task) -> None:
        if self.is_wanted(task):
            self.withdraw(task.block.source)
