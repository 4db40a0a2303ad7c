"""A bounded, seeded sample of a run's raw spectra."""

from collections.abc import Callable, Iterable

import numpy as np

from ..spectra.arrays import Indices
from ..spectra.block import Block, WholeFile
from ..spectra.errors import SpectideError
from ..spectra.joining import join
from ..spectra.spectra import Spectra
from .journal.reader import Entry, JournalReader
from .raw import read_block, read_source, source_axis

MOST_TILES = 64
MOST_FILES = 2000
Limits = tuple[float, float]


def readable(entries: Iterable[Entry]) -> list[Entry]:
    """An inferred pixel has no spectrum of its own."""
    return [e for e in entries if e.outcome in ("classified", "recorded") and not e.inferred]


def bands_within(reader: JournalReader, entry: Entry, limits: Limits | None) -> Indices | None:
    if limits is None:
        return None
    axis = source_axis(reader, entry)
    return np.flatnonzero((axis >= limits[0]) & (axis <= limits[1]))


def first_spectrum(reader: JournalReader, entries: Iterable[Entry]) -> Spectra:
    """It shows the axis, the kind and the unit."""
    refusal = SpectideError("No spectra are measured there yet. Wait until some are.")
    for entry in readable(entries):
        try:
            return read_source(reader, entry, pixels=[0])
        except SpectideError as error:
            refusal = error
    raise refusal


def sample(
    blocks: Iterable[Block], most: int, limits_for: Callable[[Spectra], Limits], seed: int = 0
) -> Spectra:
    """About `most` spectra, in equal shares from tiles or files taken at random.

    `limits_for` is given a first spectrum, and says what range of the axis to keep.
    """
    random = np.random.default_rng(seed)
    known = sorted(blocks, key=lambda block: block.source)
    count = MOST_FILES if all(isinstance(b.data, WholeFile) for b in known) else MOST_TILES
    chosen = [known[index] for index in np.sort(random.permutation(len(known))[:count])]
    parts, limits = {}, None
    refusal = SpectideError("No spectra were found. Name an instrument's files or their folder.")

    def drawn(size: int) -> Indices:
        return np.sort(random.choice(size, min(-(-most // len(chosen)), size), replace=False))

    for block in chosen:
        try:
            if isinstance(block.data, WholeFile) or not block.place:
                whole = read_block(block)
                values = whole.values[drawn(len(whole))]
            else:
                whole = read_block(block, pixels=drawn(block.place.rows * block.place.cols))
                values = whole.values
        except SpectideError as error:  # the run that follows reports each such file
            refusal = error
            continue
        limits = limits or limits_for(whole)
        if (kept := (whole.axis >= limits[0]) & (whole.axis <= limits[1])).any():
            parts[block.source] = Spectra(
                values[:, kept],
                whole.axis[kept],
                None,
                whole.kind,
                unit=whole.unit,
                percent=whole.percent,
            )
    if not parts:
        raise refusal
    return join(list(parts.values()), list(parts))
