"""The quick way through delimited text whose rows are whole and whose numbers are plain."""

import csv
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from itertools import chain

import numpy as np
import pandas as pd

from ..arrays import Float64
from ..cores import usable_cores

NUMBERS_AT_ONCE = 120_000  # whose text stays in the cache
ROW_END = -987654321987  # follows each row's numbers, as counting their separators is slow


def plain_rows(
    lines: list[str], separator: str, width: int, numeric: list[int], decimal: str
) -> tuple[Float64, dict[int, list[str]]] | None:
    """The `numeric` columns, and the others as text. None for any other kind of table."""
    other = sorted({*range(width)} - {*numeric})
    numbers, step = np.empty((len(lines), len(numeric))), NUMBERS_AT_ONCE // len(numeric) + 1

    def read_part(start: int) -> list[Sequence[str]]:
        *texts, joined = _cut(lines[start : start + step], separator, numeric, other)
        numbers[start : start + step] = _parsed(joined, separator, decimal, len(numeric))
        return texts

    starts = range(0, len(lines), step)
    try:
        with ThreadPoolExecutor(usable_cores()) as pool:  # pandas lets go of the interpreter
            parts = list((pool.map if len(starts) > 1 else map)(read_part, starts))
    except (ValueError, csv.Error):
        return None
    return numbers, {
        column: list(map(str.strip, chain.from_iterable(part[place] for part in parts)))
        for place, column in enumerate(other)
    }


def _cut(
    lines: list[str], separator: str, numeric: list[int], other: list[int]
) -> list[Sequence[str]]:
    """The `other` columns, and then each line's numbers, still as one text."""
    if separator != " " and (not other or other[-1] < numeric[0]):
        if not any('"' in line for line in lines):
            return list(zip(*(line.split(separator, len(other)) for line in lines), strict=True))
        mark = re.escape(separator)
        texts = re.compile(rf'(?:(?:(?:"[^"]*+")++|[^"{mark}]*+){mark}){{{len(other)}}}')
        starts = [found[0] for found in map(texts.match, lines) if found]
        numbers = list(map(str.removeprefix, lines, starts))
        if other and len(starts) == len(lines) and '"' not in "".join(numbers):
            return [*list(zip(*_cells(starts, separator), strict=True))[:-1], numbers]
    rows = _cells(lines, separator)
    if len(rows) != len(lines) or set(map(len, rows)) != {len(numeric) + len(other)}:
        raise ValueError("a row of another width")
    numbers = [separator.join([row[column] for column in numeric]) for row in rows]
    return [*([row[column] for row in rows] for column in other), numbers]


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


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
