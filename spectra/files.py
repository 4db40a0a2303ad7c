"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import SpectideError

WAITS = (0.01, 0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()  # seconds


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write to, which takes the place of `path` if all goes well."""
    draft = path.with_name(f".{os.getpid()}.part.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            put_in_place(draft, path)
        finally:
            draft.unlink(missing_ok=True)
        if os.name == "posix":  # the new name is durable only once its folder is
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise SpectideError(f"Cannot write {path}: {error.strerror or error}.") from error


def put_in_place(draft: Path, path: Path) -> None:
    """Windows refuses while either file is open, as it briefly is for a viewer or virus scanner."""
    for wait in WAITS:
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(wait)
        else:
            return
    draft.replace(path)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
