"""Tables of spectra, in rows or in columns: delimited text, workbooks and Parquet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Float64
from ..errors import SpectideError
from ..positions import placed
from ..sheets import NUMBER, Row, Sheet, column_key, find_column, is_number, read_sheet, to_number
from ..spectra import Kind, Spectra
from ..units import Given, interpret, kind_named, unit_named
from ..wells import as_well
from .cells import MISSING, read_body
from .refusals import NoSpectraError

HEAD_ROWS = 200  # searched for the start of the table
FEWEST_POINTS = 4  # down a column; fewer rising numbers are chance
_DECORATED = re.compile(rf"(X|(?:wn|ppm|nm)[_ ]?)?({NUMBER.pattern}) ?(cm\S{{1,4}}|nm|ppm|[uµμ]m)?")
_STATEMENT = re.compile(r"#*\s*([xy])[ _-]?(?:units?|axis|label)\b(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """What a table holds, whichever way it was turned."""

    values: Array
    axis: Float64
    text: dict[str, Any]
    unit: str | None = None
    kind: Kind | None = None
    percent: bool | None = None
    notes: tuple[str, ...] = ()


def read(path: Path, given: Given) -> Spectra:
    sheet = read_sheet(path)
    head = list(islice(sheet.rows(), HEAD_ROWS if _is_narrow(sheet) else HEAD_ROWS // 10))
    start = _first_row_of_numbers(head)
    header = head[start - 1] if start and _heads(head[start - 1], head[start]) else None
    if header is not None and len(axis_in(header.cells)[0]) > 1:
        start, header = start - 1, None
    if header is None and _runs_across(head[start], head[start + 1 :]):
        table = _from_rows(sheet, head[start], head[start + 1 :])
    else:
        if header is None and not _is_point(head[start], head[start + 1 :]):
            header, start = head[start], start + 1
        table = _from_columns(sheet, header, head[start:])
    table = _with_statements(table, head[:start])
    return as_spectra(replace(table, notes=sheet.notes + table.notes), given)


def as_spectra(table: Table, given: Given) -> Spectra:
    """A header is only a name, so what the user gives comes first."""
    notes = list(table.notes)
    kind = given.kind or table.kind
    return interpret(
        table.values,
        table.axis,
        given,
        kind=kind,
        unit=given.unit or table.unit,
        percent=table.percent if kind == table.kind else None,
        **_places(table.text, notes),
        notes=notes,
    )


def axis_in(names: Sequence[str]) -> tuple[dict[int, float], str | None]:
    """The points that column names give (1650, `X1650` from R, `1650 cm-1`), and their unit."""
    found = {c: m for c, name in enumerate(names) if (m := _DECORATED.fullmatch(name.strip()))}
    plain = {column: match for column, match in found.items() if not match[1]}
    points = plain if 2 * len(plain) >= len(found) else found
    units = {unit_named(match[1] or match[3] or "") for match in islice(points.values(), 3)}
    unit = units.pop() if len(units) == 1 else None
    return {column: to_number(match[2]) for column, match in points.items()}, unit


def _is_narrow(sheet: Sheet) -> bool:
    return all(len(row.cells) < 50 for row in islice(sheet.rows(), HEAD_ROWS // 10))


def _first_row_of_numbers(head: list[Row]) -> int:
    """Titles and settings above a table have fewer numbers in a row than the table has."""
    counts = [sum(map(is_number, row.cells)) for row in head]
    usual = max(2, np.percentile(counts, 75) / 2) if counts else 2
    for index, count in enumerate(counts):
        if count >= usual and not head[index].cell(0).startswith("#"):
            return index
    raise no_spectra()


def no_spectra() -> NoSpectraError:
    return NoSpectraError(
        "No spectra were found in it. A table needs its axis (such as wavenumbers) either as "
        "the column names, or in order down its first column."
    )


def _heads(above: Row, row: Row) -> bool:
    """Whether a row names the columns of the one below, and is not a title."""
    if _STATEMENT.match(above.cell(0)) or len(above.cells) < len(row.cells):
        return False
    names_below = any(c.strip() and not is_number(c) for c in row.cells[1:])
    return len(axis_in(above.cells)[0]) > 1 or not names_below or bool(unit_named(above.cell(0)))


def _in_order(points: Sequence[float]) -> bool:
    steps = np.diff(points)
    return bool((steps > 0).all() or (steps < 0).all())


def _down(rows: list[Row], column: int) -> list[float]:
    """A column's first numbers, if they could be an axis."""
    cells = [row.cell(column) for row in rows]
    end = next((at for at, cell in enumerate(cells) if not is_number(cell)), len(cells))
    points = [to_number(cell) for cell in cells[:end]]
    return points if len(points) >= FEWEST_POINTS - 1 and _in_order(points) else []


def _counts(points: Sequence[float]) -> bool:
    return points[0] in (0, 1) and bool((np.diff(points) == 1).all())


def _is_point(row: Row, below: list[Row]) -> bool:
    """Whether a row is the first of the spectra, and not their numeric names."""
    return is_number(next(cell for cell in row.cells if cell.strip())) and (
        bool(row.cell(0)) or not any(other.cell(0) for other in below)
    )


def _runs_across(first: Row, below: list[Row]) -> bool:
    """Whether the first row is the axis. Sample numbers can pass for one in either direction."""
    points = axis_in(first.cells)[0]
    across = list(points.values())
    left = min(column for row in [first, *below[:5]] for column in _filled(row))
    corner = first.cell(left)
    if is_number(corner):
        if _down([first, *below], left) and len(across) < FEWEST_POINTS:
            return False
        return len(across) >= FEWEST_POINTS and _in_order(across)
    down = _down(below, left)
    if not down:
        return len(across) > 1
    if unit_named(corner):
        return _counts(down) and not _counts(across)
    if corner or len(points) < len(first.cells) - left - 1:
        return True
    if not _in_order(across) or _counts(across) != _counts(down):
        return _in_order(across) and _counts(down)
    raise SpectideError(
        "Both its first row and its first column could be the axis. In the first cell, write "
        "'wavenumber' if the spectra are in columns, or 'id' if they are in rows."
    )


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if cell.strip()]


def _from_rows(sheet: Sheet, header: Row, below: list[Row]) -> Table:
    if not below:
        raise SpectideError("It has a header but no spectra. Add a row for each spectrum.")
    points, unit = axis_in(header.cells)
    if len(set(points.values())) < len(points) / 2 + 1:
        raise no_spectra()
    width = len(header.cells)
    body = read_body(sheet, header.line + 1, width, list(points))
    axis = np.array(list(points.values()))
    spectra = (body.numbers != axis).any(axis=1)  # files joined end to end repeat their header
    if not spectra.any():
        raise no_spectra()
    names = sheet.column_names(header, body.text)
    text = {
        names.get(column, f"column {column + 1}"): np.array(cells, object)[spectra]
        for column, cells in body.text.items()
        if column in names or any(cells)
    }
    unit = unit or (unit_named(header.cell(0)) if len(text) == 1 else None)
    values = body.numbers if spectra.all() else body.numbers[spectra]
    return Table(values, axis, text, unit, notes=tuple(body.notes))


def _from_columns(sheet: Sheet, header: Row | None, rows: list[Row]) -> Table:
    if not rows:
        raise no_spectra()
    width = len((header or rows[0]).cells)
    names = [(header.cell(column) if header else "") for column in range(width)]
    axes = [column for column, name in enumerate(names) if unit_named(name) and _down(rows, column)]
    at = axes[0] if axes else _filled(rows[0])[0]
    spectra = [
        column
        for column in range(at + 1, width)
        if column not in axes and any(_could_be_value(row.cell(column)) for row in rows[:5])
    ]
    if not spectra or not _down(rows, at) or (header and not axes and _counts(_down(rows, at))):
        raise no_spectra()
    same_axes = [column for column in axes[1:] if names[column] == names[at]]
    body = read_body(sheet, rows[0].line, width, sorted([at, *same_axes, *spectra]))
    numbers = dict(zip(sorted([at, *same_axes, *spectra]), body.numbers.T, strict=True))
    if any(not np.array_equal(numbers[column], numbers[at]) for column in same_axes):
        raise SpectideError("Its spectra have different axes. Save each in a file of its own.")
    if len(numbers[at]) < FEWEST_POINTS or not _in_order(numbers[at].tolist()):
        raise SpectideError(
            f"Its axis, column {at + 1}, has a gap, repeats a point or turns back. "
            "Give each point once, in order, with a column for each spectrum."
        )
    values = np.array([numbers[column] for column in spectra])
    table = from_named_columns(values, numbers[at], names[at], [names[c] for c in spectra])
    return replace(table, notes=tuple(body.notes))


def _could_be_value(cell: str) -> bool:
    return any(map(str.isdigit, cell[:2])) or is_number(cell) or cell.lower() in MISSING


def from_named_columns(values: Array, axis: Float64, axis_name: str, names: list[str]) -> Table:
    kinds = {kind_named(name) for name in names}
    if len(kinds - {None}) > 1:
        raise SpectideError(f"Its columns ({', '.join(names[:4])}) differ in kind. Keep one kind.")
    kind = kind_named(axis_name) or (kinds.pop() if len(kinds) == 1 else None)
    text = {"name": np.array(names, object)} if any(names) else {}
    return Table(values, axis, text, unit_named(axis_name), kind, "%" in names[0] or None)


def _with_statements(table: Table, above: list[Row]) -> Table:
    """Takes in lines such as `YUNITS ABSORBANCE`, which instrument software puts on top."""
    for row in above:
        if stated := _STATEMENT.match(" ".join(row.cells).strip()):
            if stated[1].lower() == "x":
                table = replace(table, unit=table.unit or unit_named(stated[2]))
            elif table.kind is None:
                kind = kind_named(stated[2].strip(" :="))
                table = replace(table, kind=kind, percent="%" in stated[2] or None)
    return table


def _places(text: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The metadata, with wells in one spelling and positions as numbers, and the grid they form."""
    import pandas as pd

    meta: dict[str, Any] = {
        name: pd.array([cell or None for cell in cells], "str") for name, cells in text.items()
    }
    if (name := find_column(text, "well")) and all(as_well(c) for c in text[name] if c):
        meta["well"] = pd.array([as_well(cell) for cell in text[name]], "str")
    place: dict[str, Float64] = {}
    for name, cells in text.items():
        key = re.sub(r"^map|[(\[][uµμ]m[)\]]$|umn$", "", column_key(name))
        if key in ("row", "col", "x", "y") and all(is_number(cell) for cell in cells if cell):
            place[key] = meta[name] = np.array([to_number(cell or "nan") for cell in cells])
    if "row" in place and "col" in place:
        indices = np.array([place["row"], place["col"]])
        if ((indices >= 0) & (indices < 2**31) & (indices == np.floor(indices))).all():
            row, col = indices.astype(np.int64)
            meta |= {"row": row, "col": col}
            if "well" not in meta and np.unique(indices, axis=1).shape == indices.shape:
                return {"meta": meta, "grid": (int(row.max()) + 1, int(col.max()) + 1)}
    elif "x" in place and "y" in place and not {"row", "col"} & meta.keys():
        details = placed(meta | place, place["x"], place["y"], y_up=True, in_um=False)
        if "grid" in details:
            notes.append("Columns x and y form a map, drawn with the highest y at the top.")
        return details
    return {"meta": meta or None}
