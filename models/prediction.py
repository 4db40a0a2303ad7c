"""A model's answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..spectra.arrays import Array, Float32
from ..spectra.status import Status


@dataclass(frozen=True, eq=False)
class Prediction:
    """One row per spectrum. The text columns are made from the codes when first used."""

    classes: tuple[str, ...]
    reasons: tuple[str, ...]
    class_index: NDArray[np.int16]  # -1 where there is no label
    status_code: NDArray[np.uint8]  # a `Status`
    reason_code: NDArray[np.uint8]  # an index into `reasons`
    confidence: Float32  # the label's probability; NaN where there is no label
    probability: Float32  # a column per class; NaN for `empty` and `failed`
    notes: tuple[str, ...] = ()  # how the data were converted or resampled

    def __len__(self) -> int:
        return len(self.class_index)

    @cached_property
    def label(self) -> Array:
        return np.array([*self.classes, ""]).take(self.class_index)

    @cached_property
    def status(self) -> Array:
        return np.array([status.text for status in Status]).take(self.status_code)

    @cached_property
    def reason(self) -> Array:
        return np.array(self.reasons, dtype=object).take(self.reason_code)
