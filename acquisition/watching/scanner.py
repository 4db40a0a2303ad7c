"""Noticing changes in a folder tree by polling, which also works on network shares.

A poll costs the same however many files there are: it looks at what changed most recently and at
the next few of the rest, in turn.
"""

import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from stat import S_ISDIR

from ...spectra.block import Remark, Stamp

RECENT = 12
IN_TURN = 24
RELIST_AFTER = 2.0  # seconds: a share may not update a folder's date, and FAT's is this coarse
SAME_TICK = 0.05  # a folder can change again this soon without a new date


@dataclass(frozen=True)
class Removed:
    path: str


Change = Stamp | Removed | Remark


@dataclass
class _Listing:
    names: set[str] = field(default_factory=set)
    modified_ns: int | None = None
    due: float = 0.0
    readable: bool = True


class _Rota:
    """Which of many paths to look at next."""

    def __init__(self) -> None:
        self._recent: dict[str, None] = {}
        self._turn: deque[str] = deque()

    def changed(self, path: str) -> None:
        self._recent.pop(path, None)
        self._recent[path] = None
        if len(self._recent) > RECENT:
            del self._recent[next(iter(self._recent))]

    def next(self, known: dict[str, _Listing] | dict[str, Stamp]) -> list[str]:
        if not self._turn:
            self._turn.extend(known)
        turn = [self._turn.popleft() for _ in islice(range(len(self._turn)), IN_TURN)]
        return list(dict.fromkeys([*self._recent, *turn]))


class Scanner:
    def __init__(self, root: Path, exclude: Path | None = None) -> None:
        self.root = str(root)
        self.reachable = True
        self._device: int | None = None
        self._exclude = os.path.realpath(exclude) if exclude else None
        self._folders = {self.root: _Listing()}
        self._real_paths = {os.path.realpath(root): self.root}
        self._files: dict[str, Stamp] = {}
        self._folder_rota, self._file_rota = _Rota(), _Rota()

    def poll(self, *, everything: bool = False) -> Iterator[Change]:
        if self.reachable != self._is_there():
            self.reachable, everything = not self.reachable, True
            if self.reachable:
                yield Remark(f"{self.root} is back.")
            else:
                yield Remark(f"{self.root} is out of reach. Waiting for it.", "warning")
        if not self.reachable:
            return
        files = list(self._files) if everything else self._file_rota.next(self._files)
        for path in list(self._folders) if everything else self._folder_rota.next(self._folders):
            if path in self._folders:
                yield from self._list(path, everything)
        for path in files:
            if path in self._files:
                yield from self._look_at(path)

    def _is_there(self) -> bool:
        """A share that is unmounted leaves an empty folder on another device."""
        try:
            status = os.stat(self.root)  # noqa: PTH116 (making a Path costs more than the call)
            if self._device not in (None, status.st_dev) and not any(Path(self.root).iterdir()):
                return False
        except OSError:
            return False
        self._device = status.st_dev
        return S_ISDIR(status.st_mode)

    def _list(self, folder: str, forced: bool) -> Iterator[Change]:
        listing, now = self._folders[folder], time.monotonic()
        try:
            modified_ns = Stamp.of(folder).modified_ns
            changed = modified_ns != listing.modified_ns
            if not (changed or forced or now >= listing.due):
                return
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found if entry.name[0] != "."}
        except OSError as error:
            if listing.readable and not isinstance(error, FileNotFoundError):
                yield Remark(f"Cannot list {folder}: {error.strerror}.", "warning")
            listing.readable = False
            return
        listing.readable, listing.modified_ns = True, modified_ns
        listing.due = now + (SAME_TICK if changed else RELIST_AFTER)
        if changed:
            self._folder_rota.changed(folder)
        for name in listing.names - entries.keys():
            listing.names.remove(name)
            yield from self._forget(str(Path(folder, name)))
        for name in sorted(entries.keys() - listing.names):
            yield from self._discover(entries[name], listing)

    def _discover(self, entry: os.DirEntry[str], listing: _Listing) -> Iterator[Change]:
        try:
            is_folder, is_file = entry.is_dir(), entry.is_file()
        except OSError:
            return
        if is_file:
            yield from self._look_at(entry.path)
        elif is_folder:
            real = os.path.realpath(entry.path)  # links must not lead in a circle
            if real != self._exclude and self._real_paths.get(real) not in self._folders:
                self._real_paths[real] = entry.path
                self._folders[entry.path] = _Listing()
                yield from self._list(entry.path, forced=True)
        if is_folder or entry.path in self._files:
            listing.names.add(entry.name)

    def _look_at(self, path: str) -> Iterator[Change]:
        try:
            stamp = Stamp.of(path)
        except OSError:
            return  # if it is gone for good, its folder's listing will say so
        if stamp != self._files.get(path):
            self._files[path] = stamp
            self._file_rota.changed(path)
            yield stamp

    def _forget(self, path: str) -> Iterator[Change]:
        if self._files.pop(path, None):
            yield Removed(path)
        if listing := self._folders.pop(path, None):
            if self._real_paths.get(path) == path:
                del self._real_paths[path]
            for name in listing.names:
                yield from self._forget(str(Path(path, name)))
