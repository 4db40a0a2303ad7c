"""The blocks that have no committed answer by the model in use yet."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from ..spectra.block import Block

RETRY_AFTER = 0.5


@dataclass(eq=False)
class Task:
    number: int
    block: Block
    behind: bool = False  # it has an answer by another model, and so waits for those that have none
    model: str = ""  # that it was last handed out for
    deaths: int = 0  # of local workers that were working on it
    losses: int = 0  # of remote ones
    unread: int = 0  # tries at which the file could not be read
    keep_local: bool = False  # a remote worker made nothing of it


class Backlog:
    """Only a source's newest revision is handed out: the bytes of the others are gone.

    `outdated_block` fetches a block to reclassify, so that only the names wait in memory.
    """

    def __init__(self, outdated_block: Callable[[str], Block | None]) -> None:
        self._outdated_block = outdated_block
        self._numbers = count()
        self._newest: dict[str, Task] = {}
        self._newest_behind: dict[str, Task] = {}
        self._outdated: dict[str, None] = {}
        self._waiting: deque[Task] = deque()
        self._waiting_local: deque[Task] = deque()
        self._waiting_behind: deque[Task] = deque()
        self._postponed: deque[tuple[float, Task]] = deque()

    @property
    def live(self) -> int:
        return len(self._newest)

    @property
    def behind(self) -> int:
        return len(self._newest_behind) + len(self._outdated)

    def add(self, block: Block, *, behind: bool = False) -> None:
        known = self._task_of(block.source)
        if known is None or known.block != block:
            self.withdraw(block.source)
            task = Task(next(self._numbers), block, behind)
            (self._newest_behind if behind else self._newest)[block.source] = task
            (self._waiting_behind if behind else self._waiting).append(task)

    def reclassify(self, sources: Iterable[str]) -> None:
        """In place of those that waited for the model before. The last is handed out first."""
        self._newest_behind.clear()
        self._outdated = {source: None for source in sources if source not in self._newest}

    def withdraw(self, source: str) -> None:
        self._newest.pop(source, None)
        self._newest_behind.pop(source, None)
        self._outdated.pop(source, None)

    def is_wanted(self, task: Task) -> bool:
        return self._task_of(task.block.source) is task

    def hand_out(self, *, local: bool, behind: bool) -> Task | None:
        while self._postponed and self._postponed[0][0] <= time.monotonic():
            self._waiting.append(self._postponed.popleft()[1])
        task = (local and self._first(self._waiting_local)) or self._first(self._waiting)
        if task or not behind:
            return task
        while not (task := self._first(self._waiting_behind)) and self._outdated:
            block = self._outdated_block(self._outdated.popitem()[0])
            if block and block.stamps:  # one without was never fit to be read
                self.add(block, behind=True)
        return task

    def hand_on(self, task: Task) -> None:
        usual = self._waiting_behind if task.behind else self._waiting
        (self._waiting_local if task.keep_local else usual).appendleft(task)

    def postpone(self, task: Task) -> None:
        self._postponed.append((time.monotonic() + RETRY_AFTER, task))

    def settle(self, task: Task) -> None:
        if self.is_wanted(task):
            self.withdraw(task.block.source)

    def _task_of(self, source: str) -> Task | None:
        return self._newest.get(source) or self._newest_behind.get(source)

    def _first(self, queue: deque[Task]) -> Task | None:
        while queue:
            if self.is_wanted(task := queue.popleft()):
                return task
        return None
