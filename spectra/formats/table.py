"""Tables of spectra, in rows or in columns: delimited text, workbooks and Parquet."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Float64
from ..errors import SpectideError
from ..positions import placed
from ..sheets import (
    Row,
    Sheet,
    column_key,
    find_column,
    is_number,
    sheet_content,
    sheet_from,
    to_number,
)
from ..spectra import Kind, Spectra
from ..units import Given, interpret, kind_named, unit_named
from ..wells import as_well
from .cells import MISSING, Body, read_body
from .layout import (
    FEWEST_POINTS,
    STATEMENT,
    axis_down,
    axis_in,
    find_layout,
    in_order,
    names_samples,
    no_spectra,
)
from .two_columns import two_columns

LONGEST_SIDE = 2**16  # of a map, in pixels
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average", re.IGNORECASE)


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
    content = sheet_content(path)
    if plain := two_columns(content):
        axis, values, names = plain
        return as_spectra(from_named_columns(values[None], axis, names[0], names[1:]), given)
    sheet = sheet_from(path, content)
    layout = find_layout(sheet)
    if layout.header is not None and layout.axis_is_header:
        table = _from_rows(sheet, layout.header, layout.rows)
    else:
        table = _from_columns(sheet, layout.header, layout.rows)
    table = _with_statements(table, layout.above)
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


def _from_rows(sheet: Sheet, header: Row, below: list[Row]) -> Table:
    if not below:
        raise SpectideError("It has a header but no spectra. Add a row for each spectrum.")
    points, unit = axis_in(header.cells)
    width = len(header.cells)
    body = read_body(sheet, header.line + 1, width, list(points))
    axis = np.array(list(points.values()))
    ends = [0, len(axis) // 2, -1]  # files joined end to end repeat their header
    spectra = ~np.isclose(body.numbers[:, ends], axis[ends], rtol=1e-12, atol=0).all(axis=1)
    if not spectra.any():
        raise no_spectra()
    if _is_summary(body, axis):
        spectra[-1] = False
        body.notes.append("The last row is a total or mean of the others, and was left out.")
    names = sheet.column_names(header, body.text)
    text = {
        names.get(column, f"column {column + 1}"): np.array(cells, object)[spectra]
        for column, cells in body.text.items()
        if column in names or any(cells)
    }
    unit = unit or (unit_named(header.cell(0)) if len(text) == 1 else None)
    values = body.numbers if spectra.all() else body.numbers[spectra]
    return Table(values, axis, text, unit, notes=tuple(body.notes))


def _is_summary(body: Body, axis: Float64) -> bool:
    rows, last = body.numbers[:-1], body.numbers[-1]
    if len(rows) < 2 or not any(_SUMMARY.match(cells[-1]) for cells in body.text.values()):
        return False
    total = np.nansum(rows, axis=0)
    # Excel's AutoSum takes in a numeric header too.
    summaries = total, total / len(rows), total + axis, (total + axis) / (len(rows) + 1)
    return any(np.allclose(last, summary, rtol=0.01, atol=0.01) for summary in summaries)


def _from_columns(sheet: Sheet, header: Row | None, rows: list[Row]) -> Table:
    if not rows:
        raise no_spectra()
    width = len((header or rows[0]).cells)
    names = [(header.cell(column) if header else "") for column in range(width)]
    axes = [c for c, name in enumerate(names) if unit_named(name) and axis_down(rows[:4], c)]
    at = axes[0] if axes else _first_column(rows)
    spectra = [
        column
        for column in range(width)
        if column > at or (column < at and names[column] and not names_samples(names[column]))
        if column not in axes and any(_could_be_value(row.cell(column)) for row in rows[:5])
    ]
    could_be_axis = axis_down(rows[:4], at) and not names_samples(names[at])
    if not spectra or not (could_be_axis or unit_named(names[at])):
        raise no_spectra()
    same_axes = [column for column in axes[1:] if names[column] == names[at]]
    body = read_body(sheet, rows[0].line, width, sorted([at, *same_axes, *spectra]))
    numbers = dict(zip(sorted([at, *same_axes, *spectra]), body.numbers.T, strict=True))
    if any(not np.array_equal(numbers[column], numbers[at]) for column in same_axes):
        raise SpectideError("Its spectra have different axes. Save each in a file of its own.")
    if len(numbers[at]) < FEWEST_POINTS or not in_order(numbers[at]):
        raise SpectideError(
            f"Its axis, column {at + 1}, has a gap, repeats a point or turns back. "
            "Give each point once, in order, with a column for each spectrum."
        )
    values = np.array([numbers[column] for column in spectra])
    table = from_named_columns(values, numbers[at], names[at], [names[c] for c in spectra])
    return replace(table, notes=tuple(body.notes))


def _first_column(rows: list[Row]) -> int:
    """The axis may lack its first point, and a spectrum must not take its place then."""
    return next(
        column
        for column, cell in enumerate(rows[0].cells)
        if cell.strip() or any(is_number(row.cell(column)) for row in rows[1:6])
    )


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
        if stated := STATEMENT.match(" ".join(row.cells).strip()):
            if stated[1].lower() == "x":
                table = replace(table, unit=table.unit or unit_named(stated[2]))
            elif table.kind is None:
                kind = kind_named(stated[2].strip(" :="))
                table = replace(table, kind=kind, percent="%" in stated[2] or None)
    return table


def _places(text: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """The metadata, with wells in one spelling and positions as numbers, and the grid they form."""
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
        if ((indices >= 0) & (indices < LONGEST_SIDE) & (indices == np.floor(indices))).all():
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
