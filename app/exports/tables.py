"""A row per spectrum, as CSV or Parquet."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...spectra.arrays import Array
from ...spectra.block import Picture
from ...spectra.errors import SpectideError
from ...stream.journal.reader import JournalReader
from ...stream.journal.table import ResultTable

ROWS_AT_ONCE = 200_000
DECIMALS = 5
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(reader: JournalReader, picture: Picture | None, path: Path, **options: bool) -> None:
    write_frames(_chunks(reader, picture, **options), path)


def write_frames(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    # With a byte-order mark, without which Excel garbles every name that is not ASCII.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        for number, chunk in enumerate(chunks):
            if number == 0:
                file.write(",".join(map(_cell, chunk.columns)) + "\r\n")
            ends = [","] * (chunk.shape[1] - 1) + ["\r\n"]
            cells = [_cells(chunk[name], end) for name, end in zip(chunk, ends, strict=True)]
            file.write("".join(np.column_stack(cells).ravel().tolist()))


def write_parquet(
    reader: JournalReader, picture: Picture | None, path: Path, **options: bool
) -> None:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError as error:
        raise SpectideError('Parquet needs an extra: pip install "spectide[parquet]"') from error

    chunks = _chunks(reader, picture, **options)
    first = pa.Table.from_pandas(next(chunks), preserve_index=False)
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_dictionary(field.type) else field
        for field in first.schema
    )
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        writer.write_table(first.cast(schema))
        for chunk in chunks:
            writer.write_table(pa.Table.from_pandas(chunk, preserve_index=False).cast(schema))


def _chunks(
    reader: JournalReader,
    picture: Picture | None,
    probabilities: bool = False,
    history: bool = False,
) -> Iterator[pd.DataFrame]:
    entries = reader.entries(history=history)
    if picture:
        entries = [e for e in entries if e.place and e.place.picture == picture.key]
    table = ResultTable(reader, entries, probabilities=probabilities, history=history)
    return table.chunks(ROWS_AT_ONCE)


def _cells(column: "pd.Series[Any]", end: str) -> Array:
    """Each distinct value is formatted once, which `DataFrame.to_csv` does for every row."""
    if column.dtype == np.float32:  # a probability
        column = column.astype(float).round(DECIMALS)
    codes, distinct = pd.factorize(column)
    texts = [f"{_cell(v) if isinstance(v, str) else v}{end}" for v in distinct.tolist()]
    return np.array([*texts, end], object)[codes]


def _cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    if FORMULA.match(text) and not NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"{}"'.format(text.replace('"', '""')) if NEEDS_QUOTES.search(text) else text
