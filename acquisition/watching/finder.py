"""Deciding which files are data, and when each is ready to become a block."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf
from pathlib import Path

from ...spectra.block import Finding, Past, Remark, Stamp
from ...spectra.formats import agilent
from ...spectra.formats.detection import AGILENT_SUFFIXES, IGNORED_SUFFIXES, Role, file_role
from ...spectra.spectra import Kind
from ...spectra.units import Given
from .agilent_follower import AgilentFollower
from .file_blocks import FileBlocks, Identify
from .scanner import Change, Removed
from .sightings import Sighting, source_name

# Half of a table is a table too. OPUS files, whose suffix is a number, declare their length.
UNDECLARED_LENGTH_SETTLES = 1.0
SIMULATOR_RECORDS = ("truth.csv", "measured.csv")


class Finder:
    def __init__(
        self,
        base: Path,
        past: Past,
        kind: Kind | None = None,
        unit: str | None = None,
        identify: Identify | None = None,
    ) -> None:
        self._base, self._past = base, past
        self._files = FileBlocks(base, past, Given(kind, unit), identify)
        self._sets: dict[Path, AgilentFollower] = {}
        self._pending: dict[Path, Sighting] = {}

    def notice(self, change: Change, now: float) -> Iterator[Finding]:
        if isinstance(change, Remark):
            yield Remark(printable(change.message), change.level)
            return
        path = Path(change.path)
        if isinstance(change, Removed):
            self._pending.pop(path, None)
            if follower := self._sets.get(_set_of(path)):
                follower.forget(path)
                if follower.retire():
                    del self._sets[_set_of(path)]
        elif printable(change.path) != change.path:
            if path.suffix.lower() not in IGNORED_SUFFIXES:
                yield Remark(f"{printable(change.path)} is not valid text. Rename it.", "error")
        else:
            self._notice_file(path, Sighting(change, now))

    def review(self, now: float) -> Iterator[Finding]:
        for follower in self._sets.values():
            if follower.due <= now:
                yield from follower.review(now)
        yield from self._review_files(now)

    def finish(self) -> Iterator[Finding]:
        """Takes every file as it is now, and reports what is lacking."""
        for follower in self._sets.values():
            yield from follower.finish()
        yield from self._review_files(inf)

    def whole_file(self, path: Path, stamp: Stamp) -> Iterator[Finding]:
        return self._files.findings(path, stamp)

    def _notice_file(self, path: Path, sighting: Sighting) -> None:
        suffix = path.suffix.lower()
        if suffix in AGILENT_SUFFIXES or suffix == ".dat":
            key = _set_of(path)
            if key not in self._sets:
                name = source_name(key, self._base)
                self._sets[key] = AgilentFollower(name, self._base, self._past)
            self._sets[key].notice(path, sighting)
        if suffix not in AGILENT_SUFFIXES:
            self._pending[path] = sighting
        for described in described_by(path):
            with suppress(OSError):
                self._pending[described] = Sighting(Stamp.of(str(described)), sighting.at)

    def _review_files(self, now: float) -> Iterator[Finding]:
        pending = list(self._pending.items())
        if self._files.has_identities:  # the newest first, so that those it replaces are left out
            pending.sort(key=lambda item: (item[1].stamp.modified_ns, item[0]), reverse=True)
        for path, sighting in pending:
            settles = 0.0 if path.suffix[1:].isdigit() else UNDECLARED_LENGTH_SETTLES
            if now >= sighting.still_for(settles):
                try:
                    if self._holds_spectra(path):
                        yield from self.whole_file(path, sighting.stamp)
                    del self._pending[path]
                except OSError as error:  # a share may fail for a while
                    if now == inf:
                        yield Remark(f"{path} cannot be read: {error.strerror}.", "error")

    def _holds_spectra(self, path: Path) -> bool:
        follower = self._sets.get(_set_of(path))
        if path.suffix.lower() == ".dat" and follower and follower.claims(path):
            return False
        return not _is_simulator_record(path) and file_role(path) is Role.SPECTRA


def described_by(header: Path) -> list[Path]:
    """The data files that cannot be read without this one."""
    if header.name == "procs":
        return [header.with_name("1r")]
    if header.suffix.lower() != ".hdr":
        return []
    with suppress(OSError):
        return [
            path
            for path in header.parent.iterdir()
            if header.stem in (path.name, path.stem)
            and path.suffix.lower() not in {".hdr", *AGILENT_SUFFIXES}
        ]
    return []


def is_activity(change: Change) -> bool:
    """Whether a change shows that the instrument is at work. A growing log file does not."""
    return isinstance(change, Remark) or Path(change.path).suffix.lower() not in IGNORED_SUFFIXES


def _set_of(path: Path) -> Path:
    return path.parent / f"{agilent.set_name(path)}.set"


def _is_simulator_record(path: Path) -> bool:
    beside = ("truth.csv", "model.onnx")
    return path.name in SIMULATOR_RECORDS and all(path.with_name(name).exists() for name in beside)


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
