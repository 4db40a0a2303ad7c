"""Ctrl-C as a request to stop, so that it never lands in the middle of a commit."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)
]


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Read the event with `is_set`: a handler that sets it during `wait` could deadlock."""
    stop = threading.Event()
    handled = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else []
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in handled]
    try:
        yield stop
    finally:
        for number, handler in zip(handled, earlier, strict=True):
            signal.signal(number, handler)
