"""What a run that is opened again holds already."""

import shutil
from contextlib import closing, suppress
from pathlib import Path

from ..spectra.block import Past
from ..spectra.status import Status
from .journal import Journal
from .journal_format import JOURNAL, LOCK, MODELS, connect_to_read, refusing

MEMO_PREFIX = "source: "


def past_of(run_folder: Path) -> Past:
    past = Past()
    with closing(connect_to_read(run_folder)) as database, refusing(run_folder, "read"):
        for key, value in database.execute("SELECT key, value FROM run"):
            if key.startswith(MEMO_PREFIX):
                past.memos[key.removeprefix(MEMO_PREFIX)] = value
        for source, revision in database.execute(
            "SELECT source, revision FROM entries"
            " WHERE outcome = 'classified' AND digest_length IS NOT NULL ORDER BY id"
        ):
            past.revisions.setdefault(source, []).append(revision)
    return past


def has_results(journal: Journal) -> bool:
    counts = journal.counts()
    return sum(counts.values()) > counts[Status.FAILED] + counts[Status.MISSING]


def discard_new_run(run_folder: Path) -> None:
    """For a run that was refused, so that the corrected command starts clean."""
    with suppress(OSError):
        for name in (f"{JOURNAL}-wal", f"{JOURNAL}-shm", JOURNAL, LOCK):
            (run_folder / name).unlink(missing_ok=True)
        shutil.rmtree(run_folder / MODELS)
