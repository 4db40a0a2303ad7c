"""Checks a run folder against itself, and against the files that it was made from."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from hashlib import file_digest as digest_of_file
from pathlib import Path

import msgspec
import numpy as np

from ...spectra.block import BandMajor, Block, WholeFile
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..raw import file_digest, read_planes
from .format import OVERVIEW_STEP, connect_to_read, model_file, refusing
from .pixels import laid_out
from .reader import Entry, JournalReader
from .records import DTYPES, ModelRecord


@dataclass
class Verification:
    models: int = 0
    results: int = 0  # blocks, those that were replaced too
    same: int = 0  # sources that are as they were
    damage: list[str] = field(default_factory=list)  # to the run folder
    changed: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    @property
    def problems(self) -> list[str]:
        return [*self.damage, *self.changed, *self.gone, *self.unreadable]


def verify(
    folder: str | os.PathLike[str],
    *,
    sources: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Verification:
    """Changes nothing, and may be used while the run goes on."""
    found = Verification()
    with JournalReader(folder) as reader:
        found.damage += _database_faults(reader.folder)
        if found.damage:
            return found
        try:
            entries, models = reader.entries(history=True), reader.models()
        except msgspec.DecodeError as error:
            found.damage.append(f"The journal's list of results cannot be read ({error}).")
            return found
        found.models = len(models)
        found.damage += filter(None, (_model_fault(reader.folder, digest) for digest in models))
        for done, entry in enumerate(entries, 1):
            try:
                if entry.outcome == "classified":
                    found.results += 1
                    found.damage += (
                        f"{entry.source}: {f}." for f in _faults(reader, entry, models)
                    )
                if sources and entry.current and entry.digest and (block := reader.block(entry)):
                    _check_source(entry, block, found)
            except (IndexError, TypeError, ValueError, msgspec.DecodeError):
                found.damage.append(f"{entry.source}: its record is lost or malformed.")
            progress(done, len(entries))
    return found


def _database_faults(folder: Path) -> list[str]:
    with closing(connect_to_read(folder)) as database:
        try:
            with refusing(folder, "read"):
                lines = [line for (line,) in database.execute("PRAGMA integrity_check(5)")]
        except SpectideError as error:
            lines = [str(error.__cause__)]
    return [f"SQLite finds the journal damaged: {line}" for line in lines if line != "ok"]


def _model_fault(folder: Path, digest: str) -> str | None:
    path = model_file(folder, digest)
    try:
        with path.open("rb") as file:
            is_same = digest_of_file(file, "sha256").hexdigest() == digest
    except OSError as error:
        return f"Model {digest[:12]} cannot be read from {path}: {error.strerror}."
    return None if is_same else f"Model {digest[:12]} has been changed in {path}."


def _faults(reader: JournalReader, entry: Entry, models: dict[str, ModelRecord]) -> Iterator[str]:
    if entry.model not in models:
        yield "its model is not in the journal"
        return
    model, arrays = models[entry.model], reader.arrays(entry, list(DTYPES))
    planes = dict.fromkeys(DTYPES, 1) | {"probability": len(model.classes)}
    if any(len(array) != entry.spectra * planes[name] for name, array in arrays.items()):
        yield f"its arrays do not have the size of its {entry.spectra:,} spectra"
        return
    label = arrays["class_index"]
    statuses = np.bincount(arrays["status"], minlength=len(Status)).tolist()
    classes = np.bincount(label[label != -1], minlength=len(model.classes)).tolist()
    if (statuses, classes) != (entry.status_counts, entry.class_counts):
        yield "its statuses or labels differ from their recorded counts"
    if arrays["reason"].max(initial=0) >= len(model.reasons):
        yield "it has a reason that its model lacks"
    if place := entry.place:
        pixels = reader.pixels(entry)
        due = [laid_out(n, a.tobytes(), place, pixels, OVERVIEW_STEP) for n, a in arrays.items()]
        if [array.tobytes() for array in due] != reader.stored(entry, list(DTYPES), overview=True):
            yield "its overview differs from its results"


def _check_source(entry: Entry, block: Block, found: Verification) -> None:
    """By content, so that a copy which has lost its date still counts as the same."""
    try:
        sizes = {stamp.path: Path(stamp.path).stat().st_size - stamp.size for stamp in block.stamps}
        sized = not sizes.get(block.data.path)
        is_same = sized and _digest_now(entry, block) == entry.digest
    except (FileNotFoundError, NotADirectoryError) as error:
        found.gone.append(f"{entry.source}: {error.filename}")
    except OSError as error:
        found.unreadable.append(f"{entry.source}: {error.strerror or error}")
    except SpectideError as error:
        found.changed.append(f"{entry.source}: {error}")
    else:
        found.same += is_same
        if not is_same:
            found.changed.append(f"{entry.source}: {block.data.path}")


def _digest_now(entry: Entry, block: Block) -> str:
    data = block.data
    if isinstance(data, WholeFile):
        return file_digest(data.path).value
    if block.place is None or entry.digest_offset is None or entry.digest_length is None:
        raise ValueError("a tile or strip has a place and a span")
    pixels = block.place.rows * block.place.cols
    start = entry.digest_offset - (data.offset if isinstance(data, BandMajor) else 0)
    first = start // (data.plane_bytes if isinstance(data, BandMajor) else 4 * pixels)
    bands = min(entry.digest_length // (4 * pixels), len(data.axis) // 8)
    return read_planes(block, first, np.empty((bands, pixels), "<f4")).value
