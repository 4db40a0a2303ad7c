"""What the journal is given to keep. A worker builds a `Result` and sends it as it is."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from ...spectra.arrays import Array, Float32
from ...spectra.block import Block, Cell
from ...spectra.errors import SpectideError
from ...spectra.status import Status

if TYPE_CHECKING:
    import pandas as pd

    from ...models.prediction import Prediction
    from ...spectra.spectra import Spectra

Columns = dict[str, list[Cell]]

CERTAIN = 50_000  # a stored probability of 1, so that steps are round decimals
NO_PROBABILITY = 0xFFFF
# A few far-flung positions must not cost the memory of a vast picture.
ANY_GRID, SPARSEST = 2**22, 16  # pixels in all, and pixels for each spectrum beyond that
DTYPES = {
    "status": "u1",
    "class_index": "<i2",
    "confidence": "<f4",
    "reason": "u1",
    "probability": "<u2",
}


class Digest(Struct, frozen=True):
    """Of the bytes that were read: `length` of them from `offset`, or the whole file.

    For a `CubePart`, the bytes are those of its values as float32, one plane per band.
    """

    value: str  # with its algorithm, as in "xxh3_128:0f…"
    offset: int = 0
    length: int | None = None


class Grid(Struct, frozen=True):
    """The picture that a whole file's spectra form."""

    rows: int
    cols: int
    pixels: bytes | None  # "<i8", row * cols + col of each spectrum; None if full and in order
    pixel_um: float | None = None


class Recorded(Struct, frozen=True):
    """What is known of a block without a model. It has its place, and no result rows."""

    digest: Digest | None = None
    notes: tuple[str, ...] = ()
    meta: Columns = {}
    grid: Grid | None = None

    @classmethod
    def of(cls, spectra: Spectra, digest: Digest | None, meta: Columns | None = None) -> Recorded:
        """With `meta`, the spectra's own is left unbuilt, which spares importing pandas."""
        if meta is not None:
            return cls(digest, spectra.notes, meta)
        grid, notes = grid_of(spectra), spectra.notes
        if spectra.grid and not grid:
            notes += ("The positions lie too far apart to be drawn as a picture.",)
        if not spectra.has_meta:
            return cls(digest, notes, {}, grid)
        own = spectra.meta.drop(columns=["row", "col"] if grid else [], errors="ignore")
        return cls(digest, notes, _columns(own), grid)


class Result(Struct, frozen=True):
    """A block's answers, as arrays of `DTYPES`. A tile's are in picture order, top row first."""

    model: str  # the model's digest
    status: bytes
    class_index: bytes
    confidence: bytes
    reason: bytes
    probability: bytes  # one plane per class
    status_counts: tuple[int, ...]
    class_counts: tuple[int, ...]  # of `ok` and `uncertain` together
    digest: Digest | None = None
    notes: tuple[str, ...] = ()
    meta: Columns = {}
    grid: Grid | None = None
    vapour: float | None = None  # see `drift.vapour_level`

    def __len__(self) -> int:
        return len(self.status)

    @classmethod
    def of(
        cls,
        prediction: Prediction,
        model: str,
        digest: Digest | None = None,
        spectra: Spectra | Recorded | None = None,
        vapour: float | None = None,
    ) -> Result:
        """Give `spectra`, or the record of them, to keep their metadata, grid and notes too."""
        labels = np.bincount(prediction.class_index + 1, minlength=len(prediction.classes) + 1)
        statuses = np.bincount(prediction.status_code, minlength=len(Status))
        layout = Recorded() if spectra is None else spectra
        if not isinstance(layout, Recorded):
            layout = Recorded.of(layout, digest)
        return cls(
            model=model,
            status=_packed(prediction.status_code, "status"),
            class_index=_packed(prediction.class_index, "class_index"),
            confidence=_packed(prediction.confidence, "confidence"),
            reason=_packed(prediction.reason_code, "reason"),
            probability=_quantised(prediction.probability.T).tobytes(),
            status_counts=tuple(statuses.tolist()),
            class_counts=tuple(labels[1:].tolist()),
            digest=digest,
            notes=tuple(dict.fromkeys((*layout.notes, *prediction.notes))),
            meta=layout.meta,
            grid=layout.grid,
            vapour=vapour,
        )


class Failure(Struct, frozen=True):
    """A block that could not be classified: `failed` pixels for a tile, one row for a file."""

    reason: str


class PassedOver(Struct, frozen=True):
    """A source that holds nothing to classify, such as a background. It has no result rows."""

    reason: str


Verdict = Result | Recorded | Failure | PassedOver
Answer = tuple[Block, Verdict]


@dataclass(frozen=True)
class ModelRecord:
    """What reading a run needs to know of a model."""

    digest: str
    classes: tuple[str, ...]
    colours: tuple[str, ...]
    reasons: tuple[str, ...]


def probabilities(stored: Array) -> Float32:
    scaled = stored.astype(np.float32) / np.float32(CERTAIN)
    scaled[stored == NO_PROBABILITY] = np.nan
    return scaled


def _quantised(probability: Float32) -> Array:
    scaled = np.multiply(probability, np.float32(CERTAIN), order="C")
    scaled += 0.5
    return np.asarray(np.fmin(scaled, NO_PROBABILITY, out=scaled), DTYPES["probability"])


def _packed(values: Array, name: str) -> bytes:
    return np.asarray(values, DTYPES[name]).tobytes()


def grid_of(spectra: Spectra) -> Grid | None:
    if spectra.grid is None or math.prod(spectra.grid) > max(ANY_GRID, SPARSEST * len(spectra)):
        return None
    if spectra.has_meta and {"row", "col"} <= set(spectra.meta):
        places = [spectra.meta[name].to_numpy(np.int64) for name in ("row", "col")]
    else:
        places = list(np.divmod(np.arange(len(spectra)), spectra.grid[1]))
    try:
        pixels = np.ravel_multi_index(places, spectra.grid)
    except ValueError as error:
        raise SpectideError(f"A row or col lies outside the grid {spectra.grid}.") from error
    rows, cols = spectra.grid
    size = None if spectra.pixel_um is None else float(spectra.pixel_um)
    in_order = len(pixels) == rows * cols and (np.diff(pixels) == 1).all()
    return Grid(int(rows), int(cols), None if in_order else pixels.astype("<i8").tobytes(), size)


def is_cell(value: object) -> bool:
    """A whole number beyond 64 bits fits no column of a table."""
    if type(value) is int:
        return -(2**63) <= value < 2**63
    return value is None or type(value) in (str, float, bool)


def _columns(meta: pd.DataFrame) -> Columns:
    def cells(column: pd.Series[Any]) -> list[Cell]:
        return [
            None if absent else cell if is_cell(cell) else str(cell)
            for cell, absent in zip(column.tolist(), column.isna().tolist(), strict=True)
        ]

    return {str(name): cells(column) for name, column in meta.items()}
