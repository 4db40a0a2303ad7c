"""The run's log as plain text, in files that rotate."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from ...spectra.block import Remark
from ...spectra.errors import SpectideError
from ...stream.journal.format import LOGS

LARGEST, EARLIER_FILES = 2 << 20, 4
LEVELS = logging.getLevelNamesMapping()


class _Handler(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A full disk, or a reader that holds the file on Windows, costs a line and no more."""


class LogFile:
    def __init__(self, logger: logging.Logger) -> None:
        self._logger = logger

    def write(self, remark: Remark) -> None:
        """Further lines are indented, so that no file's name can pass for an entry."""
        self._logger.log(LEVELS[remark.level.upper()], "\n    ".join(remark.message.splitlines()))


@contextmanager
def log_file(run_folder: Path) -> Iterator[LogFile]:
    """For the process that holds the run's lock. It notes any error that ends the run."""
    path = run_folder / LOGS / "spectide.log"
    path.parent.mkdir(exist_ok=True)
    handler = _Handler(path, "a", LARGEST, EARLIER_FILES, "utf-8", errors="backslashreplace")
    line = "%(asctime)s %(levelname)s %(message)s"
    handler.setFormatter(logging.Formatter(line, "%Y-%m-%dT%H:%M:%S%z"))
    logger = logging.Logger("spectide")  # of its own, as one process may have several runs
    logger.addHandler(handler)
    log = LogFile(logger)
    try:
        yield log
    except SpectideError as error:
        log.write(Remark(str(error), "error"))
        raise
    except Exception:
        logger.exception("The run ended in an unexpected error.")
        raise
    finally:
        with suppress(OSError):
            handler.close()
