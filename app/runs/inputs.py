"""The files and folders that a run is given, and the names that it knows them by."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...acquisition.watching.finder import Finder, printable
from ...spectra.errors import SpectideError
from ...stream.journal.writer import Journal
from .hooks import Hooks, Opened, Settings


def check_inputs(inputs: Sequence[Path], run_folder: Path) -> None:
    for path in inputs:
        if printable(str(path)) != str(path):
            raise SpectideError(f"{printable(str(path))} is not valid text. Rename it.")
        if path.is_relative_to(run_folder.resolve()):
            raise SpectideError(f"{path} is inside the run folder. Give another folder to -o.")


def finder_for(opened: Opened, inputs: Sequence[Path], settings: Settings, hooks: Hooks) -> Finder:
    base = _base(opened.journal, inputs)
    return Finder(base, opened.past, settings.kind, settings.unit, hooks.identify)


def _base(journal: Journal, inputs: Sequence[Path]) -> Path:
    """The folder that sources are named from: the run's first, unless that has moved."""
    known = journal.recall("input")
    if known and Path(known).is_dir() and journal.has_entries():
        return Path(known)
    folders = [path if path.is_dir() else path.parent for path in inputs]
    base = os.path.commonpath([folder for folder in folders if folder.drive == folders[0].drive])
    journal.remember("input", base)
    return Path(base)
