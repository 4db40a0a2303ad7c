"""The labelled spectra within a run's regions."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..spectra.arrays import Indices
from ..spectra.errors import SpectideError
from ..spectra.joining import join
from ..spectra.spectra import Spectra
from .journal.reader import Entry, JournalReader
from .raw import read_source
from .regions import Region, load_regions
from .sampling import Limits, bands_within, readable

MOST = 100_000
TILES_EACH = 16  # from a vast region, more are read only if these hold too few pixels


def annotated_spectra(
    run: str | os.PathLike[str], *, most: int = MOST, limits: Limits | None = None
) -> Spectra:
    """With the columns `label`, `region`, `region_name`, `run`, `picture`, `row` and `col`.

    `region` is an identifier that no other run has. Where regions overlap, a drawn one comes before
    one picked from clusters, and then the smaller.
    Beyond `most` spectra, the largest regions are thinned at random, the same each time.
    `limits` keeps only a range of the axis.
    """
    folder, random = Path(run), np.random.default_rng(0)
    with JournalReader(folder) as reader:
        regions = sorted(load_regions(folder), key=lambda r: (r.from_clusters, r.area))
        found = [list(_pixels(reader, regions[: n + 1], most)) for n in range(len(regions))]
        sizes = np.array([sum(len(pixels) for _, pixels in parts) for parts in found])
        if not sizes.any():
            raise SpectideError(
                f"{folder} has no region with measured pixels. Draw some with `spectide view`."
            )
        cap = _fair_share(sizes, most)
        entries: dict[int, Entry] = {}
        wanted: dict[int, list[tuple[Region, Indices]]] = defaultdict(list)
        for region, parts, size in zip(regions, found, sizes, strict=True):
            kept = random.permutation(size) < cap
            for entry, pixels in parts:
                own, kept = kept[: len(pixels)], kept[len(pixels) :]
                if own.any():
                    entries[entry.id] = entry
                    wanted[entry.id].append((region, pixels[own]))
        chosen = sorted(entries.values(), key=lambda entry: entry.source)
        spectra = join(
            [_read(reader, entry, wanted[entry.id], limits) for entry in chosen],
            [entry.source for entry in chosen],
        )
    if sizes.max() > cap:
        spectra.notes += (f"The largest regions were thinned to {cap:,} pixels each.",)
    return spectra


def _pixels(
    reader: JournalReader, in_order: list[Region], most: int
) -> Iterator[tuple[Entry, Indices]]:
    """Those of the last region that no other has."""
    *earlier, region = in_order
    entries = sorted(readable(reader.within(region.bounds)), key=lambda entry: entry.source)
    tiles = count = 0
    for index in np.random.default_rng(0).permutation(len(entries)):
        place = entries[index].place
        assert place
        inside = region.covers(place)
        for other in earlier:
            if other.touches(place) and other.touches(region.bounds):
                inside &= ~other.covers(place)
        if inside.any():
            yield entries[index], np.flatnonzero(inside)
            tiles, count = tiles + 1, count + int(inside.sum())
        if tiles >= TILES_EACH and count > most:
            return


def _fair_share(sizes: Indices, most: int) -> int:
    """The most pixels that any one region may keep."""
    for left, size in zip(range(len(sizes), 0, -1), np.sort(sizes).tolist(), strict=True):
        if size * left > most:
            return max(most // left, 1)
        most -= size
    return int(sizes.max())


def _read(
    reader: JournalReader, entry: Entry, parts: list[tuple[Region, Indices]], limits: Limits | None
) -> Spectra:
    place = entry.place
    assert place
    pixels = np.concatenate([pixels for _, pixels in parts])
    owners = [region for region, own in parts for _ in range(len(own))]
    row, col = np.divmod(pixels, place.cols)
    part = read_source(reader, entry, bands=bands_within(reader, entry, limits), pixels=pixels)
    meta = {
        "label": [region.label for region in owners],
        "region": [region.id for region in owners],
        "region_name": [region.name for region in owners],
        "run": str(reader.folder.resolve()),
        "picture": place.picture,
        "row": place.row + row,
        "col": place.col + col,
    }
    spectra = Spectra(part.values, part.axis, meta, part.kind, unit=part.unit, percent=part.percent)
    measured = ~np.isnan(spectra.values).all(axis=1)
    return spectra if measured.all() else spectra[measured]
