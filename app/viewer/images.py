"""Layers that come from the raw spectra: a band, a ratio of bands, clusters."""

from contextlib import suppress
from typing import Any

import numpy as np
from msgspec import Struct

from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ...stream.journal.reader import Entry, JournalReader
from ...stream.maps import STATUS_COLOURS, on_ramp, packed
from ...stream.sampling import first_spectrum, readable
from .lookups import TileAddress, picture_named, png
from .planes import Planes, points_of
from .shelf import Digest, Shelf

PATIENCE = 0.12  # seconds of reading, after which a tile is sent as far as it has got
SAMPLED_TILES, SAMPLED_WELLS = 24, 200  # for the colour scale
PLATES = "/plates/"  # in place of a picture's key
FAINT = 0.1  # of a strong denominator: below it, a ratio is noise
AMIDES = (1650.0, 1545.0)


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


class WellsQuery(Struct):
    plate: str
    band: str
    over: str = ""


class Images:
    """Use it from one thread."""

    def __init__(self, reader: JournalReader) -> None:
        self._reader, self._shelf = reader, Shelf(reader.folder)
        self.planes = Planes(reader)

    def tile(self, query: ImageQuery) -> tuple[bytes, bool, str]:
        """The image, whether it is whole, and why any source could not be read."""
        picture_named(self._reader, query.picture)
        wanted = [f"@{query.clusters}"] if query.clusters else [query.band, query.over]
        planes, whole, problem = self.planes.within(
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
        entries = self._entries(query.picture)
        first = first_spectrum(self._reader, entries)
        axis = first.axis
        usual = (
            AMIDES if axis[0] < AMIDES[1] < AMIDES[0] < axis[-1] else np.quantile(axis, (0.5, 0.4))
        )
        band, over = query.band or f"{usual[0]:g}", query.over or f"{usual[1]:g}"
        wanted = [band, over] if query.ratio else [band]
        for text in wanted:
            points_of(text, axis, first.unit)
        most = SAMPLED_WELLS if query.picture == PLATES else SAMPLED_TILES
        parts = [np.empty((len(wanted), 0), np.float32)]
        for index in np.random.default_rng(0).permutation(len(entries))[:most]:
            with suppress(SpectideError):  # the tiles will name it
                parts.append(
                    np.array([self.planes.of(entries[index], t, 1).ravel() for t in wanted])
                )
        values = np.hstack(parts)
        values = values[:, np.isfinite(values).all(axis=0)]
        shown, floor = values[0], 0.0
        if query.ratio and values.size:
            floor = FAINT * float(np.quantile(np.abs(values[1]), 0.98))
            shown = np.divide(*values[:, np.abs(values[1]) > floor])
        low, high = np.quantile(shown, (0.02, 0.98)).tolist() if shown.size else (0.0, 1.0)
        limits = {"low": low, "high": high if high > low else low + 1, "floor": floor}
        return {"band": band, "over": over, "unit": first.unit, "kind": first.kind, **limits}

    def wells(self, query: WellsQuery) -> list[tuple[str, list[float]]]:
        """Each readable well's source, with its value in the band and in the divisor."""
        found, wanted = [], list(filter(None, (query.band, query.over)))
        for entry in self._entries(PLATES):
            if entry.source.rpartition("/")[0] == query.plate:
                with suppress(SpectideError):  # a click on the well says why
                    found.append(
                        (entry.source, [self.planes.of(entry, t, 1).item() for t in wanted])
                    )
        return found

    def _entries(self, key: str) -> list[Entry]:
        if key == PLATES:
            return [entry for entry in readable(self._reader.entries()) if not entry.place]
        picture = picture_named(self._reader, key)
        return readable(self._reader.within(Place(key, 0, 0, picture.rows, picture.cols)))
