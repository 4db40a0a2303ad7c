"""Layers that come from the raw spectra: a band, a ratio of bands, clusters."""

import re
import time
from collections import OrderedDict
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct

from ...spectra.arrays import Array, Float32, Float64
from ...spectra.axes import describe_axis
from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ...stream.journal_pixels import multiples
from ...stream.journal_reader import Entry, JournalReader
from ...stream.maps import STATUS_COLOURS, on_ramp, overlap, packed
from ...stream.raw import read_source, source_axis
from ...stream.sampling import bands_within, first_spectrum, readable
from .lookups import TileAddress, picture_named, png
from .shelf import Digest, Shelf

MOST_BYTES = 96 << 20
COARSEST = 8  # every level beyond this step is cut from its planes
PATIENCE = 0.12  # seconds of reading, after which a tile is sent as far as it has got
SAMPLED = 24  # tiles, for the colour scale
FAINT = 0.1  # of a strong denominator: below it, a ratio is noise
AMIDES = (1650.0, 1545.0)
_NUMBER = r"\s*(-?\d+(?:[.,]\d+)?)\s*"


class ImageQuery(TileAddress):
    band: str = ""
    over: str = ""
    low: float = 0.0
    high: float = 1.0
    floor: float = 0.0
    clusters: Digest | None = None


class ScaleQuery(Struct):
    picture: str
    band: str = ""
    over: str = ""
    ratio: bool = False


class Images:
    """Keeps the planes that were used last. Use it from one thread."""

    def __init__(self, reader: JournalReader) -> None:
        self._reader, self._shelf = reader, Shelf(reader.folder)
        self._planes: OrderedDict[tuple[str, str, str, int], Float32] = OrderedDict()
        self._bytes = 0

    def tile(self, query: ImageQuery) -> tuple[bytes, bool, str]:
        """The image, whether it is whole, and why any source could not be read."""
        picture_named(self._reader, query.picture)
        wanted = [f"@{query.clusters}"] if query.clusters else [query.band, query.over]
        planes, whole, problem = self.planes(
            query.window, query.step, [*filter(None, wanted)] or [""], PATIENCE
        )
        known = np.isfinite(planes).all(axis=0)
        values, colours = planes[:, known], np.zeros(known.shape, np.uint32)
        if query.clusters:
            own = self._shelf.model(query.clusters).colours
            colours[known] = packed([*own, *STATUS_COLOURS.values()])[values[0].astype(int)]
        else:
            with np.errstate(all="ignore"):
                shown = values[0] / values[1] if query.over else values[0]
                shares = np.nan_to_num((shown - query.low) / (query.high - query.low))
            faint = np.abs(values[-1]) <= query.floor if query.over else False
            colours[known] = np.where(
                faint, packed([STATUS_COLOURS[Status.EMPTY]]), on_ramp(shares)
            )
        return png(colours.view(np.uint8).reshape(*known.shape, 4)), whole, problem

    def scale(self, query: ScaleQuery) -> dict[str, Any]:
        """The bands to show if none was chosen, and the 2nd and 98th percentile of the layer."""
        picture = picture_named(self._reader, query.picture)
        entries = readable(
            self._reader.within(Place(picture.key, 0, 0, picture.rows, picture.cols))
        )
        first = first_spectrum(self._reader, entries)
        axis = first.axis
        usual = (
            AMIDES if axis[0] < AMIDES[1] < AMIDES[0] < axis[-1] else np.quantile(axis, (0.5, 0.4))
        )
        band, over = query.band or f"{usual[0]:g}", query.over or f"{usual[1]:g}"
        wanted = [band, over] if query.ratio else [band]
        for text in wanted:
            _points(text, axis, first.unit)
        parts = [np.empty((len(wanted), 0), np.float32)]
        for index in np.random.default_rng(0).permutation(len(entries))[:SAMPLED]:
            with suppress(SpectideError):  # the tiles will name it
                parts.append(np.array([self._plane(entries[index], t, 1).ravel() for t in wanted]))
        values = np.hstack(parts)
        values = values[:, np.isfinite(values).all(axis=0)]
        shown, floor = values[0], 0.0
        if query.ratio and values.size:
            floor = FAINT * float(np.quantile(np.abs(values[1]), 0.98))
            shown = np.divide(*values[:, np.abs(values[1]) > floor])
        low, high = np.quantile(shown, (0.02, 0.98)).tolist() if shown.size else (0.0, 1.0)
        limits = {"low": low, "high": high if high > low else low + 1, "floor": floor}
        return {"band": band, "over": over, "unit": first.unit, "kind": first.kind, **limits}

    def planes(
        self, window: Place, step: int, wanted: list[str], patience: float = np.inf
    ) -> tuple[Float32, bool, str]:
        """A plane for each band, or for "@DIGEST" that model's labels and then its statuses."""
        rows, cols = (
            multiples(window.row, window.rows, step),
            multiples(window.col, window.cols, step),
        )
        planes = np.full((len(wanted), len(rows), len(cols)), np.nan, np.float32)
        base, deadline = min(step, COARSEST), time.monotonic() + patience
        whole, problem, begun = True, "", False
        for entry in readable(self._reader.within(window)):
            place = entry.place
            assert place
            into_rows, from_rows = overlap(rows, place.row, place.rows, step)
            into_cols, from_cols = overlap(cols, place.col, place.cols, step)
            if into_rows.start >= into_rows.stop or into_cols.start >= into_cols.stop:
                continue
            for plane, text in zip(planes, wanted, strict=True):
                unread = _key(entry, text, base) not in self._planes
                if unread and begun and time.monotonic() >= deadline:
                    whole = False
                    continue
                try:
                    values = self._plane(entry, text, base)
                except SpectideError as error:
                    problem = problem or str(error)
                    continue
                begun |= unread
                top, left, skip = -place.row % step // base, -place.col % step // base, step // base
                plane[into_rows, into_cols] = values[top::skip, left::skip][from_rows, from_cols]
        return planes, whole, problem

    def _plane(self, entry: Entry, text: str, step: int) -> Float32:
        key = _key(entry, text, step)
        if key not in self._planes:
            plane = self._planes[key] = self._read(entry, text, step)
            self._bytes += plane.nbytes
            while self._bytes > MOST_BYTES and len(self._planes) > 2:
                self._bytes -= self._planes.popitem(last=False)[1].nbytes
        self._planes.move_to_end(key)
        return self._planes[key]

    def _read(self, entry: Entry, text: str, step: int) -> Float32:
        place = entry.place
        assert place
        rows = np.arange(-place.row % step, place.rows, step)
        cols = np.arange(-place.col % step, place.cols, step)
        pixels = None if step == 1 else (rows[:, None] * place.cols + cols).ravel()
        if text.startswith("@"):
            model = self._shelf.model(text[1:])
            bands = bands_within(self._reader, entry, (model.axis[0], model.axis[-1]))
            spectra = read_source(self._reader, entry, bands=bands, pixels=pixels)
            found = model.predict(spectra)
            status = found.status_code + len(model.classes)
            values = np.where(found.class_index < 0, status, found.class_index).astype(np.float32)
            unfit = np.flatnonzero(found.status_code == Status.FAILED)
            values[unfit[np.isnan(spectra.values[unfit]).all(axis=1)]] = np.nan
        else:
            bands = _points(text, source_axis(self._reader, entry), "")
            spectra = read_source(self._reader, entry, bands=bands, pixels=pixels)
            with np.errstate(all="ignore"):
                values = spectra.values @ _weights(spectra.axis)
        return values.reshape(len(rows), len(cols))


def _key(entry: Entry, text: str, step: int) -> tuple[str, str, str, int]:
    return entry.source, entry.revision, text, step


def _points(text: str, axis: Float64, unit: str) -> Array:
    if not (match := re.fullmatch(f"{_NUMBER}(?:[-–]{_NUMBER})?", text)):
        raise SpectideError(f"{text!r} is no band. Type one as 1650, or a range as 1600-1700.")
    ends = sorted(float(end.replace(",", ".")) for end in match.groups() if end)
    slack = np.ptp(axis) / len(axis)
    if ends[0] < axis[0] - slack or ends[-1] > axis[-1] + slack:
        raise SpectideError(f"{text} lies outside the spectra ({describe_axis(axis, unit)}).")
    first, last = (int(np.abs(axis - end).argmin()) for end in (ends[0], ends[-1]))
    if len(ends) > 1 and last - first < 2:
        raise SpectideError(f"{text} spans fewer than three points. Widen it, or give one number.")
    return np.arange(first, last + 1)


def _weights(axis: Float64) -> Float32:
    """One point is taken as it is; of a range, the area above the line between its ends."""
    if len(axis) == 1:
        return np.ones(1, np.float32)
    weights = np.convolve(np.diff(axis), (0.5, 0.5))
    weights[[0, -1]] -= np.ptp(axis) / 2
    return weights.astype(np.float32)
