"""Pseudo-colour maps from a journal. The viewer and every export draw through this."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

from ..spectra.arrays import Array
from ..spectra.block import Picture, Place
from ..spectra.status import Status
from .journal.format import OVERVIEW_STEP
from .journal.inferred import INFERRED_COLOUR, count_inferred, shaded_channels
from .journal.pixels import BLANKS, NOTHING, laid_out, multiples
from .journal.reader import Entry, JournalReader
from .journal.records import DTYPES, ModelRecord, probabilities

Layer = Literal["class", "confidence", "probability", "status"]

STATUS_COLOURS = {
    Status.OK: "#2a9d8f",
    Status.UNCERTAIN: "#f4b942",
    Status.NOVEL: "#ff00e6",
    Status.EMPTY: "#f4f3ee",
    Status.FAILED: "#141414",
    Status.MISSING: "#555555",
}
UNLABELLED = (Status.NOVEL, Status.EMPTY, Status.FAILED, Status.MISSING)
# An uncertain pixel's colour moves this far to this grey. White would make a pale class `empty`.
MUTING, GREY = 0.58, 192


@dataclass(frozen=True)
class Legend:
    """The classes of all of a run's models, each name once, those of the model in use first."""

    models: dict[str, ModelRecord]

    @cached_property
    def colours(self) -> dict[str, str]:
        colours: dict[str, str] = {}
        for model in self.models.values():
            for name, colour in zip(model.classes, model.colours, strict=True):
                colours.setdefault(name, colour)
        return colours

    @cached_property
    def classes(self) -> list[str]:
        return list(self.colours)

    @cached_property
    def indices(self) -> dict[str, Array]:
        """For each model, our index for each of its classes, then -1 for its -1."""
        return {
            digest: np.array([*map(self.classes.index, model.classes), -1], np.int16)
            for digest, model in self.models.items()
        }

    def counts(self, entries: Iterable[Entry]) -> tuple[Array, Array]:
        """Spectra by class and by status. An inferred pixel has a class, and no status."""
        classes, statuses = np.zeros(len(self.classes), int), np.zeros(len(Status), int)
        for entry in entries:
            statuses += entry.status_counts
            if entry.class_counts:
                classes[self.indices[entry.model][:-1]] += entry.class_counts
        return classes, statuses


class Map:
    """A picture's current results, or those within a window of it, as they are at this moment."""

    def __init__(self, reader: JournalReader, picture: Picture, window: Place | None = None):
        self.picture = picture
        self.window = window or Place(picture.key, 0, 0, picture.rows, picture.cols)
        self.entries = reader.within(self.window)
        self.legend = Legend(reader.models())  # after the entries, so that it has their models
        self._reader = reader

    @cached_property
    def inferred_count(self) -> int:
        return count_inferred(self.entries)

    def inferred(self, window: Place | None = None, step: int = 1) -> Array:
        """Which pixels of `planes` hold a neighbour's answer, and were not measured."""
        window = window or self.window
        rows = multiples(window.row, window.rows, step)
        cols = multiples(window.col, window.cols, step)
        mask = np.zeros((len(rows), len(cols)), bool)
        for entry in self.entries if self.inferred_count else ():
            if entry.inferred and (place := entry.place):
                down, _ = overlap(rows, place.row, place.rows, step)
                across, _ = overlap(cols, place.col, place.cols, step)
                if down.start < down.stop and across.start < across.stop:
                    mask[down, across] = True
        return mask

    def strips(self, rows: int) -> Iterator[Place]:
        """Windows that cover the map from the top down."""
        whole = self.window
        for row in range(whole.row, whole.row + whole.rows, rows):
            height = min(rows, whole.row + whole.rows - row)
            yield Place(whole.picture, row, whole.col, height, whole.cols)

    def planes(
        self, names: Sequence[str], window: Place | None = None, step: int = 1, of: str = ""
    ) -> dict[str, Array]:
        """`status` and the named arrays, at the rows and columns that are multiples of `step`.

        `class_index` is into the legend's classes, and `probability` is that `of` one of them.
        """
        window = window or self.window
        names = ["status", *names]
        rows = multiples(window.row, window.rows, step)
        cols = multiples(window.col, window.cols, step)
        planes = {n: np.full((len(rows), len(cols)), BLANKS[n], DTYPES[n]) for n in names}
        for entry in self.entries:
            assert entry.place
            into_rows, from_rows = overlap(rows, entry.place.row, entry.place.rows, step)
            into_cols, from_cols = overlap(cols, entry.place.col, entry.place.cols, step)
            if into_rows.start >= into_rows.stop or into_cols.start >= into_cols.stop:
                continue
            if entry.outcome == "classified":
                for name, values in self._block(entry, names, step, of):
                    planes[name][into_rows, into_cols] = values[from_rows, from_cols]
            elif entry.spectra:
                for name, plane in planes.items():
                    plane[into_rows, into_cols] = entry.status if name == "status" else BLANKS[name]
        if "probability" in planes:
            planes["probability"] = probabilities(planes["probability"])
        return planes

    def paint(
        self, layer: Layer = "class", window: Place | None = None, step: int = 1, of: str = ""
    ) -> Array:
        """(rows, cols, RGBA), transparent where nothing is known yet."""
        name = {"class": "class_index", "status": None}.get(layer, layer)
        planes = self.planes([name] if name else [], window, step, of)
        status = planes["status"]
        colours = _status_palette(labelled=layer == "status").take(status)
        if layer == "class":
            names = self.legend.colours.values()
            palette = packed([*names, *map(muted, names)])
            index = planes["class_index"]
            shown = index >= 0
            colours[shown] = palette[(index + len(names) * (status == Status.UNCERTAIN))[shown]]
        elif name:
            shown = (status <= Status.UNCERTAIN) & np.isfinite(planes[name])
            colours[shown] = on_ramp(planes[name][shown])
        channels = colours.view(np.uint8).reshape(*status.shape, 4)
        if self.inferred_count:
            inferred = self.inferred(window, step)
            if layer == "class":
                channels[inferred, :3] = shaded_channels(channels[inferred, :3])
            else:
                colours[inferred] = packed([INFERRED_COLOUR])
        return channels

    def _block(
        self, entry: Entry, names: list[str], step: int, of: str
    ) -> Iterator[tuple[str, Array]]:
        place, coarse = entry.place, step % OVERVIEW_STEP == 0
        assert place
        pixels = None if coarse else self._reader.pixels(entry)
        if coarse:
            rows = multiples(place.row, place.rows, OVERVIEW_STEP)
            cols = multiples(place.col, place.cols, OVERVIEW_STEP)
            place = Place(place.picture, rows.start, cols.start, len(rows), len(cols))
            step //= OVERVIEW_STEP
        classes = self.legend.models[entry.model].classes
        for name, stored in zip(names, self._reader.stored(entry, names, coarse), strict=True):
            values = laid_out(name, stored, place, pixels, step)
            if name == "class_index":
                yield name, self.legend.indices[entry.model].take(values[0])
            elif name != "probability":
                yield name, values[0]
            elif of in classes:
                yield name, values[classes.index(of)]


def muted(colour: str) -> str:
    channels = (round(value + (GREY - value) * MUTING) for value in bytes.fromhex(colour[1:7]))
    return f"#{bytes(channels).hex()}"


@cache
def ramp() -> Array:
    """Viridis, from 0 to 1 in 256 packed RGBA values."""
    from matplotlib import colormaps

    return np.asarray(colormaps["viridis"](np.arange(256), bytes=True)).view(np.uint32).ravel()


def on_ramp(shares: Array) -> Array:
    return np.asarray(ramp()[np.rint(shares.clip(0, 1) * 255).astype(np.uint8)])


@cache
def _status_palette(labelled: bool) -> Array:
    palette = np.zeros(NOTHING + 1, np.uint32)
    statuses = list(Status if labelled else UNLABELLED)
    palette[statuses] = packed(STATUS_COLOURS[status] for status in statuses)
    return palette


def packed(colours: Iterable[str]) -> Array:
    return np.frombuffer(b"".join(bytes.fromhex(f"{c[1:7]}ff") for c in colours), np.uint32)


def overlap(wanted: range, start: int, length: int, step: int) -> tuple[slice, slice]:
    """Where a block's samples go among the wanted ones, and which of them."""
    held = multiples(start, length, step)
    first, stop = max(wanted.start, held.start), min(wanted.stop, held.stop)
    return (
        slice(first - wanted.start, stop - wanted.start),
        slice(first - held.start, stop - held.start),
    )
