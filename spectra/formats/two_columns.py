"""The quick way through the commonest export: one spectrum, as two columns of plain numbers."""

import csv
import re
from io import BytesIO

import pandas as pd

from ..arrays import Float64
from ..units import unit_named
from .layout import FEWEST_POINTS, STATEMENT, in_order

_NAME = rb"[A-Za-z%][\w %()\[\]/^.-]*"
_NUMBER = rb"-?\d[\d.eE+-]*"
_START = re.compile(
    rb"(?:(%b)([\t;,])(%b)\r?\n)?%b([\t;, ])%b\r?\n" % (_NAME, _NAME, _NUMBER, _NUMBER)
)


def two_columns(content: bytes) -> tuple[Float64, Float64, list[str]] | None:
    """The axis, the values and their names, as `layout` and `cells` would find them, or None."""
    start = _START.match(content)
    if start is None or not content.rstrip()[-1:].isdigit() or b"\0" in content:
        return None
    first, below_names, second, separator = (part.decode() for part in start.groups(b""))
    names_axis = unit_named(first) and not unit_named(second) and not STATEMENT.match(first)
    if first and not (names_axis and below_names == separator):
        return None
    try:
        columns = pd.read_csv(
            BytesIO(content),
            sep=separator,
            header=None,
            skiprows=1 if first else None,
            quoting=csv.QUOTE_NONE,
            na_filter=False,
            low_memory=False,
        ).to_numpy()
    except ValueError:
        return None
    if columns.dtype.kind not in "fi" or len(columns) < FEWEST_POINTS:
        return None
    axis, values = columns.T.astype(float, copy=False)
    return (axis, values, [first.strip(), second.strip()]) if in_order(axis) else None
