"""A run's present state, for a monitor that asks from another thread."""

import time
from collections import Counter
from collections.abc import Callable, Iterator

from ...spectra.block import Remark
from ...spectra.status import Status
from ...stream.notices import Notice

STALLED_AFTER = 30.0  # seconds; the coordinator reports ten times a second


class Health:
    def __init__(self) -> None:
        self.notice = Notice()
        self.counts = dict.fromkeys(Status, 0)
        self.remarks = Counter({"info": 0, "warning": 0, "error": 0})
        self.disk_is_full: Callable[[], bool] = lambda: False
        self._heard_at = time.monotonic()

    def show(self, notice: Notice, counts: dict[Status, int]) -> None:
        self.notice, self.counts, self._heard_at = notice, counts, time.monotonic()

    def remark(self, remark: Remark) -> None:
        self.remarks[remark.level] += 1

    def problems(self) -> Iterator[str]:
        """They name no file or patient, as they may leave the computer."""
        notice = self.notice
        if self.disk_is_full():
            yield "disk full"
        elif not notice.finished and time.monotonic() - self._heard_at > STALLED_AFTER:
            yield "stalled"
        if notice.out_of_reach:
            yield "folder out of reach"
        if notice.question:
            yield "operator needed"
        if notice.backlog and not notice.workers:
            yield "no workers"
