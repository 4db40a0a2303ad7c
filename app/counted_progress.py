"""The progress of a job with a known number of parts."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

LOG_EVERY = 10.0  # seconds


@contextmanager
def counted_progress(job: str, parts: str) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal; in a log, a line now and then."""
    console = Console(stderr=True)
    logged_at = time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(job, total=None)

        def update(done: int, total: int) -> None:
            nonlocal logged_at
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and time.monotonic() - logged_at >= LOG_EVERY:
                console.print(f"{job}: {done} of {total} {parts} done")
                logged_at = time.monotonic()

        yield update
