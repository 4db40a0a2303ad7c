"""Output files that appear whole or not at all, and never in place of a record."""

import os
import secrets
from pathlib import Path
from typing import Self

from ...spectra.errors import SpectideError
from ...spectra.files import put_in_place
from ...stream.journal.format import MODELS
from ...stream.journal.reader import JournalReader

# What an export may replace. Any other file may be an instrument's, such as a mosaic's header.
REPLACEABLE = {".csv", ".tsv", ".txt", ".parquet", ".png", ".tif", ".tiff", ".geojson", ".json"}
REPLACEABLE |= {".html", ".htm"}
RECORDS = ("journal.", "actions.", "live.json", "control.json")
ENVI_MARK = "description = {Spectide classes}"


class Targets:
    def __init__(self, reader: JournalReader) -> None:
        self._run = reader.folder.resolve()
        self._sources = {Path(e.path) for e in reader.entries(history=True) if e.path}
        self._drafts: dict[Path, Path] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._drafts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                for draft in self._drafts.values():
                    with draft.open("r+b") as file:
                        os.fsync(file.fileno())
                for path, draft in self._drafts.items():
                    put_in_place(draft, path.resolve())
        finally:
            for draft in self._drafts.values():
                draft.unlink(missing_ok=True)

    def draft(self, path: Path) -> Path:
        """Where to write what becomes `path` once the whole export has succeeded."""
        real = path.resolve()
        self._check(path, real)
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            draft = real.with_name(f".spectide-{secrets.token_hex(6)}.partial")
            draft.touch(exist_ok=False)
        except OSError as error:
            raise SpectideError(
                f"Cannot write {path}: {error.strerror}. Give another place to -o."
            ) from error
        self._drafts[path] = draft
        return draft

    def _check(self, path: Path, real: Path) -> None:
        ours = real.parent == self._run and real.name.lower().startswith(RECORDS)
        if ours or real.is_relative_to(self._run / MODELS):
            cause = "belongs to the run's record"
        elif not real.exists():
            return
        elif any(source.exists() and source.samefile(real) for source in self._sources):
            cause = "is one of the run's source files"
        elif not real.is_file() or not _replaceable(real):
            cause = "exists and is not an earlier export"
        else:
            return
        raise SpectideError(f"{path} {cause}, so it is left as it is. Give another name to -o.")


def _replaceable(path: Path) -> bool:
    if path.suffix.lower() in REPLACEABLE or not path.stat().st_size:
        return True
    header = path.with_suffix(".hdr")
    return header.is_file() and ENVI_MARK.encode() in header.read_bytes()
