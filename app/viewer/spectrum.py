"""One spectrum, raw and preprocessed, with the class means to compare it with."""

from typing import Any

import numpy as np
from msgspec import Struct

from ...spectra.block import Place
from ...spectra.errors import SpectideError
from ...spectra.spectra import Spectra
from ...stream.journal.reader import Entry, JournalReader
from ...stream.raw import read_source
from ...stream.sampling import readable
from .lookups import Index
from .shelf import Digest, Shelf


class SpectrumQuery(Struct):
    """A pixel, or a well's `source`. `clusters` stands in for the model that labelled it."""

    picture: str = ""
    row: Index = 0
    col: Index = 0
    source: str = ""
    clusters: Digest | None = None


def spectrum(reader: JournalReader, query: SpectrumQuery) -> dict[str, Any]:
    """As much as can be had, and the `problem` that kept the rest."""
    answer: dict[str, Any] = {}
    try:
        for entry, pixel in _found(reader, query):
            raw = read_source(reader, entry, pixels=np.array([pixel]))
            answer["raw"] = _curve(raw)
            if digest := query.clusters or entry.model:
                _compare(answer, raw, Shelf(reader.folder), digest)
    except SpectideError as error:
        answer["problem"] = str(error)
    return answer


def _found(reader: JournalReader, query: SpectrumQuery) -> list[tuple[Entry, int]]:
    if query.source:
        return [(entry, 0) for entry in readable(reader.entries()) if entry.source == query.source]
    entries = readable(reader.within(Place(query.picture, query.row, query.col, 1, 1))[-1:])
    return [
        (entry, (query.row - place.row) * place.cols + query.col - place.col)
        for entry in entries
        if (place := entry.place)
    ]


def _compare(answer: dict[str, Any], raw: Spectra, shelf: Shelf, digest: str) -> None:
    model = shelf.model(digest)
    card = model.card
    answer |= {"classes": card.classes, "colours": card.colours}
    answer["label"] = str(model.predict(raw).label[0])
    if raw.kind == card.kind:
        answer["raw"] |= {"means_axis": card.axis.values, "means": card.training.raw_means}
    answer["preprocessed"] = _curve(model.transform(raw, reduce=False)) | {
        "means_axis": card.preprocessed_axis.values,
        "means": card.training.preprocessed_means,
    }


def _curve(one: Spectra) -> dict[str, Any]:
    values = one.values[0].tolist()
    return {"axis": one.axis.tolist(), "values": values, "unit": one.unit, "kind": one.kind}
