"""The two sources of files: a folder that an instrument is writing to, and finished inputs."""

import time
from collections.abc import Callable, Iterator, Sequence
from math import inf
from pathlib import Path

from ...spectra.block import Finding, Remark, Stamp, Standing
from ...spectra.formats import agilent
from ...spectra.formats.detection import Role, file_role
from .finder import Finder, described_by, is_activity
from .scanner import Change, Scanner

PAUSE = 0.008  # seconds between polls
LONGEST_PAUSE = 0.5
PAUSE_PER_POLL = 4  # times its length, so that a slow share is not kept busy


def follow_folder(
    folder: Path,
    finder: Finder,
    has_finished: Callable[[], bool],
    *,
    exclude: Path | None = None,
    idle_exit: float | None = None,
) -> Iterator[Finding | None]:
    """Ends once `has_finished()`, or when no data file has changed for `idle_exit` seconds.

    A folder that is out of reach is not idle: the instrument may be writing to it.
    """
    scanner = Scanner(folder, exclude)
    patience = inf if idle_exit is None else idle_exit
    active_at, usual_cost = time.monotonic(), 0.0
    while True:
        began, finished = time.monotonic(), has_finished()
        idle, was_reachable = began - active_at >= patience, scanner.reachable
        changes = list(scanner.poll(everything=finished or idle))
        now = time.monotonic()
        for change in changes:
            yield from finder.notice(change, now)
        if scanner.reachable != was_reachable:
            yield Standing(out_of_reach=was_reachable)
        if not scanner.reachable or any(map(is_activity, changes)):
            active_at, idle = now, False
        if finished or idle:
            break
        if scanner.reachable:
            yield from finder.review(now)
        yield None
        usual_cost += (min(now - began, usual_cost + PAUSE) - usual_cost) / 16
        time.sleep(min(max(PAUSE, PAUSE_PER_POLL * usual_cost), LONGEST_PAUSE))
    if not scanner.reachable:
        yield Remark(f"{folder} was still out of reach at the end. Resume the run.", "error")
    yield from finder.finish()


def survey(
    inputs: Sequence[Path], finder: Finder, *, exclude: Path | None = None
) -> Iterator[Finding]:
    """Everything in the folders among `inputs`, and the data set of each file among them."""
    sets: set[tuple[Path, str]] = set()
    for path in inputs:
        changes: list[Change] = []
        if path.is_dir():
            changes.extend(Scanner(path, exclude).poll(everything=True))
        elif agilent.recognises(path):
            sets.add((path.parent, agilent.set_name(path)))
        elif file_role(path) is Role.SPECTRA or described_by(path):
            changes.append(Stamp.of(str(path)))
        elif len(inputs) > 1:  # as from a wildcard
            yield Remark(f"{path.name!r} holds no spectra, and is left out.", "warning")
        else:
            yield from finder.whole_file(path, Stamp.of(str(path)))
        for change in changes:
            yield from finder.notice(change, 0.0)
    for folder, name in sorted(sets):
        for path in sorted(folder.iterdir()):
            if agilent.set_name(path) == name and path.is_file() and agilent.recognises(path):
                yield from finder.notice(Stamp.of(str(path)), 0.0)
    yield from finder.finish()
