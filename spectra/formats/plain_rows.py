"""The quick way through delimited text whose rows are whole and whose numbers are plain."""

import csv
from collections.abc import Sequence
from io import BytesIO

import numpy as np
import pandas as pd

from ..arrays import Float64

NUMBERS_AT_ONCE = 200_000  # whose text stays in the cache
ROW_END = -987654321987  # follows each row's numbers, as counting their separators is slow


def plain_rows(
    lines: list[str], separator: str, width: int, numeric: list[int], decimal: str
) -> tuple[Float64, dict[int, list[str]]] | None:
    """The `numeric` columns, and the others as text. None for any other kind of table."""
    text: dict[int, list[str]] = {column: [] for column in sorted({*range(width)} - {*numeric})}
    numbers, step = np.empty((len(lines), len(numeric))), NUMBERS_AT_ONCE // len(numeric) + 1
    try:
        for start in range(0, len(lines), step):
            *others, joined = _cut(lines[start : start + step], separator, numeric, list(text))
            for cells, more in zip(text.values(), others, strict=True):
                cells += map(str.strip, more)
            numbers[start : start + step] = _parsed(joined, separator, decimal, len(numeric))
    except (ValueError, csv.Error):
        return None
    return numbers, text


def _cut(
    lines: list[str], separator: str, numeric: list[int], other: list[int]
) -> list[Sequence[str]]:
    """The `other` columns, and then each line's numbers, still as one text."""
    numbers_come_last = separator != " " and (not other or other[-1] < numeric[0])

    def carefully(line: str) -> list[str]:
        quoted = line.rfind('"') + 1
        if numbers_come_last and line.startswith(separator, quoted):
            cells = _cells(line[:quoted], separator)
            if len(cells) <= len(other):
                return cells + line[quoted + 1 :].split(separator, len(other) - len(cells))
        cells = _cells(line, separator)
        if len(cells) != len(numeric) + len(other):
            raise ValueError("a row of another width")
        return [*(cells[c] for c in other), separator.join([cells[c] for c in numeric])]

    if numbers_come_last and not other and '"' not in lines[0]:
        return [lines]
    rows = [
        line.split(separator, len(other))
        if numbers_come_last and '"' not in line
        else carefully(line)
        for line in lines
    ]
    return list(zip(*rows, strict=True))


def _cells(text: str, separator: str) -> list[str]:
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))


def _parsed(rows: Sequence[str], separator: str, decimal: str, width: int) -> Float64:
    """As one long column. pandas spends more on making many columns than on parsing them."""
    column = pd.read_csv(
        BytesIO(f"{separator}{ROW_END}{separator}".join([*rows, ""]).encode()),
        sep="\0",
        lineterminator=separator,
        decimal=decimal,
        header=None,
        quoting=csv.QUOTE_NONE,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    ).to_numpy()
    table = column.reshape(len(rows), width + 1)
    if table.dtype.kind not in "fi" or (table[:, -1] != ROW_END).any():
        raise ValueError("not all are whole rows of numbers")
    return table[:, :-1]
