"""What a run that is opened again holds already."""

from __future__ import annotations

import shutil
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...spectra.block import Past
from ...spectra.status import Status
from .format import JOURNAL, LOCK, LOGS, MODELS, connect_to_read, refusing
from .writer import Journal

if TYPE_CHECKING:
    from ...models.model import Model

MEMO_PREFIX = "source: "


def past_of(run_folder: Path) -> Past:
    past = Past()
    with closing(connect_to_read(run_folder)) as database, refusing(run_folder, "read"):
        for key, value in database.execute("SELECT key, value FROM run"):
            if key.startswith(MEMO_PREFIX):
                past.memos[key.removeprefix(MEMO_PREFIX)] = value
        for source, revision in database.execute(
            "SELECT source, revision FROM entries"
            " WHERE outcome IN ('classified', 'recorded') AND picture != source"
            " GROUP BY source, revision ORDER BY min(id)"
        ):
            past.revisions.setdefault(source, []).append(revision)
    return past


def has_results(journal: Journal) -> bool:
    counts = journal.counts()
    return sum(counts.values()) > counts[Status.FAILED] + counts[Status.MISSING]


def settle_model(journal: Journal, given: Model | None, past: Past) -> Model | None:
    """The model to go on with. The command that began a run resumes it, whatever it uses now."""
    from ...models.model import load_model

    has_work = bool(has_results(journal) or past.revisions)
    was_replaced = given and given.digest != journal.model and journal.has_model(given.digest)
    if journal.model and (given is None or (was_replaced and has_work)):
        given = load_model(journal.model_path(journal.model), threads=1)
    if given:
        journal.use_model(given, switch=not has_work)
    return given


def discard_new_run(run_folder: Path) -> None:
    """For a run that was refused, so that the corrected command starts clean."""
    with suppress(OSError):
        for name in (f"{JOURNAL}-wal", f"{JOURNAL}-shm", JOURNAL, LOCK):
            (run_folder / name).unlink(missing_ok=True)
        shutil.rmtree(run_folder / LOGS, ignore_errors=True)
        shutil.rmtree(run_folder / MODELS)
