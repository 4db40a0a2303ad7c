"""Tables of spectra in Parquet files."""

from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..sheets import as_typed
from ..spectra import Spectra
from ..units import Given, unit_named
from .layout import axis_in, in_order, no_spectra
from .refusals import damaged, library
from .table import Table, as_spectra, from_named_columns


def read(path: Path, given: Given) -> Spectra:
    arrow, parquet = library("pyarrow", "parquet"), library("pyarrow.parquet", "parquet")
    try:
        with path.open("rb") as file:
            stored = parquet.ParquetFile(file).read()
    except arrow.ArrowException as error:
        raise damaged(str(error).rstrip(".")) from error
    names = stored.column_names

    def numbers(columns: list[int]) -> Array:
        return np.array([stored[at].to_numpy() for at in columns], np.float32)

    axes = [at for at, name in enumerate(names) if unit_named(name) and not axis_in([name])[0]]
    points, unit = axis_in(names)
    if not stored.num_rows:
        raise no_spectra()
    if axes and _is_numeric(arrow, stored[axes[0]]) and len(points) < stored.num_rows:
        axis = stored[axes[0]].to_numpy()
        if in_order(axis):
            at = [c for c in range(len(names)) if c not in axes and _is_numeric(arrow, stored[c])]
            table = from_named_columns(numbers(at), axis, names[axes[0]], [names[c] for c in at])
            return as_spectra(table, given)
    if len(points) < 2:
        raise no_spectra()
    text = {
        name: ["" if cell is None else as_typed(cell) for cell in stored[at].to_pylist()]
        for at, name in enumerate(names)
        if at not in points
    }
    axis = np.array(list(points.values()))
    return as_spectra(Table(numbers(list(points)).T, axis, text, unit), given)


def _is_numeric(arrow: Any, column: Any) -> bool:
    return bool(arrow.types.is_floating(column.type) or arrow.types.is_integer(column.type))
