"""Independent fits on all cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_POOL = "spectide-fit"


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results in order. Work that is already one of many takes no further threads."""
    if cpu_count() == 1 or threading.current_thread().name.startswith(_POOL):
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(cpu_count(), _POOL)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
