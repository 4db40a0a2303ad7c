"""A run's progress in the terminal: a live display, or a line now and then in a log."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ...spectra.block import Remark
from ...spectra.status import Status
from ...stream.notices import Notice

REDRAW_EVERY = 0.2  # seconds
LOG_EVERY = 10.0
STYLES = {"info": "dim", "warning": "yellow", "error": "red"}


class Progress:
    """`hold_remarks` keeps them until there is a result, so that a refusal is one message.

    While it is entered, a thread does the writing: a terminal may block for as long as text in it
    is selected, and the run must not wait for that.
    """

    def __init__(self, *, hold_remarks: bool = False) -> None:
        self._held: list[Remark] | None = [] if hold_remarks else None
        self._console = Console(stderr=True, soft_wrap=True, highlight=False)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._shown_at = time.monotonic()
        self._logged_blocks = 0
        self._writer: ThreadPoolExecutor | None = None
        self._written: Future[None] | None = None

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        self._writer = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *_: object) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.shutdown()
        self._live.stop()

    def show(self, notice: Notice, counts: dict[Status, int]) -> None:
        if notice.spectra:
            self.release_remarks()
        if self._written and not self._written.done():
            return
        waited = time.monotonic() - self._shown_at
        if self._console.is_terminal and waited >= REDRAW_EVERY:
            figures = Text(figures_of(notice, counts, "\n"))
            self._write(lambda: self._live.update(figures, refresh=True))
        elif waited >= LOG_EVERY and notice.blocks > self._logged_blocks:
            self._print(Text(figures_of(notice, counts)))
        else:
            return
        self._shown_at, self._logged_blocks = time.monotonic(), notice.blocks

    def remark(self, remark: Remark) -> None:
        if self._held is None:
            self._print(Text(remark.message, STYLES[remark.level]))
        else:
            self._held.append(remark)

    def release_remarks(self) -> None:
        held, self._held = self._held, None
        for remark in held or []:
            self.remark(remark)

    def _print(self, text: Text) -> None:
        self._write(lambda: self._console.print(text))

    def _write(self, write: Callable[[], None]) -> None:
        def attempt() -> None:
            with suppress(OSError):  # the output may go to a file on a full disk
                write()

        if writer := self._writer:
            self._written = writer.submit(attempt)
        else:
            attempt()


def say(line: str) -> None:
    with suppress(OSError):
        print(line, flush=True)


def describe(counts: dict[Status, int]) -> str:
    each = ", ".join(f"{count:,} {status.text}" for status, count in counts.items() if count)
    total = sum(counts.values())
    return f"{total:,} {'spectrum' if total == 1 else 'spectra'}" + (f": {each}" if each else "")


def figures_of(notice: Notice, counts: dict[Status, int], between: str = "; ") -> str:
    if not notice.model:
        return f"Files or tiles so far: {notice.blocks:,}. There is no model to classify them yet."
    return _pace(notice) + between + describe(counts)


def _pace(notice: Notice) -> str:
    latency = "" if notice.latency is None else f", latency {1000 * notice.latency:,.0f} ms"
    behind = f", reclassifying {notice.reclassifying:,}" if notice.reclassifying else ""
    paused = "Paused. " if notice.paused else ""
    return f"{paused}{notice.rate:,.0f} spectra/s, backlog {notice.backlog:,}{behind}{latency}"
