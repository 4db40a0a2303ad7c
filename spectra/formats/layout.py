"""Finding where a table of spectra starts, and which way its axis runs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from statistics import quantiles
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from ..errors import SpectideError
from ..sheets import NUMBER, Row, Sheet, count_numbers, is_number, to_number
from ..units import unit_named
from .refusals import NoSpectraError

HEAD_ROWS, HEAD_CELLS = 400, 2000  # searched for the start of the table
PLAIN_ROWS, PLAIN_NUMBERS = 8, 128  # so many in rows alike are the table, not a list of settings
FEWEST_POINTS = 4  # of an unnamed axis; fewer numbers in order are chance
STATEMENT = re.compile(r"#*\s*([xy])[ _-]?(?:units?|axis|label)\b(.*)", re.IGNORECASE)
_POINT = re.compile(
    rf"(?:# ?)?(X|(?:wn|ppm|nm)[_ ]?)?({NUMBER.pattern}) ?(cm\S{{1,4}}|nm|ppm|[uµμ]m)?"
)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]?$)")  # and not a spreadsheet's #N/A or #DIV/0!
_GROUPED = re.compile(r"[1-9]\d?(,\d{3}\.\d+|\.\d{3},\d+|[\s'\u2019]\d{3}([.,]\d+)?)")
_PAST_A_THOUSAND = re.compile(r"\b9\d\d\|9\d\d\|(1[.,]0\d\d)\b|\b(1[.,]0\d\d)\|9\d\d\|9\d\d\b")
_SAMPLES = re.compile(
    r"\b(id|no|nr|name|sample|patient|subject|label|class|group|file|plate|well|row|time)\b"
)


@dataclass(frozen=True)
class TableLayout:
    above: list[Row]
    header: Row | None
    rows: list[Row]
    """The first few of the body."""
    axis_is_header: bool


def find_layout(sheet: Sheet) -> TableLayout:
    head, counts = _head(sheet)
    _refuse_thousands(head)
    start = _first_row_of_numbers(head, counts)
    header = head[start - 1] if start and _heads(head[start - 1], head[start]) else None
    if header is not None and _has_points(header, head[start]):
        start, header = start - 1, None
    if header is None:
        first, below = head[start], head[start + 1 :]
        across = _runs_across(first, below)
        if across or not is_number(first.cell(_left([first, *below]))):
            return TableLayout(head[:start], first, below, across)
    if header is not None and start > 1 and _gives_units(header, head[start - 2]):
        header = _with_units(head[start - 2], header)
    return TableLayout(head[:start], header, head[start:], False)


def no_spectra() -> NoSpectraError:
    return NoSpectraError(
        "No spectra were found in it. A table needs its axis (such as wavenumbers) either as "
        "the column names, or in order down its first column."
    )


def axis_in(names: Sequence[str]) -> tuple[dict[int, float], str | None]:
    """The points that column names give (1650, `X1650` from R, `1650 cm-1`), and their unit."""
    matches = (_POINT.fullmatch(normalize("NFKC", name).strip()) for name in names)
    found = {column: match for column, match in enumerate(matches) if match}
    plain = {column: match for column, match in found.items() if not match[1]}
    points = plain if 2 * len(plain) >= len(found) else found
    units = {unit_named(match[1] or match[3] or "") for match in islice(points.values(), 3)}
    unit = units.pop() if len(units) == 1 else None
    return {column: to_number(match[2]) for column, match in points.items()}, unit


def axis_down(rows: list[Row], column: int) -> list[float]:
    """A column's first numbers, if they could be an axis."""
    cells = [row.cell(column) for row in rows]
    end = next((at for at, cell in enumerate(cells) if not is_number(cell)), len(cells))
    points = [to_number(cell) for cell in cells[:end]]
    return points if len(points) >= FEWEST_POINTS - 1 and in_order(points) else []


def in_order(points: ArrayLike) -> bool:
    steps = np.diff(points)
    return bool((steps > 0).all() or (steps < 0).all())


def names_samples(column: str) -> bool:
    return _SAMPLES.search(column.lower().replace("_", " ")) is not None


def _head(sheet: Sheet) -> tuple[list[Row], list[int]]:
    """Enough rows to hold the start of the table, and how many numbers each has."""
    head, counts, cells, alike = list[Row](), list[int](), 0, 0
    for row in islice(sheet.rows(), HEAD_ROWS):
        head.append(row)
        counts.append(count_numbers(row.cells))
        cells += len(row.cells)
        if cells > HEAD_CELLS and sum(2 * len(r.cells) > len(row.cells) for r in head) > 4:
            break
        alike = alike + 1 if counts[-2:-1] == counts[-1:] and counts[-1] > 1 else 1
        if alike >= max(PLAIN_ROWS, len(head) * 0.8) and alike * counts[-1] >= PLAIN_NUMBERS:
            break
    return head, counts


def _first_row_of_numbers(head: list[Row], counts: list[int]) -> int:
    """Titles and settings above a table have fewer numbers in a row than the table has."""
    usual = max(2, quantiles(counts, method="inclusive")[2] / 2) if len(counts) > 1 else 2
    for index, count in enumerate(counts):
        if count >= usual and not _COMMENT.match(head[index].cell(0)):
            return index
    raise no_spectra()


def _has_points(above: Row, row: Row) -> bool:
    points = len(axis_in(above.cells)[0])
    aligned = len(above.cells) == len(row.cells)
    return points > 1 and (aligned or points > count_numbers(row.cells) / 2)


def _heads(above: Row, row: Row) -> bool:
    """Whether a row names the columns of the one below, and is not a title."""
    if _has_points(above, row):
        return True
    if STATEMENT.match(above.cell(0)) or len(above.cells) < len(row.cells):
        return False
    names_below = any(cell.strip() and not is_number(cell) for cell in row.cells)
    return not names_below or bool(unit_named(above.cell(0)))


def _gives_units(row: Row, above: Row) -> bool:
    named = len(above.cells) == len(row.cells) and not STATEMENT.match(above.cell(0))
    return named and (bool(unit_named(above.cell(0))) or len(set(row.cells)) == 1)


def _with_units(names: Row, units: Row) -> Row:
    cells = [
        f"{name} ({unit})" if re.search(r"[\w%]", unit) else name
        for name, unit in zip(names.cells, units.cells, strict=True)
    ]
    return Row(units.line, cells)


def _refuse_thousands(head: list[Row]) -> None:
    """An axis written 1,800 would be read as 1.8, or lose its points as text."""
    for cells in [row.cell(0) for row in head], *(row.cells for row in head[:3]):
        grouped = [cell for cell in cells if _GROUPED.fullmatch(cell)]
        if crossing := _PAST_A_THOUSAND.search("|".join(cells)):
            grouped = [crossing[1] or crossing[2]] * 2
        if len(grouped) > 1 and len(grouped) + count_numbers(cells) > len(cells) / 2:
            raise SpectideError(
                f"{grouped[0]!r} has a thousands separator. Save the numbers without one."
            )


def _left(rows: list[Row]) -> int:
    return min(next(c for c in range(len(row.cells)) if row.cell(c)) for row in rows[:6])


def _runs_across(first: Row, below: list[Row]) -> bool:
    """Whether the first row is the axis. Sample numbers can pass for one in either direction."""
    across = list(axis_in(first.cells)[0].values())
    distinct = [point for point, _ in groupby(across)]  # a repeat is refused later, by name
    if len(distinct) <= max(1, len(across) / 2) or not (
        in_order(distinct) or _evenly_spaced(across)
    ):
        return False
    left = _left([first, *below])
    corner = first.cell(left)
    if is_number(corner):
        down = axis_down([first, *below], left)
        if len(across) < 3 or _leaps(across):
            return False
        if len(across) < FEWEST_POINTS:
            return not down and _evenly_spaced(across)
        if not down or _leaps(down):
            return True
    else:
        down = axis_down(below, left)
        if not down or names_samples(corner) or len(across) < len(first.cells) - left - 1:
            return True
        if _counts(across) != _counts(down):
            return _counts(down)
        if corner:
            return not unit_named(corner)
    raise SpectideError(
        "Both its first row and its first column could be the axis. Give it a header whose first "
        "cell is 'wavenumber' if the spectra are in columns, or 'id' if they are in rows."
    )


def _evenly_spaced(points: Sequence[float]) -> bool:
    """Tells an axis whose columns were shuffled from a row of values."""
    steps = np.diff(np.unique(points))
    if len(steps) < max(2, len(points) / 2):
        return False
    return bool(np.isclose(steps, np.median(steps), rtol=0.05, atol=0).mean() > 0.8)


def _leaps(points: Sequence[float]) -> bool:
    """Whether the first number stands apart, as a wavenumber does from the values beside it."""
    steps = np.abs(np.diff(points))
    return bool(steps[0] > 10 * np.median(steps[1:]))


def _counts(points: Sequence[float]) -> bool:
    return points[0] in (0, 1) and bool((np.diff(points) == 1).all())
