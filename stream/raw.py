"""Reading a block's raw spectra: for a worker, or again later for the viewer and for training."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from ..spectra.arrays import Array, Float32, Float64
from ..spectra.block import BandMajor, Block, CubePart, Place, Stamp, WholeFile
from ..spectra.errors import SpectideError
from ..spectra.spectra import Spectra
from .journal.reader import Entry, JournalReader
from .journal.records import Digest, grid_of

CHUNK = 1 << 18  # bytes read at a time, so that they are digested while still in the cache


def read_source(
    reader: JournalReader,
    entry: Entry,
    *,
    bands: ArrayLike | None = None,
    pixels: ArrayLike | None = None,
) -> Spectra:
    """As `read_block`, for the source of a journal's entry."""
    return read_block(_block_of(reader, entry), bands=bands, pixels=pixels)


def source_axis(reader: JournalReader, entry: Entry) -> Float64:
    block = _block_of(reader, entry)
    if isinstance(block.data, WholeFile):
        with _as_it_was(block):
            return read_file(block.data).axis
    return np.frombuffer(block.data.axis)


def read_block(
    block: Block, *, bands: ArrayLike | None = None, pixels: ArrayLike | None = None
) -> Spectra:
    """A row for each of `pixels`, with the chosen `bands` of the ascending axis. None is all.

    Pixels are numbered row by row from the top of the block's picture; one that a sparse map
    lacks is NaN. Without a picture, they number the file's spectra. Refuses a changed source.
    """
    data = block.data
    with _as_it_was(block):
        if isinstance(data, WholeFile):
            return _of_file(read_file(data), bands, pixels)
        assert block.place
        axis = np.frombuffer(data.axis)
        chosen = np.unique(_indices(bands, len(axis), "band"))
        wanted = _indices(pixels, block.place.rows * block.place.cols, "pixel")
        if isinstance(data, BandMajor):
            values = _of_tile(data, block.place, chosen, wanted)
        else:
            values = _part(data, block.place)[np.ix_(wanted, chosen)]
        return Spectra(values, axis[chosen], None, data.kind, unit=data.unit, percent=data.percent)


def read_file(data: WholeFile) -> Spectra:
    from ..spectra.reading import read  # a worker that sees only tiles starts faster without it

    return read(data.path, kind=data.kind, unit=data.unit)


def read_planes(block: Block, first_band: int, planes: Float32) -> Digest:
    """Fills (bands, pixels) from a tile or a part of a cube, with pixels in the file's order."""
    data, memory, digest = block.data, planes.data.cast("B"), xxhash.xxh3_128()
    if isinstance(data, CubePart):
        assert block.place
        planes[:] = _part(data, block.place)[:, first_band : first_band + len(planes)].T
        digest.update(memory)
        return Digest(f"xxh3_128:{digest.hexdigest()}", first_band * planes[0].nbytes, len(memory))
    assert isinstance(data, BandMajor)
    offset = data.offset + first_band * data.plane_bytes
    with FileIO(data.path) as file:
        file.seek(offset)
        for start in range(0, len(memory), CHUNK):
            _fill(memory[start : start + CHUNK], file)
            digest.update(memory[start : start + CHUNK])
    return Digest(f"xxh3_128:{digest.hexdigest()}", offset, len(memory))


def file_digest(path: str) -> Digest:
    digest = xxhash.xxh3_128()
    with Path(path).open("rb") as file:
        while chunk := file.read(CHUNK):
            digest.update(chunk)
    return Digest(f"xxh3_128:{digest.hexdigest()}")


def check_unchanged(block: Block) -> None:
    if any(Stamp.of(stamp.path) != stamp for stamp in block.stamps):
        raise OSError("it has changed since it was found")


@contextmanager
def _as_it_was(block: Block) -> Iterator[None]:
    try:
        check_unchanged(block)
        yield
        check_unchanged(block)
    except OSError as error:
        raise SpectideError(
            f"{block.source} cannot be read again: {error.strerror or error}. "
            "Put the file back as it was, with its date."
        ) from error


def _block_of(reader: JournalReader, entry: Entry) -> Block:
    block = reader.block(entry)
    if block is None or not block.stamps:
        raise SpectideError(f"{entry.source} has no spectra: {entry.reason or 'none were kept'}")
    return block


def _indices(given: ArrayLike | None, count: int, name: str) -> Array:
    indices = np.arange(count) if given is None else np.asarray(given, np.intp).ravel()
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise SpectideError(f"There is no such {name}. They are numbered from 0 to {count - 1}.")
    return indices


def _of_tile(data: BandMajor, place: Place, bands: Array, pixels: Array) -> Float32:
    """Holds one plane at a time, and reads only the span that the pixels lie in."""
    values = np.empty((len(bands), len(pixels)), np.float32)
    if not pixels.size:
        return values.T
    if data.bottom_up:
        row, col = np.divmod(pixels, place.cols)
        pixels = (place.rows - 1 - row) * place.cols + col
    first = int(pixels.min())
    within = pixels - first
    span = np.empty(within.max() + 1, "<f4")
    with FileIO(data.path) as file:
        for band, plane in zip(bands.tolist(), values, strict=True):
            file.seek(data.offset + band * data.plane_bytes + 4 * first)
            _fill(span.data.cast("B"), file)
            span.take(within, out=plane)
    return values.T


def _of_file(spectra: Spectra, bands: ArrayLike | None, pixels: ArrayLike | None) -> Spectra:
    chosen = np.unique(_indices(bands, len(spectra.axis), "band"))
    grid = grid_of(spectra)
    numbers = np.arange(len(spectra))
    if grid and grid.pixels:
        numbers = np.full(grid.rows * grid.cols, -1)
        numbers[np.frombuffer(grid.pixels, "<i8")] = np.arange(len(spectra))
    rows = numbers[_indices(pixels, len(numbers), "pixel")]
    values = spectra.values[np.ix_(rows, chosen)]
    values[rows < 0] = np.nan
    axis = spectra.axis[chosen]
    return Spectra(values, axis, None, spectra.kind, unit=spectra.unit, percent=spectra.percent)


def _part(data: CubePart, place: Place) -> Float32:
    from ..spectra.formats.cubes import read_part

    return read_part(data, place.rows * place.cols)


def _fill(memory: memoryview, file: FileIO) -> None:
    """Never through a memory map: a file that is cut short under one kills the process."""
    while memory:
        count = file.readinto(memory)
        if not count:
            raise OSError("it was cut short")
        memory = memory[count:]
