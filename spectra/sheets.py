"""Sheets that people type or export (delimited text and workbooks), as rows of text."""

import csv
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO
from itertools import filterfalse, islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile, ZipFile

from .errors import SpectideError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

LARGEST_SHEET = 4 * 2**30
MOST_CELLS = 200_000_000  # of a worksheet
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark says otherwise
NUMBER = re.compile(r"[-+−]?(?:\d++[.,\uff0e]?\d*+|[.,\uff0e]\d++)(?:[eE][-+]?\d++)?")
_PADDED_NUMBER = re.compile(rf"\s*+(?:{NUMBER.pattern})\s*+")
SEPARATORS = "\t;,| "
_SEPARATOR_INSIDE = re.compile(r"[\t;,|]|\d +[-\d]")
_SAMPLE_LINES = 60
_SAMPLE_CELLS = 40


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without the empty cells at the end of the row. Spaces around a cell are kept."""

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    path: Path
    cells: Callable[[], Iterable[tuple[int, list[str]]]]
    lines: list[str] | None = None
    """The text, where the sheet is not a workbook."""
    separator: str = ""
    notes: tuple[str, ...] = ()
    stored: Sequence[Sequence[object]] = ()
    """A worksheet's cells, with their types."""

    def rows(self) -> Iterator[Row]:
        """The rows that hold anything."""
        try:
            for line, cells in self.cells():
                end = len(cells)
                while end and not cells[end - 1].strip():
                    end -= 1
                if end:
                    yield Row(line, cells[:end])
        except csv.Error as error:
            raise SpectideError(
                f"{self.path} is not a well-formed table ({error}). Look for an unclosed quote."
            ) from error

    def records(self, *required: str | tuple[str, ...]) -> list["Record"]:
        """The rows below the first that names each required column (by one of its names)."""
        wanted = [(names,) if isinstance(names, str) else names for names in required]
        rows = self.rows()
        for header in rows:
            keys = {column_key(cell) for cell in header.cells}
            if all(keys & set(map(column_key, names)) for names in wanted):
                break
        else:
            listed = " and ".join(repr(names[0]) for names in wanted)
            raise SpectideError(f"{self.path} has no header with {listed}. Add it above the rows.")
        names = self.column_names(header, range(len(header.cells)))
        records = []
        for row in rows:
            self.check_width(row, len(header.cells))
            if row.cells != header.cells:
                records.append(Record(row.line, {n: row.cell(c) for c, n in names.items()}))
        return records

    def column_names(self, header: Row, columns: Iterable[int]) -> dict[int, str]:
        """The names of those columns that have one."""
        names = {column: header.cell(column) for column in columns if header.cell(column)}
        for name, count in Counter(names.values()).items():
            if count > 1:
                raise SpectideError(
                    f"{self.path} has {count} columns {name!r}. Rename or drop one."
                )
        return names

    def check_width(self, row: Row, width: int) -> None:
        if len(row.cells) > width:
            raise SpectideError(
                f"{self.path}, line {row.line}: {len(row.cells)} cells, but the table has {width} "
                "columns. Name every column, and put quotes around text that holds the separator."
            )


@dataclass(frozen=True)
class Record:
    line: int
    cells: dict[str, str]
    """By column name, as the sheet spells it. An empty cell is ""."""

    def get(self, *names: str) -> str:
        """The cell under the first of these names that the sheet has, in any letter case."""
        name = find_column(self.cells, *names)
        return "" if name is None else self.cells[name]


def column_key(name: str) -> str:
    """What `Sample ID`, `sample_id` and `SAMPLE-ID` have in common."""
    return re.sub(r"[\s_\-]+", "", name).casefold()


def find_column(columns: Iterable[str], *names: str) -> str | None:
    spellings = {column_key(column): column for column in reversed(list(columns))}
    return next((spellings[key] for key in map(column_key, names) if key in spellings), None)


def is_number(cell: str) -> bool:
    return _PADDED_NUMBER.fullmatch(cell) is not None


def count_numbers(cells: Iterable[str]) -> int:
    return len(list(filter(_PADDED_NUMBER.fullmatch, cells)))


def to_number(cell: str) -> float:
    """With either decimal mark, or the full-width point of East Asian keyboards."""
    return float(cell.replace(",", ".").replace("\uff0e", ".").replace("−", "-"))


def read_sheet(path: Path) -> Sheet:
    """CSV, TSV or other delimited text, or the first worksheet that holds a table."""
    return sheet_from(path, sheet_content(path))


def sheet_from(path: Path, content: bytes) -> Sheet:
    if not content.startswith(WORKBOOK_SIGNATURES):
        return _delimited(path, content)
    filled = [sheet for sheet in _worksheets(path, content) if sheet.height]
    if not filled:
        return Sheet(path, tuple)
    # A cover sheet of remarks is narrow or small beside the one that holds the table.
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen = min(filled, key=lambda s: (s.width < 2, s.height * s.width < largest / 5))
    notes = (f"Read worksheet {chosen.name!r}, one of {len(filled)}.",) if len(filled) > 1 else ()
    return _as_sheet(path, chosen, notes)


def read_sheets(path: Path) -> dict[str, Sheet]:
    """Each visible worksheet that holds anything, by name. Delimited text has the name ""."""
    content = sheet_content(path)
    if not content.startswith(WORKBOOK_SIGNATURES):
        return {"": _delimited(path, content)}
    return {s.name: _as_sheet(path, s) for s in _worksheets(path, content) if s.height}


def sheet_content(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_SHEET:
            raise SpectideError(f"{path} is over 4 GiB. Split it, or save it as Parquet.")
        return path.read_bytes()
    except OSError as error:
        raise SpectideError(f"{path} cannot be read: {error.strerror}.") from error


def _delimited(path: Path, content: bytes) -> Sheet:
    from bs4.dammit import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=ENCODINGS)
    text = decoded.unicode_markup
    if text is None or "\0" in text:
        raise SpectideError(f"{path} is not text in a known encoding. Save it as CSV UTF-8.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.rstrip("\x1a").split("\n")
    if stated := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):
        separator, lines[0] = stated[1], ""
    else:
        separator = _separator(lines)
    if separator == " ":
        lines = [line.strip() for line in lines]

    def cells() -> Iterator[tuple[int, list[str]]]:
        ended = (line + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=True)
        return ((reader.line_num, row) for row in reader)

    encoding = str(decoded.original_encoding)
    notes = () if "utf" in encoding else (f"The text is not Unicode, and was read as {encoding}.",)
    return Sheet(path, cells, lines, separator, notes)


def _separator(lines: list[str]) -> str:
    sample = _filled(lines[:: len(lines) // _SAMPLE_LINES + 1])
    if len(sample) < _SAMPLE_LINES // 3:  # Excel may have saved thousands of empty rows
        sample = _filled(lines)
        sample = sample[:: len(sample) // _SAMPLE_LINES + 1]
    usual = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in sample) >= len(sample)]
    if len(usual) == 1 and usual != [" "]:
        return usual[0]
    return max(SEPARATORS, key=lambda candidate: _fit(sample, candidate))


def _filled(lines: list[str]) -> list[str]:
    return [line for line in lines if line.strip(SEPARATORS)]


def _fit(lines: list[str], separator: str) -> float:
    """How well a separator cuts the lines into rows of one width, with no other left in a cell."""
    starts = [line[:1000].strip(" ") for line in lines]
    rows = [
        next(csv.reader([start], delimiter=separator, skipinitialspace=True))[:_SAMPLE_CELLS]
        if separator in start
        else [start]
        for start in starts
    ]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if widths.total() * 2 < len(rows) or not widths:
        return 0.1 if separator == "," else 0
    cells = list(islice((cell for row in reversed(rows) for cell in row), 400))
    not_numbers = list(filterfalse(_PADDED_NUMBER.fullmatch, cells))
    if separator == " " and len(not_numbers) * 2 > len(cells):
        return 0
    whole = len(cells) - sum(bool(_SEPARATOR_INSIDE.search(cell)) for cell in not_numbers)
    return max(widths.values()) / len(rows) + 2 * whole / len(cells)


def _worksheets(path: Path, content: bytes) -> list["CalamineSheet"]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_extent(path, content)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    except (CalamineError, BadZipFile, zlib.error, RuntimeError) as error:
        raise SpectideError(
            f"{path} is not a readable workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _as_sheet(path: Path, worksheet: "CalamineSheet", notes: tuple[str, ...] = ()) -> Sheet:
    rows = worksheet.to_python(skip_empty_area=False)
    return Sheet(
        path,
        lambda: ((line, list(map(as_typed, row))) for line, row in enumerate(rows, 1)),
        notes=notes,
        stored=rows,
    )


def _check_extent(path: Path, content: bytes) -> None:
    """One stray cell far out makes the library allocate every cell up to it."""
    if not content.startswith(b"PK"):
        return
    with ZipFile(BytesIO(content)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                last = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if last is None:
                continue
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(last[1][::-1]))
            if columns * int(last[2]) > MOST_CELLS:
                raise SpectideError(
                    f"{path} has cells as far out as {(last[1] + last[2]).decode()}. "
                    "Delete the rows and columns beyond the table, or save it as CSV."
                )


def as_typed(cell: object) -> str:
    """A stored cell as a person would type it: a whole number has no decimals."""
    if isinstance(cell, float):
        return "" if cell != cell else repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
