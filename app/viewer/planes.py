"""A band or the clusters of each tile, read from its source and kept while there is room."""

import re
import time
from collections import OrderedDict

import numpy as np

from ...spectra.arrays import Array, Float32, Float64
from ...spectra.axes import describe_axis
from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ...stream.journal.pixels import multiples
from ...stream.journal.reader import Entry, JournalReader
from ...stream.maps import overlap
from ...stream.raw import read_source, source_axis
from ...stream.sampling import bands_within, readable
from .shelf import Shelf

MOST_BYTES = 96 << 20
COARSEST = 8  # every level beyond this step is cut from its planes
_NUMBER = r"\s*(-?\d+(?:[.,]\d+)?)\s*"


class Planes:
    """Keeps those that were used last. Use it from one thread."""

    def __init__(self, reader: JournalReader) -> None:
        self._reader, self._shelf = reader, Shelf(reader.folder)
        self._planes: OrderedDict[tuple[str, str, str, int], Float32] = OrderedDict()
        self._bytes = 0

    def within(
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
                    values = self.of(entry, text, base)
                except SpectideError as error:
                    problem = problem or str(error)
                    continue
                begun |= unread
                top, left, skip = -place.row % step // base, -place.col % step // base, step // base
                plane[into_rows, into_cols] = values[top::skip, left::skip][from_rows, from_cols]
        return planes, whole, problem

    def of(self, entry: Entry, text: str, step: int) -> Float32:
        key = _key(entry, text, step)
        if key not in self._planes:
            plane = self._planes[key] = self._read(entry, text, step)
            self._bytes += plane.nbytes
            while self._bytes > MOST_BYTES and len(self._planes) > 2:
                self._bytes -= self._planes.popitem(last=False)[1].nbytes
        self._planes.move_to_end(key)
        return self._planes[key]

    def _read(self, entry: Entry, text: str, step: int) -> Float32:
        place = entry.place or Place("", 0, 0, 1, 1)
        rows = np.arange(-place.row % step, place.rows, step)
        cols = np.arange(-place.col % step, place.cols, step)
        pixels = (rows[:, None] * place.cols + cols).ravel()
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
            bands = points_of(text, source_axis(self._reader, entry), "")
            spectra = read_source(self._reader, entry, bands=bands, pixels=pixels)
            with np.errstate(all="ignore"):
                values = spectra.values @ _weights(spectra.axis)
        return values.reshape(len(rows), len(cols))


def _key(entry: Entry, text: str, step: int) -> tuple[str, str, str, int]:
    return entry.source, entry.revision, text, step


def points_of(text: str, axis: Float64, unit: str) -> Array:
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
