"""A run's rate and latency."""

import time
from collections import deque

from ..spectra.block import Block

WINDOW = 5.0  # seconds


class Meter:
    def __init__(self) -> None:
        self.blocks = 0
        self.spectra = 0
        self.latency: float | None = None
        self._began = time.time()
        self._first_work: float | None = None
        self._recent: deque[tuple[float, int]] = deque()

    def start(self) -> None:
        self._first_work = self._first_work or time.monotonic()

    def record(self, block: Block, spectra: int, is_live: bool) -> None:
        self.blocks += 1
        self.spectra += spectra
        self._recent.append((time.monotonic(), spectra))
        if is_live and block.written >= self._began:  # an older file's age is not our delay
            self.latency = max(0.0, time.time() - block.written)

    def rate(self) -> float:
        now = time.monotonic()
        while self._recent and self._recent[0][0] < now - WINDOW:
            self._recent.popleft()
        span = min(WINDOW, now - (self._first_work or now))
        return sum(spectra for _, spectra in self._recent) / span if span else 0.0
