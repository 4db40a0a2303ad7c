"""Checking that a worker's answer could be one to its block, before the journal takes it."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING

import numpy as np

from ...spectra.block import Block, WholeFile
from ...spectra.errors import SpectideError
from ...spectra.status import Status
from ..journal.records import (
    ANY_GRID,
    CERTAIN,
    DTYPES,
    NO_PROBABILITY,
    SPARSEST,
    Recorded,
    Result,
    is_cell,
)

if TYPE_CHECKING:
    from ...models.model import Model


def vet(block: Block, answer: Result | Recorded, model: Model | None) -> None:
    """Refuses what does not agree with the block, with the model or with itself."""
    if isinstance(answer, Result):
        fits = model is not None and _sizes_fit(block, answer, model) and _values_fit(answer, model)
    else:
        fits = model is None
    if not (fits and _layout_fits(block, answer)):
        raise SpectideError(f"Its answer does not fit {block.source}.")


def _sizes_fit(block: Block, result: Result, model: Model) -> bool:
    count = block.place.rows * block.place.cols if block.place else len(result)
    planes = dict.fromkeys(DTYPES, 1) | {"probability": len(model.classes)}
    return (
        result.model == model.digest
        and count > 0
        and all(
            len(getattr(result, name)) == count * planes[name] * np.dtype(dtype).itemsize
            for name, dtype in DTYPES.items()
        )
        and all(len(cells) == count for cells in result.meta.values())
    )


def _values_fit(result: Result, model: Model) -> bool:
    status, label, confidence, reason, probability = (
        np.frombuffer(getattr(result, name), dtype) for name, dtype in DTYPES.items()
    )
    # One well of a patient is no diagnosis, so a model of patients labels none.
    labelled, classes = (status <= Status.UNCERTAIN) & (model.patients is None), len(model.classes)
    return bool(
        status.max() < Status.MISSING
        and reason.max() < len(model.reasons)
        and label.min() >= -1
        and label.max() < classes
        and ((label >= 0) == labelled).all()
        and (np.abs(confidence[labelled] - 0.5) < 0.501).all()
        and ((probability < 1.001 * CERTAIN) | (probability == NO_PROBABILITY)).all()
        and tuple(np.bincount(status, minlength=len(Status))) == result.status_counts
        and tuple(np.bincount(label[labelled], minlength=classes)) == result.class_counts
        and isfinite(result.vapour or 0)
    )


def _layout_fits(block: Block, answer: Result | Recorded) -> bool:
    digest, grid = answer.digest, answer.grid
    if digest and not all(0 <= number < 2**62 for number in (digest.offset, digest.length or 0)):
        return False
    if not all(all(map(is_cell, cells)) for cells in answer.meta.values()):
        return False
    if grid is None:
        return True
    if not isinstance(block.data, WholeFile) or len(grid.pixels or b"") % 8:
        return False
    size, pixels = grid.rows * grid.cols, np.frombuffer(grid.pixels or b"", "<i8")
    count = size if grid.pixels is None else len(pixels)
    return bool(
        min(grid.rows, grid.cols, count) > 0
        and size <= min(2**31, max(ANY_GRID, SPARSEST * count))
        and (isinstance(answer, Recorded) or count == len(answer))
        and ((pixels >= 0) & (pixels < size)).all()
    )
