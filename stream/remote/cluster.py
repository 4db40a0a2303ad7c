"""A Dask distributed cluster, for archives. Dask schedules; we only bound what is in flight."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

from ...spectra.errors import SpectideError

if TYPE_CHECKING:
    from ..sockets import Listener

CONNECT_SECONDS = 10
RECOUNT_AFTER = 1.0  # seconds
TASKS_PER_THREAD = 2
SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "2GB",  # see `Cluster.share`
    "distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s",
}


class Cluster:
    """In place of a `WorkerPool`. The cluster is the user's, and outlives this."""

    address = None  # where our own workers could join
    listeners: Sequence[Listener] = ()

    def __init__(self, scheduler: str) -> None:
        try:
            import dask
            import distributed
        except ImportError:
            raise SpectideError(
                '--cluster needs Dask. Install it with: pip install "spectide[cluster]"'
            ) from None
        self.scheduler = scheduler
        self._dask: Any = distributed
        self._threads, self._counted_at = 0, -RECOUNT_AFTER
        self._version = version("spectide")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # we report what matters
        with ExitStack() as stack:
            stack.enter_context(dask.config.set(SETTINGS))
            try:
                self._client = self._dask.Client(
                    scheduler, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                raise SpectideError(
                    f"--cluster {scheduler}: no Dask scheduler answers there ({error}). Give the "
                    "address that `dask scheduler` printed, such as tcp://HOST:8786."
                ) from None
            stack.callback(self._client.close)
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def threads(self) -> int:
        if time.monotonic() - self._counted_at >= RECOUNT_AFTER:
            with self._reaching():
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = time.monotonic()
        return self._threads

    def room(self) -> int:
        """How many tasks may be in flight."""
        return TASKS_PER_THREAD * max(1, self.threads())

    def share(self, content: bytes) -> Any:
        """As a task's result, since Dask cannot restore scattered data when a worker is lost."""
        return self.submit(bytes, content)

    def submit(self, function: Callable[..., Any], *arguments: object) -> Any:
        def checked(wanted: str, pickled: bytes, *given: object) -> Any:
            # Sent by value and with its own imports, so that it runs where Spectide is lacking.
            import pickle
            from importlib.metadata import distributions

            found = [package.version for package in distributions(name="spectide")]
            if wanted not in found:
                raise ImportError(f"it has {f'Spectide {found[0]}' if found else 'no Spectide'}")
            return pickle.loads(pickled)(*given)

        pickled = self._dask.protocol.pickle.dumps(function)
        with self._reaching():
            key = f"spectide-{uuid4().hex}"
            return self._client.submit(checked, self._version, pickled, *arguments, key=key)

    def result(self, future: Any) -> Any:
        """Raises `WorkersLostError` where Dask has given the task up."""
        try:
            with self._reaching():
                return future.result()
        except self._dask.KilledWorker as error:
            raise WorkersLostError(
                f"A task stopped {error.allowed_failures + 1} of the cluster's workers. "
                "Give them more memory."
            ) from None
        except ImportError as error:
            raise SpectideError(
                f"A worker of {self.scheduler} cannot do the work: {error}. Install "
                f"spectide[cluster] {self._version} on every worker."
            ) from None

    def each(self, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        """The results in order. `work`, with the data that it holds, is sent once."""
        shared = self.share(self._dask.protocol.pickle.dumps(work))
        flying: deque[Any] = deque()
        for item in items:
            if len(flying) >= self.room():
                yield self.result(flying.popleft())
            flying.append(self.submit(_fit, shared, item))
        while flying:
            yield self.result(flying.popleft())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        lost = SpectideError(
            f"The scheduler at {self.scheduler} was lost. Start it, then give the same command "
            "again; a run resumes."
        )
        if self._client.status != "running":
            raise lost
        try:
            yield
        except (OSError, CancelledError) as error:
            raise lost from error


class WorkersLostError(SpectideError):
    pass


def _fit(work: bytes, item: object) -> object:
    import pickle

    from ...models.parallel import on_a_worker

    return on_a_worker(pickle.loads(work), item)
