"""The two forms of a plate map, long table and grids, as a row for each well."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import SpectideError
from ..sheets import Row, Sheet, column_key, find_column, read_sheets
from ..wells import as_well

# The names that a column or a grid may go by, the preferred first.
FIELDS = {
    "plate": ("plate", "barcode", "plate id", "plate barcode", "plate name"),
    "well": ("well", "well id", "well position", "position"),
    "patient": ("patient", "patient id", "subject", "sample", "sample id", "sample name"),
    "preparation": ("preparation", "prep", "matrix"),
    "replicate": ("replicate", "rep"),
    "role": ("role", "well type", "type"),
    "label": ("label", "class", "diagnosis"),
    "expected": ("expected", "expected class", "expected label"),
}
_FIELD_OF = {column_key(name): field for field, names in FIELDS.items() for name in names}
_TITLE = re.compile(r"(?:plate|barcode)(?: id| barcode| name)?(?:\s*[:=]\s*|\s+)(.+)", re.I)
_NO_TITLE = ("", "<>", "row", "rows", "well", "row/col", "row/column", "plate", "platemap")
_REMARK = ("map", "layout")  # "Plate map" is a heading, and no plate's name


@dataclass(frozen=True)
class WellRow:
    source: str
    line: int
    well: str
    cells: dict[str, str]
    """By a name in `FIELDS`, or else as the sheet spells it."""

    def get(self, field: str) -> str:
        return self.cells.get(field, "")

    @property
    def filled(self) -> bool:
        return any(cell for name, cell in self.cells.items() if name != "plate")

    @property
    def where(self) -> str:
        return f"{self.source}, line {self.line}"


@dataclass
class _Grid:
    plate: str
    title: str
    header: Row
    corner: int  # the column of the row letters
    rows: list[Row]


def well_rows(path: Path) -> tuple[list[WellRow], list[str]]:
    """The wells of every worksheet that has any, and notes for the user."""
    sheets = read_sheets(path)
    sources = {
        name: f"{path}, worksheet {name!r}" if len(sheets) > 1 else str(path) for name in sheets
    }
    found = {
        name: _long(s, sources[name]) or _grids(s, sources[name]) for name, s in sheets.items()
    }
    maps = {name: rows for name, rows in found.items() if rows}
    if not maps:
        raise SpectideError(
            f"{path} is no plate map. Give a table with a column `well` and a row for each, or a "
            "grid with 1, 2, 3… above and A, B, C… on the left."
        )
    notes = [note for name in maps for note in sheets[name].notes]
    notes += [f"Worksheet {name!r} has no wells." for name in sheets if name not in maps]
    if len(maps) == 1:
        return next(iter(maps.values())), notes
    return [
        replace(row, cells=row.cells | {"plate": row.get("plate") or name})
        for name, rows in maps.items()
        for row in rows
    ], notes


def _long(sheet: Sheet, source: str) -> list[WellRow]:
    headers = [row.cells for row in sheet.rows() if _corner(row) is None]
    if any(find_column(cells, *FIELDS["well"]) for cells in headers):
        place = [FIELDS["well"]]
    elif any(find_column(c, "row") and find_column(c, "column", "col") for c in headers):
        place = [("row",), ("column", "col")]
    else:
        return []
    records = sheet.records(*place)
    columns = list(records[0].cells) if records else []
    renamed = {find_column(columns, *names): field for field, names in FIELDS.items()}
    placing = {find_column(columns, *names) for names in place}
    rows = []
    for record in records:
        typed = "".join(record.get(*names) for names in place)
        cells = {renamed.get(n, n): cell for n, cell in record.cells.items() if n not in placing}
        if (well := as_well(typed)) is not None:
            rows.append(WellRow(source, record.line, well, cells))
        elif sum(map(bool, record.cells.values())) > 1 or cells.get("patient"):  # else a remark
            raise SpectideError(
                f"{source}, line {record.line}: {typed!r} is not a well. Write a row A-P and a "
                "column 1-24, as in A5."
            )
    return rows


def _grids(sheet: Sheet, source: str) -> list[WellRow]:
    grids = list(_find_grids(sheet, source))
    # A title that is no field names the plate, unless the plates or fields are named otherwise.
    layered = any(grid.plate or _fields(grid.title) for grid in grids)
    wells: dict[tuple[str, str], WellRow] = {}
    for grid in grids:
        fields = _fields(grid.title) or [grid.title if grid.title and layered else "patient"]
        plate = grid.plate if layered else grid.title
        for line, well, cell in _grid_cells(grid, source):
            row = wells.setdefault((plate, well), WellRow(source, line, well, {"plate": plate}))
            if row.cells.keys() & fields:
                raise SpectideError(
                    f"{source}, line {line}: the {fields[0]} of {well} is given twice, first on "
                    f"line {row.line}. Put `Plate: NAME` above each plate, and what a grid holds, "
                    "such as `preparation`, in its top left cell."
                )
            parts = [part.strip() for part in cell.rsplit("/", len(fields) - 1)]
            row.cells.update(dict.fromkeys(fields, "") | dict(zip(fields, parts, strict=False)))
    return list(wells.values())


def _fields(title: str) -> list[str]:
    """What a grid's cells hold: one field, or several, as in `patient/preparation`."""
    fields = [_FIELD_OF.get(column_key(part), "well") for part in title.split("/")]
    return [] if {"well", "plate"} & set(fields) else fields


def _find_grids(sheet: Sheet, source: str) -> Iterator[_Grid]:
    plate, above = "", ""
    grid: _Grid | None = None
    for row in sheet.rows():
        filled = [cell.strip() for cell in row.cells if cell.strip()]
        if grid is not None and re.fullmatch("[A-Pa-p]", row.cell(grid.corner)):
            grid.rows.append(row)
        elif (corner := _corner(row)) is not None:
            title = row.cell(corner)
            if named := _plate_in(title):
                plate, title = named, ""
            if column_key(title) in _NO_TITLE:
                title = above
            grid, above = _Grid(plate, title, row, corner, []), ""
            yield grid
        elif len(filled) <= 2 and (named := _plate_in(" ".join(filled))):
            plate = named
        elif grid is not None and _is_stray_row(row, grid.corner, len(filled)):
            raise SpectideError(
                f"{source}, line {row.line}: {row.cell(grid.corner)!r} is not a row of a plate. "
                "Start each row of the grid with a letter A-P."
            )
        else:
            above = filled[0] if _fields(filled[0]) else ""


def _is_stray_row(row: Row, corner: int, filled: int) -> bool:
    """Wells with a wrong letter or none, as against a remark such as `Operator, Kim`."""
    return filled > 2 or (len(row.cells) > corner + 1 and len(row.cell(corner)) <= 2)


def _plate_in(title: str) -> str | None:
    found = _TITLE.fullmatch(title)
    return found[1] if found and not found[1].casefold().startswith(_REMARK) else None


def _corner(row: Row) -> int | None:
    """The column to the left of 1, 2, 3…, where the row ends in those numbers."""
    numbers = [cell.strip().lstrip("0").removesuffix(".0") for cell in row.cells]
    if "1" not in numbers[1:]:
        return None
    start = numbers.index("1", 1)
    counted = [str(number) for number in range(1, len(numbers) - start + 1)]
    alone = sum(map(bool, numbers[:start])) <= 1
    return start - 1 if alone and len(counted) > 1 and numbers[start:] == counted else None


def _grid_cells(grid: _Grid, source: str) -> Iterator[tuple[int, str, str]]:
    for row in grid.rows:
        for column in range(grid.corner + 1, max(len(row.cells), len(grid.header.cells))):
            well = as_well(f"{row.cell(grid.corner)}{column - grid.corner}")
            if well is None or column >= len(grid.header.cells):
                raise SpectideError(
                    f"{source}, line {row.line}: the row is wider than the plate. Number at most "
                    "24 columns, and keep remarks out of the grid's rows."
                )
            yield row.line, well, row.cell(column)
