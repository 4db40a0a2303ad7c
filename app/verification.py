"""What `spectide inspect RUN` says of a run's verification."""

from collections.abc import Iterator
from pathlib import Path

from ..stream.journal.verifying import Verification, verify
from ..stream.run import open_run
from .counted_progress import counted_progress
from .describing import Line, describe_run, show


def inspect_run(folder: Path, sources: bool) -> int:
    """The exit status."""
    with counted_progress("Verifying", "blocks") as progress:
        found = verify(folder, sources=sources, progress=progress)
    if not found.damage:  # a summary of a damaged journal could not be trusted
        show(describe_run(open_run(folder)))
    show(_describe(found, sources))
    return int(bool(found.problems))


def _describe(found: Verification, sources: bool) -> Iterator[Line]:
    for heading in "damage", "changed", "gone", "unreadable":
        for text in getattr(found, heading):
            yield heading.capitalize(), text
    if found.damage:
        yield "Remedy", "Restore the run folder from a copy, or classify its files into a new one."
    else:
        yield "Journal", f"sound: results of {found.results:,} blocks, models: {found.models}"
    if found.changed or found.gone or found.unreadable:
        yield "Remedy", "Put the files back, or resume the run on them as and where they are now."
    others = len(found.changed) + len(found.gone) + len(found.unreadable)
    if sources and (found.same or others):
        yield "Digests", f"{found.same:,} of {found.same + others:,} sources are as they were"
    else:
        yield "Digests", "no source was compared"
