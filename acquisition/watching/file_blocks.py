"""The blocks of a file that stands alone: the whole of it, or the strips of a large image."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from ...spectra.block import (
    Block,
    CubePart,
    Finding,
    Memo,
    Missing,
    Past,
    Picture,
    Place,
    Remark,
    Stamp,
    Unusable,
    Withdrawn,
    stamped_block,
)
from ...spectra.formats import cubes
from ...spectra.formats.detection import envi_header
from ...spectra.spectra import Spectra
from ...spectra.units import Given
from .sightings import source_name

Identify = Callable[[Block], Block | Unusable]
LARGEST_WHOLE = 32 << 20  # bytes of a file
STRIP = 16 << 20  # bytes of float32, unless one row is more


class FileBlocks:
    def __init__(self, base: Path, past: Past, given: Given, identify: Identify | None) -> None:
        self.has_identities = identify is not None
        self._base, self._past, self._given, self._identify = base, past, given, identify
        self._sources: dict[str, list[str]] = {}  # of each file that does not go by its name
        self._latest: dict[str, tuple[float, str]] = {}  # date and name of each identity's file

    def findings(self, path: Path, stamp: Stamp) -> Iterator[Finding]:
        name = source_name(path, self._base)
        whole = stamped_block(_stamps(path, stamp), name, self._given.kind, self._given.unit)
        if stamp.size > LARGEST_WHOLE and (image := cubes.outline(path, self._given)):
            yield from self._strips(whole, image)
            return
        found = self._identify(whole) if self._identify else whole
        source = (found.block if isinstance(found, Unusable) else found).source
        yield from self._now_called(name, [source])
        if source != name:
            latest = self._latest.get(source, (whole.written, name))
            if latest[1] != name and latest > (whole.written, name):
                yield Remark(f"{name} is left out, as {latest[1]} is a later file of {source}.")
                return
            self._latest[source] = whole.written, name
        yield found

    def _strips(self, whole: Block, image: Spectra) -> Iterator[Finding]:
        assert image.grid
        name, (rows, cols), axis = whole.source, image.grid, image.axis.tobytes()
        height = max(1, STRIP // (4 * cols * len(image.axis)))
        full, rest = divmod(len(image), cols)  # an aborted image ends anywhere
        held = [
            Place(name, row, 0, min(height, full - row), cols) for row in range(0, full, height)
        ]
        lacking = []
        if rest:
            held.append(Place(name, full, 0, 1, rest))
            lacking.append(Place(name, full, rest, 1, cols - rest))
        below = range(full + bool(rest), rows, height)
        lacking += [Place(name, row, 0, min(height, rows - row), cols) for row in below]

        sources = list(map(_strip_name, held + lacking))
        yield from self._now_called(name, sources)
        yield Memo(_memo_key(name), msgspec.json.encode(sources).decode())
        yield Picture(name, name, rows, cols, image.pixel_um)
        for place in held:
            details = image.kind, image.unit, image.percent, image.notes, self._given.unit
            part = CubePart(whole.data.path, place.row * cols, axis, *details)
            yield msgspec.structs.replace(whole, source=_strip_name(place), data=part, place=place)
        if lacking:
            yield Withdrawn(tuple(map(_strip_name, lacking)))
            places = tuple((_strip_name(place), place) for place in lacking)
            yield Missing(places, "the file ends before it")

    def _now_called(self, name: str, sources: list[str]) -> Iterator[Finding]:
        before = self._sources.pop(name, None)
        if before is None:
            before = [name, *msgspec.json.decode(self._past.memos.get(_memo_key(name), "[]"))]
        if sources != [name]:
            self._sources[name] = sources
        # An identity that a later file has taken over is no longer this one's to give up.
        stale = {each for each in before if self._latest.get(each, (0, name))[1] == name}
        if stale := stale.difference(sources):
            yield Withdrawn(tuple(sorted(stale)))


def _stamps(path: Path, stamp: Stamp) -> tuple[Stamp, ...]:
    header = path.with_name("procs") if path.name == "1r" else envi_header(path)
    if header and header != path:
        with suppress(OSError):
            return stamp, Stamp.of(str(header))
    return (stamp,)


def _strip_name(place: Place) -> str:
    bottom, right = place.row + place.rows, place.col + place.cols
    return f"{place.picture} [{place.row}:{bottom}, {place.col}:{right}]"


def _memo_key(name: str) -> str:
    return f"strips {name}"
