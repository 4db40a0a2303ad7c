"""What a resumed run tells its source."""

from contextlib import closing
from pathlib import Path

from ..spectra.block import Past
from .journal_format import connect_to_read, refusing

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
