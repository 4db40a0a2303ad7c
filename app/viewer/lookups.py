"""The page's questions to the journal: a map tile, a pixel, a page of the table."""

from io import BytesIO
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from PIL import Image
from starlette.exceptions import HTTPException

from ...spectra.arrays import Array
from ...spectra.block import Picture, Place
from ...spectra.status import Status
from ...stream.journal.inferred import INFERRED, inferred_reason
from ...stream.journal.pixels import laid_out
from ...stream.journal.reader import JournalReader
from ...stream.journal.records import DTYPES, probabilities
from ...stream.maps import Layer, Map, ramp

TILE = 256
PAGE = 100
Index = Annotated[int, Meta(ge=0, lt=2**31)]


class TileAddress(Struct):
    """Level n shows every 2**n-th pixel, so a class is never blended with its neighbour."""

    picture: str
    level: Annotated[int, Meta(ge=0, le=16)]
    row: Index
    col: Index

    @property
    def step(self) -> int:
        return 1 << self.level

    @property
    def window(self) -> Place:
        side = TILE * self.step
        return Place(self.picture, self.row * side, self.col * side, side, side)


class TileQuery(TileAddress):
    layer: Layer = "class"
    of: str = ""


class PixelQuery(Struct):
    picture: str
    row: Index
    col: Index


class PageQuery(Struct):
    start: Index = 0


def tile(reader: JournalReader, query: TileQuery) -> bytes:
    part = Map(reader, picture_named(reader, query.picture), query.window)
    return png(part.paint(query.layer, step=query.step, of=query.of))


def ramp_image() -> bytes:
    return png(ramp().view(np.uint8).reshape(1, -1, 4))


def pixel(reader: JournalReader, query: PixelQuery) -> dict[str, Any]:
    """`status` is None where there is no result, and `source` is absent where there are no data."""
    point = Place(query.picture, query.row, query.col, 1, 1)
    part = Map(reader, picture_named(reader, query.picture), point)
    if part.entries and part.entries[-1].outcome == "recorded":
        return {"status": None, "source": part.entries[-1].source}
    if not part.entries or not (entry := part.entries[-1]).spectra:
        return {"status": None}
    origin = {"source": entry.source, "notes": entry.notes}
    if entry.outcome != "classified":
        return {"status": entry.status.text, "reason": entry.reason, **origin}
    place, pixels, model = entry.place, reader.pixels(entry), part.legend.models[entry.model]
    assert place
    at = {
        name: laid_out(name, stored, place, pixels, 1)[
            :, point.row - place.row, point.col - place.col
        ]
        for name, stored in zip(DTYPES, reader.stored(entry, list(DTYPES)), strict=True)
    }
    if at["status"][0] >= len(Status):
        return {"status": None}
    label = [*model.classes, ""][at["class_index"][0]]
    if entry.inferred:
        return {"status": INFERRED, "label": label, "reason": inferred_reason(at["status"][0])}
    shares = zip(model.classes, probabilities(at["probability"]).tolist(), strict=True)
    return {
        "status": Status(at["status"][0]).text,
        "label": label,
        "reason": model.reasons[at["reason"][0]],
        "probabilities": [(name, share) for name, share in shares if np.isfinite(share)],
        **origin,
    }


def page(reader: JournalReader, query: PageQuery) -> dict[str, Any]:
    """Results outside pictures, the newest file first."""
    from ...stream.journal.table import ResultTable  # a map appears sooner without pandas

    entries, before = reader.newest_unplaced(query.start, query.start + PAGE)
    frame = ResultTable(reader, entries).frame(entries).drop(columns="model")
    frame = frame.iloc[query.start - before :].head(PAGE)
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {"columns": list(frame.columns), "rows": rows, "size": PAGE}


def picture_named(reader: JournalReader, key: str) -> Picture:
    for picture in reader.pictures():
        if picture.key == key:
            return picture
    raise HTTPException(404, "The run has no such picture.")


def png(colours: Array) -> bytes:
    file = BytesIO()
    Image.fromarray(colours).save(file, "png", compress_level=1)
    return file.getvalue()
