"""The body of a table of spectra: cells that must be numbers, and cells that stay text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ..arrays import Float64
from ..errors import SpectideError
from ..sheets import Row, Sheet, as_typed, is_number, to_number
from .plain_rows import plain_rows

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "#div/0!", "#num!", "#nv"}
INFINITE = {"inf", "+inf", "-inf", "infinity", "-infinity"}
_SKIPPED = "Text without numbers was skipped, first on line {}."
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


@dataclass
class Body:
    numbers: Float64
    text: dict[int, list[str]]
    notes: list[str] = field(default_factory=list)


def read_body(sheet: Sheet, first_line: int, width: int, numeric: list[int]) -> Body:
    """The rows from `first_line` on. Columns that are not `numeric` stay text."""
    quick = _as_stored if sheet.lines is None else in_one_pass
    return quick(sheet, first_line, width, numeric) or row_by_row(sheet, first_line, width, numeric)


def _as_stored(sheet: Sheet, first_line: int, width: int, numeric: list[int]) -> Body | None:
    """A worksheet's own numbers. None unless every cell that should be one is."""
    cells = np.array(sheet.stored[first_line - 1 :], object)
    if cells.shape[1:] != (width,) or not set(map(type, cells[:, numeric].flat)) <= {float, int}:
        return None
    other = sorted({*range(width)} - {*numeric})
    text = {column: [as_typed(cell).strip() for cell in cells[:, column]] for column in other}
    return Body(cells[:, numeric].astype(np.float64), text)


def in_one_pass(sheet: Sheet, first_line: int, width: int, numeric: list[int]) -> Body | None:
    """None unless every row is whole and every number is plain, but for remarks at the end."""
    every, notes = sheet.lines or [], list[str]()
    end = len(every)
    while numeric[0] == 0 and end > first_line and '"' not in (last := every[end - 1]):
        if last and not _is_remark(Row(end, last.split(sheet.separator)), numeric, True):
            break
        notes, end = [_SKIPPED.format(end)] if last else notes, end - 1
    lines = list(filter(None, every[first_line - 1 : end]))
    comma = sheet.separator != "," and any("," in line for line in lines[:3])
    comma = comma and _has_decimal_comma(sheet, first_line, numeric)
    found = plain_rows(lines, sheet.separator, width, numeric, "," if comma else ".")
    return Body(*found, notes) if found else None


def row_by_row(sheet: Sheet, first_line: int, width: int, numeric: list[int]) -> Body:
    comma = _has_decimal_comma(sheet, first_line, numeric)
    text: dict[int, list[str]] = {column: [] for column in sorted({*range(width)} - {*numeric})}
    numbers: list[Float64] = []
    footer: Row | None = None
    previous = first_line - 1
    for row in _rows_from(sheet, first_line):
        set_apart, previous = row.line > previous + 1 or not _is_padded(sheet, row), row.line
        if _is_remark(row, numeric, set_apart):
            footer = footer or row
            continue
        sheet.check_width(row, width)
        _check_complete(sheet, row, numeric[-1] + 1)
        numbers.append(_numbers(sheet, row, numeric, comma))
        for column, cells in text.items():
            cells.append(row.cell(column))
    notes = [_SKIPPED.format(footer.line)] if footer else []
    return Body(np.array(numbers).reshape(-1, len(numeric)), text, notes)


def _rows_from(sheet: Sheet, first_line: int) -> Iterator[Row]:
    return (row for row in sheet.rows() if row.line >= first_line)


def _is_remark(row: Row, numeric: list[int], set_apart: bool) -> bool:
    """A line of text among or below the numbers, such as the settings that some exports add."""
    first = row.cell(0)
    if numeric[0] == 0:
        words = any(map(str.isalpha, first)) and not first[0].isdigit() and not _is_value(first)
        return words and sum(map(is_number, row.cells)) < max(2, len(numeric) / 2)
    # A name alone, in line with the other rows, is a spectrum whose values are missing.
    lone = (len(row.cells) == 1 and set_apart) or first.startswith("#")
    return lone and not any(is_number(row.cell(column)) for column in numeric)


def _is_padded(sheet: Sheet, row: Row) -> bool:
    return sheet.lines is None or sheet.lines[row.line - 1].rstrip(" ").endswith(sheet.separator)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in MISSING | INFINITE


def _check_complete(sheet: Sheet, row: Row, width: int) -> None:
    """Empty cells are missing values, but a line that lacks its separators was cut off."""
    if sheet.lines is None or len(row.cells) >= width:
        return
    if sheet.separator == " " or sheet.lines[row.line - 1].count(sheet.separator) < width - 1:
        raise SpectideError(
            f"{sheet.path}, line {row.line}: {len(row.cells)} cells where {width} are needed. "
            "Complete the row, or copy the file again if it was cut off."
        )


def _has_decimal_comma(sheet: Sheet, first_line: int, numeric: list[int]) -> bool:
    rows = islice(_rows_from(sheet, first_line), 4000 // len(numeric) + 2)
    cells = [cell for row in rows for column in numeric if is_number(cell := row.cell(column))]
    with_comma = [cell for cell in cells if "," in cell]
    if 0 < len(with_comma) < len(cells) and all(map(_THOUSANDS.fullmatch, with_comma)):
        raise SpectideError(
            f"{sheet.path}: the comma in {with_comma[0]!r} may mark decimals or thousands. "
            "Save the numbers without thousands separators, or with a decimal point."
        )
    return len(with_comma) > sum("." in cell for cell in cells)


def _numbers(sheet: Sheet, row: Row, numeric: list[int], comma: bool) -> Float64:
    padded = row.cells + [""] * (numeric[-1] + 1 - len(row.cells))
    joined = "\0".join([padded[column] for column in numeric])
    other_mark = "." if comma else ","
    if other_mark not in joined and "_" not in joined:
        try:
            return np.array(joined.replace(",", ".").split("\0"), np.float64)
        except ValueError:
            pass
    numbers = np.full(len(numeric), np.nan)
    for place, column in enumerate(numeric):
        cell = row.cell(column)
        if (is_number(cell) and other_mark not in cell) or cell.lower() in INFINITE:
            numbers[place] = to_number(cell)
        elif cell.lower() not in MISSING:
            raise _not_a_number(sheet, row, column)
    return numbers


def _not_a_number(sheet: Sheet, row: Row, column: int) -> SpectideError:
    return SpectideError(
        f"{sheet.path}, line {row.line}, column {column + 1}: {row.cell(column)[:40]!r} is not a "
        "number like the others. Use one decimal mark and no thousands separator, and leave a "
        "missing value empty."
    )
