"""The blocks of an OPUS file, checked against its size before brukeropus parses them."""

import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from brukeropus.file.block import FileBlock
from brukeropus.file.parse import parse_directory, parse_header

from ..arrays import Array
from .refusals import damaged

EXTENSION = 5  # a place in a block's type
PLAIN, SERIES, COMPACT = 0, 2, 4
# Version, spectra, offset of the first, bytes of each, bytes of the record after each, runs.
_SERIES_HEADER = struct.Struct("<6i")


@dataclass(frozen=True)
class Series:
    """Where the spectra of a 3D block lie in its file."""

    count: int  # a measurement that was aborted stores fewer than it announced
    offset: int
    stride: int
    points: int

    @classmethod
    def of(cls, block: FileBlock, points: int) -> Self:
        _, announced, start, size, info_size, _ = _SERIES_HEADER.unpack(block.bytes)
        if size < 4 * points or info_size < 0 or start < _SERIES_HEADER.size:
            raise damaged("its series has an impossible header")
        stride = size + info_size
        stored, spare = divmod(block.size - start, stride)
        if spare == size:  # the last spectrum lacks only its record
            stored, spare = stored + 1, 0
        if not 0 < stored <= announced or spare:
            raise damaged(
                f"its series has {block.size - start} bytes for {announced} spectra "
                f"of {stride} bytes each"
            )
        return cls(stored, block.start + start, stride, points)

    def read(self, path: Path, dtype: str, start: int, stop: int) -> Array:
        """A strided view; brukeropus takes time that grows with the square of the count."""
        size = (stop - start - 1) * self.stride + 4 * self.points
        with path.open("rb") as file:
            file.seek(self.offset + start * self.stride)
            content = file.read(size)
        if len(content) < size:
            raise damaged(f"{path.name} was cut short after it was opened")
        return np.ndarray((stop - start, self.points), dtype, content, 0, (self.stride, 4))


def read_blocks(path: Path) -> list[FileBlock]:
    """Of a series, which may take gigabytes, only the header is read."""
    with path.open("rb") as file:
        return _blocks(_Content(file))


class _Content:
    """An open file that can be sliced like its bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        self._file.seek(span.start)
        return self._file.read(span.stop - span.start)


def _blocks(content: _Content) -> list[FileBlock]:
    if len(content) < 24:
        raise damaged("it ends within its header")
    _, start, capacity, count = parse_header(content[0:24])
    if not (0 < count <= capacity < 2**16 and 24 <= start <= len(content) - 12 * capacity):
        raise damaged("its directory is missing")
    entries = parse_directory(content[start : start + 12 * capacity])
    if len(entries) < count:
        raise damaged(f"its directory lists {len(entries)} of {count} blocks")
    needed = max(offset + size for _, size, offset in entries)
    if needed > len(content) or min(size for _, size, _ in entries) < 0:
        raise damaged(f"it has {len(content)} of {needed} bytes")
    if sum(size for _, size, _ in entries) > 4 * len(content):
        raise damaged("its blocks overlap")
    blocks = [FileBlock(b"", *entry) for entry in entries]
    for block in blocks:
        size = min(block.size, _SERIES_HEADER.size) if block.is_data_series() else block.size
        block.bytes = content[block.start : block.start + size]
    return [block for block in blocks if _parsed(block)]


def _parsed(block: FileBlock) -> bool:
    if block.is_param() and block.type[EXTENSION] in (PLAIN, SERIES, COMPACT):
        if not _ends(block.bytes):
            raise damaged(f"its block '{block.get_label()}' has no end")
        block.parse()
        return block.parse_error is None
    if block.is_data():
        block.data = np.frombuffer(block.bytes, "<f4")
    return bool(block.is_data() or block.is_data_series())


def _ends(parameters: bytes) -> bool:
    """Whether the records lead to END. brukeropus would loop for ever on a negative length."""
    at = 0
    while at + 8 <= len(parameters) and parameters[at : at + 3] != b"END":
        (words,) = struct.unpack_from("<h", parameters, at + 6)
        if words < 0:
            return False
        at += 8 + 2 * words
    return parameters[at : at + 3] == b"END" or not parameters
