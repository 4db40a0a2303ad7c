"""Sitting out a full disk, in whichever of a run's threads meets it."""

import errno
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from .block import Remark
from .errors import SpectideError

TRY_EVERY = 0.25  # seconds
# SQLite reports a quota or a limit on file size as a failed write.
NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class Writer(Protocol):
    @property
    def folder(self) -> Path: ...


P = ParamSpec("P")
T = TypeVar("T")
W = TypeVar("W", bound=Writer)


class Room:
    """While it is `awaited`, writers to `folder` wait for space. At other times they fail."""

    def __init__(self, folder: Path, stop: threading.Event, tell: Callable[[Remark], None]) -> None:
        self._folder, self._stop, self._tell = folder, stop, tell
        self._lock = threading.Lock()
        self._waiting = 0

    @property
    def is_lacking(self) -> bool:
        return self._waiting > 0

    @contextmanager
    def awaited(self) -> Iterator[None]:
        _awaited[self._folder] = self
        try:
            yield
        finally:
            del _awaited[self._folder]

    def retry(self, write: Callable[[], T], error: SpectideError) -> T:
        with self._counted():
            while not self._stop.is_set():
                time.sleep(TRY_EVERY)
                try:
                    return write()
                except SpectideError as again:
                    if not _lacks_room(again):
                        raise
            raise SpectideError(f"{error} The same command then resumes the run.") from error

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._lock:
            self._waiting += 1
            if self._waiting == 1:
                text = f"The disk of {self._folder} is full. The run waits until you free space."
                self._tell(Remark(text, "error", halts=True))
        try:
            yield
        finally:
            with self._lock:
                self._waiting -= 1
        if not self._waiting:
            self._tell(Remark("The disk has room again, and the run goes on."))


_awaited: dict[Path, Room] = {}


def patiently(folder: Path, write: Callable[[], T]) -> T:
    """`write` must change nothing when it fails."""
    try:
        return write()
    except SpectideError as error:
        if (room := _awaited.get(folder)) and _lacks_room(error):
            return room.retry(write, error)
        raise


def waits_for_room(method: Callable[Concatenate[W, P], T]) -> Callable[Concatenate[W, P], T]:
    """For a method that can be called again with the same arguments."""

    @wraps(method)
    def waiting(writer: W, /, *arguments: P.args, **options: P.kwargs) -> T:
        return patiently(writer.folder, lambda: method(writer, *arguments, **options))

    return waiting


def _lacks_room(error: SpectideError) -> bool:
    cause = error.__cause__
    if isinstance(cause, OSError):
        return cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(cause, "sqlite_errorcode", None) in NO_ROOM
