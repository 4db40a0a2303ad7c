"""A folder of spectrum files as one data set, labelled by subfolder or by a sheet."""

import os
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from .errors import SpectideError
from .formats.detection import TABLE_SUFFIXES, Role, file_role
from .formats.refusals import NoSpectraError
from .joining import join
from .sheets import Record, column_key, find_column, read_sheet
from .spectra import Spectra

FILE_COLUMNS = ("file", "file name", "path", "file path")


def spectrum_files(folder: Path) -> list[Path]:
    """One file for each data set in the folder and below it, in a fixed order."""
    found = []
    visited = set()
    for parent, children, names in os.walk(folder, onerror=_raise, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited:
            children.clear()
            continue
        visited.add(here.resolve())
        children[:] = sorted(c for c in children if not c.startswith((".", "__MACOSX")))
        if here.name == "pdata":  # further numbers are other processings of the same measurement
            processed = [child for child in children if (here / child / "1r").is_file()]
            children[:] = sorted(processed, key=len)[:1]
        found += [here / name for name in sorted(names) if file_role(here / name) is Role.SPECTRA]
    return found


def _raise(error: OSError) -> None:
    raise error


def read_folder(folder: Path, read: Callable[[Path], Spectra], sheet: Path | None) -> Spectra:
    """A damaged file is refused, not skipped: a model must not quietly train on less."""
    parts: dict[str, Spectra] = {}
    others: list[Path] = []
    for file in spectrum_files(folder):
        if sheet is not None and sheet.exists() and file.samefile(sheet):
            continue
        try:
            part = read(file)
        except NoSpectraError:
            others.append(file)
            continue
        if part.kind == "intensity" and file.suffix.lower() == ".bsp":  # an Agilent background
            others.append(file)
        else:
            parts[file.relative_to(folder).as_posix()] = part
    if not parts:
        only = f" apart from {others[0].name}, which holds none" if others else ""
        raise SpectideError(f"The folder has no spectrum files{only}. Check the path.")
    sheet = sheet or _label_sheet([file for file in others if file.parent == folder])
    notes = [
        f"{f.relative_to(folder)} holds no sample spectra, and was left out."
        for f in others
        if f != sheet
    ]
    columns = _from_subfolders(list(parts))
    joined = join(list(parts.values()), list(parts), column=None)
    columns = {
        name: cells for name, cells in columns.items() if not find_column(joined.meta.columns, name)
    }
    if sheet is not None:
        labelled = _from_sheet(sheet, list(parts), notes)
        columns = {n: cells for n, cells in columns.items() if not find_column(labelled, n)}
        columns |= labelled
    _add_columns(joined, columns, [len(part) for part in parts.values()])
    joined.notes += tuple(notes)
    return joined


def _add_columns(spectra: Spectra, columns: dict[str, list[str]], counts: list[int]) -> None:
    import pandas as pd

    for name, cells in columns.items():
        repeated = np.repeat(np.array([cell or None for cell in cells], object), counts)
        spectra.meta[name] = pd.Series(repeated, dtype="str")


def _data_set(file: str) -> PurePosixPath:
    """An NMR spectrum goes by its experiment's folder."""
    path = PurePosixPath(file)
    return path.parents[2] if path.match("pdata/*/1r") else path


def _from_subfolders(files: list[str]) -> dict[str, list[str]]:
    folders = [(*_data_set(file).parent.parts, "", "") for file in files]
    levels = {"label": [parts[0] for parts in folders], "subfolder": [p[1] for p in folders]}
    return {"file": files} | {name: cells for name, cells in levels.items() if any(cells)}


def _label_sheet(candidates: list[Path]) -> Path | None:
    sheets = [
        file
        for file in candidates
        if file.suffix.lower() in TABLE_SUFFIXES
        if any(find_column(row.cells, *FILE_COLUMNS) for row in read_sheet(file).rows())
    ]
    if len(sheets) > 1:
        raise SpectideError(f"{sheets[0].name} and {sheets[1].name} both label files. Keep one.")
    return sheets[0] if sheets else None


def _from_sheet(path: Path, files: list[str], notes: list[str]) -> dict[str, list[str]]:
    sheet = read_sheet(path)
    records = sheet.records(FILE_COLUMNS)
    endings = _by_ending(files)
    matched: dict[str, Record] = {}
    for record in records:
        if not record.get(*FILE_COLUMNS):
            continue
        file = _file_named(record, endings, path)
        earlier = matched.setdefault(file, record)
        if earlier.cells != record.cells:
            raise SpectideError(
                f"{path}: lines {earlier.line} and {record.line} both label {file}. Keep one."
            )
    if not matched:
        raise SpectideError(f"{path} names no file. Add a row for each file.")
    notes += [f"Labels are from {path.name}.", *sheet.notes]
    if unlisted := [file for file in files if file not in matched]:
        notes.append(f"{len(unlisted)} of the files are not in {path.name}, such as {unlisted[0]}.")
    naming = find_column(records[0].cells, *FILE_COLUMNS)
    return {
        name: [matched[file].cells[name] if file in matched else "" for file in files]
        for name in records[0].cells
        if name != naming and column_key(name) != "file"
    }


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(normalize("NFC", name).casefold().replace("\\", "/")).parts


def _by_ending(files: list[str]) -> dict[tuple[str, ...], list[str]]:
    """Files by each way to name them: any end of the path, and failing that with no extension."""
    exact: dict[tuple[str, ...], list[str]] = defaultdict(list)
    bare: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for file in files:
        short = _data_set(file) if _data_set(file).name != Path(file).name else None
        for index, name in (exact, file), (bare, str(short or PurePosixPath(file).with_suffix(""))):
            parts = _parts(name)
            for start in range(len(parts)):
                index[parts[start:]].append(file)
    return {**bare, **exact}


def _file_named(record: Record, endings: dict[tuple[str, ...], list[str]], sheet: Path) -> str:
    name = record.get(*FILE_COLUMNS)
    parts = _parts(name)
    found = next((endings[parts[at:]] for at in range(len(parts)) if parts[at:] in endings), [])
    if len(found) == 1:
        return found[0]
    cause = (
        f"could be {found[0]} or {found[1]}. Give its subfolder and extension"
        if found
        else "is not among the spectrum files. Correct the name, or delete the row"
    )
    raise SpectideError(f"{sheet}, line {record.line}: {name!r} {cause}.")
