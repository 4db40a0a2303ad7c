"""Independent fits on all cores, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
Sharing = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

_sharing: ContextVar[Sharing | None] = ContextVar("sharing", default=None)


def each(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """The results in order. Work that is already one of many takes no further threads."""
    if sharing := _sharing.get() or (map if cpu_count() == 1 else None):
        yield from sharing(work, items)
        return
    pool = ThreadPoolExecutor(cpu_count(), "spectide-fit")
    try:
        yield from pool.map(partial(_alone, work), items)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def shared_by(sharing: Sharing) -> Iterator[None]:
    """Within this, `sharing` does what `each` is given."""
    before = _sharing.set(sharing)
    try:
        yield
    finally:
        _sharing.reset(before)


def on_a_worker(work: Callable[[Item], Result], item: Item) -> Result:
    """With one BLAS thread, as in training at home, since sums round by how they are split."""
    threadpool_limits(1)  # and left so, as the worker's other threads may be in a fit
    return _alone(work, item)


def _alone(work: Callable[[Item], Result], item: Item) -> Result:
    with shared_by(map):
        return work(item)
